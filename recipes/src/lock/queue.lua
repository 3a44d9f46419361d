-- The line of waiters. A store (exclusive.lua or permits.lua) and steps.lua follow this.

-- The keys and arguments of the request that is being served, which steps.lua sets. An id is a token,
-- with a colon and its number of permits if that is not one.
local resource, fence, queue, places, ended
local id, lease
local now, now_micros = clock()

-- How long the first waiter keeps its place without asking again.
local PLACE_MILLIS = 2000
-- Outlasts the place of any waiter.
local QUEUE_MILLIS = '32000'
-- How far the clock may step back once the fence is gone, and how late a request may arrive.
local MEMORY_MILLIS = '600000'

local function weight(who)
  return tonumber(string.match(who, ':(%d+)') or 1)
end

local function leave(waiter)
  if redis.call('ZREM', queue, waiter) == 1 then
    redis.call('HDEL', places, waiter)
  end
end

local function wake(waiter)
  -- A user who may not publish only makes the waiter find out later.
  redis.pcall('PUBLISH', resource .. ':turn:' .. waiter, '')
end

-- A process that crashes leaves all its waiters behind, and those far back have long places. So
-- when one is found, those behind the first must ask at once, and the crashed ones lapse together.
local function call_everyone()
  local CALLED, deadline = 'called', now + PLACE_MILLIS
  if math.abs(now - (redis.call('HGET', places, CALLED) or 0)) < PLACE_MILLIS then return end
  redis.call('HSET', places, CALLED, digits(now))
  for _, waiter in ipairs(redis.call('ZRANGEBYSCORE', queue, '(0', '+inf', 'LIMIT', '1', '2000')) do
    if tonumber(redis.call('HGET', places, waiter) or 0) > deadline then
      redis.call('HSET', places, waiter, digits(deadline))
      wake(waiter)
    end
  end
end

-- The first waiter who is still there, its ticket, and when its place lapses. Tickets are positive.
local function first_waiter()
  local found_crashed = false
  while true do
    local first = redis.call('ZRANGEBYSCORE', queue, '(0', '+inf', 'WITHSCORES', 'LIMIT', '0', '1')
    if not first[1] then return end
    local place = tonumber(redis.call('HGET', places, first[1]) or 0)
    if place > now then
      if found_crashed then call_everyone() end
      return first[1], tonumber(first[2]), place
    end
    leave(first[1])
    found_crashed = true
  end
end

-- Takes or keeps a place, and gives the ticket and how long to pause before asking again. A waiter
-- that lost its place, as when the server stalled, gets it back by its ticket.
local function enqueue(ticket, is_listening)
  if ticket == 0 then
    local last = redis.call('ZRANGE', queue, '-1', '-1', 'WITHSCORES')[2] or 0
    ticket = math.max(now_micros, last + 1)
  end
  redis.call('ZADD', queue, digits(ticket), id)
  -- Those far back ask seldom, so a long line costs little more than a short one.
  local ahead = is_listening and redis.call('ZRANK', queue, id) or 0
  local pause = math.min(math.max(500, 50 * ahead), 30000)
  redis.call('HSET', places, id, digits(now + PLACE_MILLIS - 500 + pause))
  return ticket, pause
end

local function expire_queue()
  redis.call('PEXPIRE', queue, QUEUE_MILLIS)
  redis.call('PEXPIRE', places, QUEUE_MILLIS)
end

