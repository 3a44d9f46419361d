local capacity, member, points = tonumber(ARGV[3]), ARGV[4], ARGV[5]
local current = buckets > 0 and bucket(0) or scores

local score = redis.call('ZINCRBY', scores, points, member)
local earned = buckets > 0 and redis.call('ZINCRBY', current, points, member) or score
local size = redis.call('ZCARD', current)
-- A key's expiry holds for the whole period, so only one that may be new needs it.
if size == 1 then expire(current, buckets + 1) end
if not had_scores then expire(scores, 2) end

local function drop(loser)
  redis.call('ZREM', current, loser)
  if buckets == 0 then return end
  -- Summed anew, since a subtraction would leave rounding errors and members without points.
  local rest
  for age = 1, buckets - 1 do
    local part = redis.call('ZSCORE', bucket(age), loser)
    if part then rest = (rest or 0) + part * decay ^ age end
  end
  if rest then redis.call('ZADD', scores, rest, loser) else redis.call('ZREM', scores, loser) end
end

-- The better half is safe. Of the others, the one that has gone longest without points makes
-- room: dropping the lowest would drop each newcomer at once.
local leaders = math.ceil(capacity / 2)
if size <= leaders then return score end

local function next_turn()
  return (redis.call('ZREVRANGE', newcomers, '0', '0', 'WITHSCORES')[2] or 0) + 1
end

local turn, has_moved
if redis.call('ZREVRANK', current, member) < leaders then
  -- A member that has only these points may be new.
  has_moved = redis.call('ZREM', newcomers, member) == 1 or earned + 0 == points + 0
else
  turn = next_turn()
  has_moved = redis.call('ZADD', newcomers, turn, member) == 1
end
if not has_moved and size <= capacity then return score end

-- The change may have moved one other member across the line.
local edge = redis.call('ZREVRANGE', current, whole(leaders - 1), whole(leaders))
redis.call('ZREM', newcomers, edge[1])
redis.call('ZADD', newcomers, 'NX', turn or next_turn(), edge[2])

-- The list falls short only if it was evicted or the capacity was changed.
if redis.call('ZCARD', newcomers) < size - leaders then
  redis.call('ZRANGESTORE', newcomers, current, 0, whole(size - leaders - 1))
  redis.call('ZUNIONSTORE', newcomers, 1, newcomers, 'WEIGHTS', 0)
  if turn then redis.call('ZADD', newcomers, turn, member) end
end
expire(newcomers, 2)

-- A lowered capacity is reached over several calls.
local excess = math.min(size - capacity, 100)
while excess > 0 do
  local oldest = redis.call('ZPOPMIN', newcomers)[1]
  if not oldest then break end
  if (redis.call('ZREVRANK', current, oldest) or 0) >= leaders then
    drop(oldest)
    excess = excess - 1
  end
end
return score
