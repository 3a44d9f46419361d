local entry = redis.call('HGET', session, 'entry')
if entry then unlist(entry) end
redis.call('UNLINK', session)
