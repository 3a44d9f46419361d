local capacity, member, points = tonumber(ARGV[3]), ARGV[4], ARGV[5]
local current = buckets > 0 and bucket(0) or scores

local score = redis.call('ZINCRBY', scores, points, member)
if buckets > 0 then redis.call('ZINCRBY', current, points, member) end

local function drop(loser)
  redis.call('ZREM', current, loser)
  if buckets == 0 then return end
  -- Summed anew, since a subtraction would leave rounding errors and members without points.
  local rest
  for age = 1, buckets - 1 do
    local earned = redis.call('ZSCORE', bucket(age), loser)
    if earned then rest = (rest or 0) + earned * decay ^ age end
  end
  if rest then redis.call('ZADD', scores, rest, loser) else redis.call('ZREM', scores, loser) end
end

-- The better half is safe. Of the others, the one that has gone longest without points makes
-- room: dropping the lowest would drop each newcomer at once.
local leaders, size = math.ceil(capacity / 2), redis.call('ZCARD', current)
if size > leaders then
  local newest = redis.call('ZREVRANGE', newcomers, 0, 0, 'WITHSCORES')[2]
  local turn = whole((newest or 0) + 1)
  local leads = redis.call('ZREVRANK', current, member) < leaders
  if leads then redis.call('ZREM', newcomers, member) else redis.call('ZADD', newcomers, turn, member) end
  -- The change may have moved one other member across the line.
  local edge = redis.call('ZREVRANGE', current, whole(leaders - 1), whole(leaders))
  redis.call('ZREM', newcomers, edge[1])
  redis.call('ZADD', newcomers, 'NX', turn, edge[2])

  -- The list falls short only if it was evicted or the capacity was changed.
  if redis.call('ZCARD', newcomers) < size - leaders then
    redis.call('ZRANGESTORE', newcomers, current, 0, whole(size - leaders - 1))
    redis.call('ZUNIONSTORE', newcomers, 1, newcomers, 'WEIGHTS', 0)
    if not leads then redis.call('ZADD', newcomers, turn, member) end
  end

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
end

if buckets > 0 then
  -- A period later than needed, so that no key can expire while a script relies on it.
  expire(current, buckets + 1)
  expire(scores, 2)
  expire(newcomers, 2)
end
return score
