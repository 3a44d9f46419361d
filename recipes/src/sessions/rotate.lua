local renamed = KEYS[4]
local idle, data, digest = unpack(ARGV)
local old, deadline, user = live(session, 'user')
if not old then
  -- This call may have run before, with its reply lost.
  return live(renamed) and 1 or 0
end

local entry = split(old) .. digest
redis.call('HSET', renamed, 'user', user, 'data', data, 'deadline', deadline, 'entry', entry)
redis.call('ZADD', by_user, 0, entry)
slide(renamed, entry, deadline, idle)
-- Last, since an index that empties loses its expiry.
unlist(old)
-- The unlisted entry stays a while, for a logout that was sent with the old id.
redis.call('HDEL', session, 'user', 'data', 'deadline')
redis.call('PEXPIRE', session, 60000)
return 1
