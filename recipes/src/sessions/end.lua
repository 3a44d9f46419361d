-- Gives the digest of the session's present id, if that is another.
local entry = redis.call('HGET', session, 'entry')
if not entry then return {} end
redis.call('UNLINK', session)
unlist(entry)
local present = entries_from((split(entry)))[1]
if not present then return {} end
unlist(present)
local _, digest = split(present)
return {digest}
