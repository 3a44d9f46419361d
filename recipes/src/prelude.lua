-- Left to itself, Lua rounds a large number that is put into text. Formatting takes as long as a
-- command does, and a call often needs one number many times.
local formatted = {}
local function digits(number)
  formatted[number] = formatted[number] or string.format('%.0f', number)
  return formatted[number]
end

-- An integer as an argument. Some servers would write a round one with an exponent, and all write
-- the others exactly, and faster than Lua does. A score needs none of this.
local function whole(number)
  return number % 10000 == 0 and digits(number) or number
end

-- The server's time since 1970, in milliseconds and in microseconds.
local function clock()
  local time = redis.pcall('TIME')
  if time.err then
    error('this recipe needs the TIME command in scripts, which the server refused: ' .. time.err, 0)
  end
  local micros = time[1] * 1000000 + time[2]
  return (micros - micros % 1000) / 1000, micros
end

