-- Left to itself, Lua may write a large number with an exponent.
local function whole(number)
  return string.format('%.0f', number)
end

-- The server's time since 1970, in milliseconds and in microseconds.
local function clock()
  local time = redis.call('TIME')
  local micros = time[1] * 1000000 + time[2]
  return math.floor(micros / 1000), micros
end

