local idle, lifetime, most, owner, digest, user, data = unpack(ARGV)
local entry, deadline = owner .. string.sub(digest, 1, 16) .. digest, now + lifetime

-- First, because a full server refuses a script only at its first write, and never at a removal.
redis.call('HSET', session, 'user', user, 'data', data, 'deadline', whole(deadline), 'entry', entry)

-- If one index was evicted, the other lists only ended sessions, and could not be pruned.
if redis.call('EXISTS', by_user, by_expiry) == 1 then
  redis.call('UNLINK', by_user, by_expiry)
end
-- Each new entry clears out many more than one, so expired ones cannot pile up.
for _, expired in ipairs(redis.call('ZRANGEBYSCORE', by_expiry, 0, now, 'LIMIT', 0, 100)) do
  unlist(expired)
end

-- This call may have run before, with its reply lost.
unlist(entry)
local others = entries_from(owner)
if #others >= tonumber(most) then
  local expiry = {}
  for _, other in ipairs(others) do
    expiry[other] = tonumber(redis.call('ZSCORE', by_expiry, other) or 0)
  end
  table.sort(others, function(a, b) return expiry[a] < expiry[b] end)
  for i = 1, #others - most + 1 do unlist(others[i]) end
end

redis.call('ZADD', by_user, 0, entry)
slide(session, entry, deadline, idle)
for _, index in ipairs({by_user, by_expiry}) do
  if redis.call('PTTL', index) < tonumber(lifetime) then
    redis.call('PEXPIREAT', index, whole(deadline))
  end
end
return deadline
