local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Left to itself, Lua may write a large number with an exponent.
local function whole(number)
  return string.format('%.0f', number)
end

