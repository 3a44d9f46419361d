-- Every step of a lease. Each may run twice, or late, without harm. A call serves one or more
-- requests, with six arguments each. The reply to a request is a word and two numbers.
local capacity, accepts_eviction, is_listed

local function answer(is_yes)
  return {is_yes and 'yes' or 'no', 0, 0}
end

local function sweep()
  store.drop_lapsed()
  if store.used() > 0 or first_waiter() then return 60000 end
  if redis.call('PTTL', fence) ~= -1 then return 0 end
  local left = math.ceil(redis.call('GET', fence) / 1000 + MEMORY_MILLIS - now)
  if left <= 0 then redis.call('DEL', fence) end
  return math.max(left, 0)
end

-- Lets in those at the head of the line who fit, and gives the first who still waits, with its
-- ticket. Nobody passes a waiter who does not fit, so none is starved.
local function advance()
  local admitted = 0
  while true do
    local waiter, ticket, place = first_waiter()
    -- Past a hundred, those who were let in carry on when they come.
    if not waiter or waiter == id or admitted == 100 then return waiter, ticket end
    local fits = store.used() + weight(waiter) <= capacity
    -- One who wants everything needs no reservation: its place keeps all others out.
    if not fits or weight(waiter) == capacity then
      -- The first in line must ask often, since it is the one to find that a lease ran out.
      if fits or place > now + PLACE_MILLIS then
        redis.call('HSET', places, waiter, digits(math.min(place, now + PLACE_MILLIS)))
        wake(waiter)
      end
      return waiter, ticket
    end
    leave(waiter)
    store.reserve(waiter)
    wake(waiter)
    admitted = admitted + 1
  end
end

local function release(is_revoked)
  store.drop_lapsed()
  local was_held = store.give_back()
  if not was_held then leave(id) end
  if is_revoked then
    -- A request with this token may still be on its way, on another connection.
    redis.call('SET', ended, '1', 'PX', MEMORY_MILLIS)
  end
  advance()
  return answer(was_held)
end

-- Whether a grant must be pinned, or else the reply that says why there can be none.
local function protection()
  local policy = eviction_policy()
  if policy == 'noeviction' then return false end
  if not accepts_eviction and not string.find(policy, '^volatile%-') then
    return nil, {'policy ' .. policy, 0, 0}
  end
  if not is_listed then return nil, {'unlisted', 0, 0} end
  return true
end

-- The clock carries the numbers over a lost key, and the key over a clock that steps back.
local function next_fence(is_pinned)
  local number = math.max(now_micros, tonumber(redis.call('GET', fence) or 0) + 1)
  local text = digits(number)
  if is_pinned then
    redis.call('SET', fence, text)
  else
    redis.call('SET', fence, text, 'PX', whole(math.ceil((number - now_micros) / 1000) + MEMORY_MILLIS))
  end
  return text
end

local function grant(held)
  local is_pinned, refusal = protection()
  if refusal then return refusal end
  -- A lock remembers its number, so a request that is repeated gets the same one.
  local number = type(held) == 'string' and held or next_fence(is_pinned)
  store.take(number, is_pinned, held)
  return {is_pinned and 'pinned' or 'yes', number, 0}, true
end

local function acquire(may_wait, ticket, is_listening)
  if store.is_untouched() then return (grant()) end
  if redis.call('EXISTS', ended) == 1 then return answer(false) end

  store.drop_lapsed()
  local first, first_ticket = advance()
  local held = store.held()
  local is_first = not first or first == id or (ticket > 0 and ticket < first_ticket)
  if held or (is_first and store.used() + weight(id) <= capacity) then
    local reply, is_granted = grant(held)
    if is_granted then
      leave(id)
      advance()
    end
    return reply
  end

  if ticket == 0 then
    -- Better now than after the wait.
    local _, refusal = protection()
    if refusal and refusal[1] ~= 'unlisted' then return refusal end
  end
  if not may_wait then return answer(false) end
  local pause
  ticket, pause = enqueue(ticket, is_listening)
  store.keep_queue()
  return {'no', ticket, pause}
end

local count = math.ceil(#ARGV / 6)
return serve_each(count, function(i)
  local at, args = (i - 1) * #KEYS / count, (i - 1) * 6
  local step, flags = ARGV[args + 1], ARGV[args + 6]
  local released = step == 'release' and store.quick_release and store.quick_release(at, ARGV[args + 2])
  if released then return released end

  id, lease, capacity = ARGV[args + 2], ARGV[args + 3], tonumber(ARGV[args + 4] or 0)
  resource, fence, queue, places, ended = KEYS[at + 1], KEYS[at + 2], KEYS[at + 3], KEYS[at + 4], KEYS[at + 5]
  store.use_keys(at)
  if step == 'sweep' then return sweep() end
  if step == 'renew' then return answer(store.renew()) end
  if step == 'release' or step == 'revoke' then return release(step == 'revoke') end
  -- The flags: it accepts eviction, it is on the cleanup list, it is listening for its turn.
  accepts_eviction, is_listed = string.find(flags, 'e'), string.find(flags, 'c')
  return acquire(step == 'queue', tonumber(ARGV[args + 5]), string.find(flags, 'l'))
end)
