-- Each algorithm follows this, and returns {allowed, used, reset, retry}, with times in microseconds.
local key = KEYS[1]
local limit, period, cost = tonumber(ARGV[1]), ARGV[2] * 1000, tonumber(ARGV[3])

local function fits(used)
  return cost == 0 or used + cost <= limit
end

-- One more millisecond, since the server may count it from the start of the script.
local function expire_after(micros)
  redis.call('PEXPIRE', key, whole(math.ceil(micros / 1000) + 1))
end

