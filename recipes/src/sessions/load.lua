local entry, deadline, user, data = live(session, 'user', 'data')
if not entry then return false end
slide(session, entry, deadline, ARGV[1])
return {user, data, deadline}
