-- Every step of a lock. Each may run twice, or late, without harm.
local lock, fence, queue, places, ended = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local step, token, millis = ARGV[1], ARGV[2], ARGV[3]

-- How long a waiter keeps its place without asking again.
local PLACE_MILLIS = '2000'
-- How far the clock may step back once the fence has expired, and how late a request may arrive.
local MEMORY_MILLIS = '600000'

-- The clock carries the numbers over a lost key, and the key over a clock that steps back.
local function grant()
  local _, now = clock()
  local number = digits(now)
  local last = tonumber(redis.call('SET', fence, number, 'PX', MEMORY_MILLIS, 'GET'))
  if last and last >= now then
    number = digits(last + 1)
    redis.call('SET', fence, number, 'PX', whole(math.ceil((number - now) / 1000) + MEMORY_MILLIS))
  end
  redis.call('SET', lock, token .. ' ' .. number, 'PX', millis)
  return number
end

if (step == 'try' or step == 'queue') and redis.call('EXISTS', lock, queue, ended) == 0 then
  return grant()
end

local function leave(waiter)
  if redis.call('ZREM', queue, waiter) == 1 then
    redis.call('HDEL', places, waiter)
  end
end

local function first_waiter()
  while true do
    local waiter = redis.call('ZRANGE', queue, '0', '0')[1]
    if not waiter or tonumber(redis.call('HGET', places, waiter) or 0) > clock() then
      return waiter
    end
    leave(waiter)
  end
end

local held = redis.call('GET', lock)
-- The fencing number, if the lock is this token's.
local ours = held and string.sub(held, 1, #token) == token and string.sub(held, #token + 2)

if step == 'release' or step == 'revoke' then
  if ours then redis.call('DEL', lock) else leave(token) end
  if step == 'revoke' then
    -- A request with this token may still be on its way, on another connection.
    redis.call('SET', ended, 1, 'PX', MEMORY_MILLIS)
  end
  local waiter = (ours or not held) and first_waiter()
  if waiter then
    -- A user who may not publish only makes the waiter find out later.
    redis.pcall('PUBLISH', lock .. ':turn:' .. waiter, '')
  end
  return ours
end

if ours then
  -- Never shortens the lease, and always writes, so that a WAIT behind it proves something.
  redis.call('PEXPIRE', lock, whole(math.max(millis, redis.call('PTTL', lock))))
  return ours
end
if step == 'renew' or redis.call('EXISTS', ended) == 1 then
  return false
end

if not held and (first_waiter() or token) == token then
  local number = grant()
  leave(token)
  return number
end

if step == 'queue' then
  local last = redis.call('ZRANGE', queue, -1, -1, 'WITHSCORES')[2] or 0
  redis.call('ZADD', queue, 'NX', last + 1, token)
  redis.call('PEXPIRE', queue, PLACE_MILLIS)
  redis.call('HSET', places, token, digits(clock() + PLACE_MILLIS))
  redis.call('PEXPIRE', places, PLACE_MILLIS)
end
return false
