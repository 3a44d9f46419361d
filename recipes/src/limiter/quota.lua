-- Each algorithm follows this, and returns {allowed, used, reset, retry}, with times in microseconds.
local key = KEYS[1]
local limit, period, cost = ARGV[1] + 0, ARGV[2] * 1000, ARGV[3] + 0

local function fits(used)
  return cost == 0 or used + cost <= limit
end

-- In milliseconds, and one more, since the server may count from the start of the script.
local function lifetime(micros)
  return whole(math.ceil(micros / 1000) + 1)
end

