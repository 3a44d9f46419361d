-- Brings a window up to the server's time. The buckets are a ring, so the caller can declare
-- them all without knowing which is current. Without buckets, the ranking is for all time.
local scores, newcomers, period_key = KEYS[1], KEYS[2], KEYS[3]
local length, decay = tonumber(ARGV[1]), tonumber(ARGV[2])
local buckets = math.max(#KEYS - 3, 0)
local period, had_scores

local function bucket(age)
  return KEYS[4 + (period - age) % buckets]
end

-- Callers give a period more than is needed, so that no key can expire while a script relies on it.
local function expire(key, periods)
  if period then redis.call('PEXPIREAT', key, whole((period + periods) * length)) end
end

if buckets > 0 then
  local last = tonumber(redis.call('GET', period_key))
  -- A clock that steps back stays in the newest bucket.
  period = math.max(math.floor(clock() / length), last or 0)
  if period ~= last then
    -- Without the last period, the age of every bucket is unknown.
    for age = 0, math.min(last and period - last or buckets, buckets) - 1 do
      redis.call('UNLINK', bucket(age))
    end
    redis.call('UNLINK', scores, newcomers)
    redis.call('SET', period_key, whole(period))
    expire(period_key, buckets + 1)
  end
  -- The union is made once a period. From then on, each change is applied to it too.
  had_scores = redis.call('EXISTS', scores) == 1
  if not had_scores then
    local union = {'ZUNIONSTORE', scores, buckets}
    union[4 + buckets] = 'WEIGHTS'
    for age = 0, buckets - 1 do
      union[4 + age] = bucket(age)
      union[5 + buckets + age] = decay ^ age
    end
    redis.call(unpack(union))
    expire(scores, 2)
  end
end

