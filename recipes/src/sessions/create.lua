-- Takes four keys and seven arguments for each session. Gives for each the deadline, and the digests
-- of the sessions that had to make room.

-- A user with many sessions gets a sorted set of their marks, so that a login need not read them
-- all. It is only a hint: using a session does not update it, and it is made again if it is lost.
local MANY = 32
local by_age, owner

local function sort_by_age()
  redis.call('UNLINK', by_age)
  for _, other in ipairs(entries_from(owner)) do
    redis.call('ZADD', by_age, expiry_of(other), (split(other)))
  end
end

-- The user's entry that expires first. Each turn of the loop is owed to one use or end of a session.
local function pop_oldest()
  while true do
    local oldest = redis.call('ZPOPMIN', by_age)
    if not oldest[1] then sort_by_age() end
    local other = oldest[1] and entries_from(oldest[1])[1]
    if other then
      local expiry = expiry_of(other)
      if expiry <= tonumber(oldest[2]) then return other end
      redis.call('ZADD', by_age, expiry, oldest[1])
    end
  end
end

return serve_each(#KEYS / 4, function(n)
  by_user, by_expiry, session, by_age = spread(KEYS, 4 * n - 3, 4 * n)
  owner = ARGV[7 * n - 6]
  local digest, user, data, idle, lifetime, most = spread(ARGV, 7 * n - 5, 7 * n)
  local mark = owner .. string.sub(digest, 1, 16)
  local entry, deadline = mark .. digest, now + lifetime
  most = tonumber(most)

  -- First, because a full server refuses a script only at its first write, and never at a removal.
  redis.call('HSET', session, 'user', user, 'data', data, 'deadline', digits(deadline), 'entry', entry)

  -- If one index was evicted, the other lists only ended sessions, and could not be pruned.
  if redis.call('EXISTS', by_user, by_expiry) == 1 then
    redis.call('UNLINK', by_user, by_expiry)
  end
  -- Each new entry clears out many more than one, so expired ones cannot pile up.
  unlist(redis.call('ZRANGEBYSCORE', by_expiry, '0', digits(now), 'LIMIT', '0', '100'))

  local others, ended = redis.call('ZLEXCOUNT', by_user, range_from(owner)), {}
  -- This call may have run before, with its reply lost.
  if others > 0 then others = others - redis.call('ZREM', by_user, entry) end
  if others >= math.min(most, MANY) then
    local hinted = redis.call('ZCARD', by_age)
    if hinted < others or hinted > 2 * others then sort_by_age() end
  end
  for i = 1, others - most + 1 do
    local oldest = pop_oldest()
    unlist({oldest})
    ended[i] = select(2, split(oldest))
  end

  redis.call('ZADD', by_user, '0', entry)
  slide(session, entry, deadline, idle)
  if others >= MANY then
    redis.call('ZADD', by_age, expiry_of(entry), mark)
    redis.call('PEXPIREAT', by_age, digits(deadline))
  else
    redis.call('UNLINK', by_age)
  end

  -- An evicted index would log out its whole group, so where keys are evicted it gets no expiry.
  local is_pinned = eviction_policy() ~= 'noeviction'
  for _, index in ipairs({by_user, by_expiry}) do
    if is_pinned then
      redis.call('PERSIST', index)
    elseif redis.call('PTTL', index) < tonumber(lifetime) then
      redis.call('PEXPIREAT', index, digits(deadline))
    end
  end
  return {deadline, ended}
end)
