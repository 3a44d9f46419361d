-- Takes the capacity, a member and its points for each request, all with one capacity. Each result is
-- the new score.
local capacity = tonumber(ARGV[4])
local current = buckets > 0 and bucket(0) or scores

local function score_from_buckets(of)
  local sum
  for age = 0, buckets - 1 do
    local part = redis.call('ZSCORE', bucket(age), of)
    if part then sum = (sum or 0) + part * decay ^ age end
  end
  return sum
end

-- Only a bound needs the whole sum. But the bucket that is being added to it must not change.
local is_summed, summing_age, did_step = sum_buckets()
if not is_summed and (capacity > 0 or summing_age == 0) then return not_ready(did_step) end

local function drop(loser)
  redis.call('ZREM', current, loser)
  if buckets == 0 then return end
  -- Summed anew, since a subtraction would leave rounding errors and members without points.
  local rest = score_from_buckets(loser)
  if rest then redis.call('ZADD', scores, rest, loser) else redis.call('ZREM', scores, loser) end
end

local function next_turn()
  return (redis.call('ZREVRANGE', newcomers, '0', '0', 'WITHSCORES')[2] or 0) + 1
end

-- A lowered capacity is reached over several calls.
local drops_left = 100

-- The better half is safe. Of the others, the one that has gone longest without points makes
-- room: dropping the lowest would drop each newcomer at once.
local function keep_to_capacity(member, may_be_new)
  local size, leaders = redis.call('ZCARD', current), math.ceil(capacity / 2)
  if size <= leaders then return end

  local turn, has_moved
  if redis.call('ZREVRANK', current, member) < leaders then
    has_moved = redis.call('ZREM', newcomers, member) == 1 or may_be_new
  else
    turn = next_turn()
    has_moved = redis.call('ZADD', newcomers, turn, member) == 1
  end
  if not has_moved and size <= capacity then return end

  -- The change may have moved one other member across the line.
  local edge = redis.call('ZREVRANGE', current, whole(leaders - 1), whole(leaders))
  redis.call('ZREM', newcomers, edge[1])
  redis.call('ZADD', newcomers, 'NX', turn or next_turn(), edge[2])

  -- The list falls short only if the capacity was changed.
  if redis.call('ZCARD', newcomers) < size - leaders then
    redis.call('ZRANGESTORE', newcomers, current, 0, whole(size - leaders - 1))
    redis.call('ZUNIONSTORE', newcomers, 1, newcomers, 'WEIGHTS', 0)
    if turn then redis.call('ZADD', newcomers, turn, member) end
  end

  while size > capacity and drops_left > 0 do
    local oldest = redis.call('ZPOPMIN', newcomers)[1]
    if not oldest then break end
    if (redis.call('ZREVRANK', current, oldest) or 0) >= leaders then
      drop(oldest)
      size, drops_left = size - 1, drops_left - 1
    end
  end
  -- Each further request needs room for its own member.
  drops_left = drops_left + 1
end

local results = {}
for i = 5, #ARGV, 3 do
  local member, points = ARGV[i], ARGV[i + 1]
  local score = redis.call('ZINCRBY', is_summed and scores or partial, points, member)
  local earned = buckets > 0 and redis.call('ZINCRBY', current, points, member) or score
  if not is_summed then score = string.format('%.17g', score_from_buckets(member)) end
  if buckets > 0 and not stored_period then
    redis.call('SET', period_key, whole(period))
    stored_period, needs_listing = period, true
  end
  if capacity > 0 then keep_to_capacity(member, earned + 0 == points + 0) end
  results[#results + 1] = score
end
return reply('done', results)
