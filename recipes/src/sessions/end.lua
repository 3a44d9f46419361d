-- Takes three keys and the digest of an id for each session. Gives for each its present entry,
-- unless it had ended, and the replication id.
local primary

return serve_each(#ARGV, function(i)
  by_user, by_expiry, session = spread(KEYS, 3 * i - 2, 3 * i)
  local entry = redis.call('HGET', session, 'entry')
  if not entry then
    -- The id may have been rotated, and its key evicted since.
    local trace = entries_from('r' .. ARGV[i])[1]
    if not trace or expiry_of(trace) <= now then return {{}, ''} end
    entry = string.sub(trace, 66)
  end
  local present = entries_from((split(entry)))[1]
  redis.call('UNLINK', session)
  unlist({entry, present ~= entry and present or nil})
  primary = primary or replication_id()
  return {{present}, primary}
end)
