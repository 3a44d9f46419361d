-- The store of a Semaphore, an RwLock and an Election: a sorted set of the holders' ids, scored by
-- the ends of their leases. The member USED has the sum of their permits as a negative score.
local holders
local USED = 'used'
local store = {keep_queue = expire_queue}

function store.use_keys(at)
  holders = KEYS[at + 1]
end

function store.used()
  return 0 - tonumber(redis.call('ZSCORE', holders, USED) or 0)
end

local function remove(holder)
  if redis.call('ZREM', holders, holder) == 0 then return false end
  if tonumber(redis.call('ZINCRBY', holders, digits(weight(holder)), USED)) >= 0 then
    redis.call('ZREM', holders, USED)
  end
  return true
end

-- A set that has no expiry is pinned, and stays so until it is empty.
local function hold(holder, deadline)
  -- Kvrocks still gives the old expiry of a set that was emptied.
  local left = redis.call('EXISTS', holders) == 1 and redis.call('PTTL', holders) or -2
  if redis.call('ZADD', holders, 'GT', digits(deadline), holder) == 1 then
    redis.call('ZINCRBY', holders, digits(-weight(holder)), USED)
  end
  if left ~= -1 and now + left < deadline then redis.call('PEXPIREAT', holders, digits(deadline)) end
end

function store.is_untouched()
  return redis.call('EXISTS', holders, queue, ended) == 0
end

function store.drop_lapsed()
  for _, holder in ipairs(redis.call('ZRANGEBYSCORE', holders, '(0', now, 'LIMIT', '0', '100')) do
    remove(holder)
  end
end

function store.held()
  return tonumber(redis.call('ZSCORE', holders, id) or 0) > now
end

-- Sets a waiter's permits aside until it comes for them.
function store.reserve(waiter)
  hold(waiter, now + PLACE_MILLIS)
end

function store.take(_, is_pinned)
  hold(id, now + lease)
  if is_pinned then redis.call('PERSIST', holders) end
end

function store.give_back()
  local was_held = store.held()
  return remove(id) and was_held
end

function store.renew()
  if not store.held() then return false end
  -- A full server refuses a script whose first write is ZADD. This removes nothing.
  redis.call('ZREM', holders, '')
  hold(id, now + lease)
  return true
end

