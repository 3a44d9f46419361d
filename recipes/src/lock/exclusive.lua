-- The store of a Lock. The key `lock` expires with the lease, and is all that a server without
-- eviction needs. Elsewhere the lease is also pinned, in keys without an expiry: in `record`, and as
-- a place at the head of the queue. Version 1 knows no record, but waits for that place to lapse.
local lock, record

local HEAD = 'holder'
local store = {quick_release = quick_release}

function store.use_keys(at)
  lock, record = KEYS[at + 1], KEYS[at + 6]
end

-- The token, the fencing number and the end of the lease.
local function parse(value)
  if value then return string.match(value, '^(%S*) ?(%d*) ?(%d*)') end
end

local function pin(number, deadline)
  redis.call('SET', record, id .. ' ' .. number .. ' ' .. digits(deadline))
  redis.call('ZADD', queue, '0', HEAD)
  redis.call('HSET', places, HEAD, digits(deadline))
  store.keep_queue()
end

local function unpin()
  redis.call('DEL', record)
  leave(HEAD)
  expire_queue()
end

function store.keep_queue()
  if redis.call('EXISTS', record) == 0 then return expire_queue() end
  redis.call('PERSIST', queue)
  redis.call('PERSIST', places)
end

function store.is_untouched()
  return redis.call('EXISTS', lock, record, queue, ended) == 0
end

function store.drop_lapsed()
  local _, _, deadline = parse(redis.call('GET', record))
  if deadline and tonumber(deadline) <= now then unpin() end
end

function store.used()
  return math.min(redis.call('EXISTS', lock, record), 1)
end

-- The fencing number, if the lock is this id's.
function store.held()
  local token, number = parse(redis.call('GET', lock))
  if not token then
    token, number = parse(redis.call('GET', record))
    -- Version 1 may have granted the lock since.
    if token and tonumber(redis.call('GET', fence) or 0) > tonumber(number) then return end
  end
  return token == id and number or nil
end

function store.take(number, is_pinned, was_held)
  -- A late copy of the request must not shorten a lease that was extended since.
  if was_held then return store.renew() end
  redis.call('SET', lock, id .. ' ' .. number, 'PX', lease)
  if is_pinned then pin(number, now + lease) end
end

function store.give_back()
  local was_held = store.held()
  if was_held then redis.call('DEL', lock) end
  if parse(redis.call('GET', record)) == id then unpin() end
  return was_held
end

-- With one key, this renews just that key. With all, it also restores those that were evicted.
function store.renew()
  local token, number, deadline = parse(redis.call('GET', record or lock))
  if token == id and deadline ~= '' then
    if tonumber(deadline) <= now or (record and not store.held()) then return false end
    deadline = math.max(now + lease, tonumber(deadline))
    -- First, because a full server refuses a script whose first write is SET.
    redis.call('PERSIST', record or lock)
    if record then
      redis.call('SET', lock, id .. ' ' .. number, 'PX', digits(deadline - now))
      pin(number, deadline)
    else
      redis.call('SET', lock, id .. ' ' .. number .. ' ' .. digits(deadline))
    end
    return true
  end
  if record then token = parse(redis.call('GET', lock)) end
  if token ~= id then return false end
  -- Always writes, so that a WAIT behind it proves something.
  redis.call('PEXPIRE', lock, digits(math.max(tonumber(lease), redis.call('PTTL', lock))))
  return true
end

