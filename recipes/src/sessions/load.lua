local entry, deadline = live(session)
if not entry then return false end
local user, data = unpack(redis.call('HMGET', session, 'user', 'data'))
slide(session, entry, deadline, ARGV[1])
return {user, data, deadline}
