-- Every step of a lock. Each may run twice, or late, without harm.
local lock, fence, queue, places, ended = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local step, token, millis = ARGV[1], ARGV[2], tonumber(ARGV[3])

-- How long a waiter keeps its place without asking again.
local PLACE_MILLIS = 2000
-- How far the clock may step back once the fence has expired, and how late a request may arrive.
local MEMORY_MILLIS = 600000

local now, now_micros = clock()

local function leave(waiter)
  if redis.call('ZREM', queue, waiter) == 1 then
    redis.call('HDEL', places, waiter)
  end
end

local function first_waiter()
  while true do
    local waiter = redis.call('ZRANGE', queue, 0, 0)[1]
    if not waiter or tonumber(redis.call('HGET', places, waiter) or 0) > now then
      return waiter
    end
    leave(waiter)
  end
end

local held = redis.call('HMGET', lock, 'token', 'fence')
local holder = held[1]

if step == 'release' or step == 'revoke' then
  if holder == token then
    redis.call('DEL', lock)
  end
  leave(token)
  if step == 'revoke' then
    -- A request with this token may still be on its way, on another connection.
    redis.call('SET', ended, 1, 'PX', MEMORY_MILLIS)
  end
  local waiter = (holder == token or not holder) and first_waiter()
  if waiter then
    -- A user who may not publish only makes the waiter find out later.
    redis.pcall('PUBLISH', lock .. ':turn:' .. waiter, '')
  end
  return holder == token and tonumber(held[2])
end

if holder == token then
  -- Never shortens the lease, and always writes, so that a WAIT behind it proves something.
  redis.call('PEXPIRE', lock, whole(math.max(millis, redis.call('PTTL', lock))))
  return tonumber(held[2])
end
if step == 'renew' or redis.call('EXISTS', ended) == 1 then
  return false
end

if not holder and (first_waiter() or token) == token then
  -- The clock carries the numbers over a lost key, and the key over a clock that steps back.
  local number = math.max(now_micros, tonumber(redis.call('GET', fence) or 0) + 1)
  local ahead = math.ceil((number - now_micros) / 1000)
  redis.call('SET', fence, whole(number), 'PX', whole(ahead + MEMORY_MILLIS))
  redis.call('HSET', lock, 'token', token, 'fence', whole(number))
  redis.call('PEXPIRE', lock, whole(millis))
  leave(token)
  return number
end

if step == 'queue' then
  local last = redis.call('ZRANGE', queue, -1, -1, 'WITHSCORES')[2] or 0
  redis.call('ZADD', queue, 'NX', whole(last + 1), token)
  redis.call('PEXPIRE', queue, PLACE_MILLIS)
  redis.call('HSET', places, token, whole(now + PLACE_MILLIS))
  redis.call('PEXPIRE', places, PLACE_MILLIS)
end
return false
