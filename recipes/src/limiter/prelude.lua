-- Each algorithm follows this, and returns {allowed, used, reset, retry}, with times in microseconds.
local key = KEYS[1]
local limit, period, cost = tonumber(ARGV[1]), ARGV[2] * 1000, tonumber(ARGV[3])

-- Lua itself would write large numbers with an exponent.
local function digits(number)
  return string.format('%.0f', number)
end

local function clock()
  local time = redis.call('TIME')
  return time[1] * 1000000 + time[2]
end

local function fits(used)
  return cost == 0 or used + cost <= limit
end

-- One more millisecond, since the server may count it from the start of the script.
local function expire_after(micros)
  redis.call('PEXPIRE', key, digits(math.ceil(micros / 1000) + 1))
end

