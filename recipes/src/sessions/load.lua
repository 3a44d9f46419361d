-- Takes three keys for each session. Gives for each nothing if it has ended, or a list of one: the
-- user, the data, the deadline and the expiry that it had.
local MOST_BYTES = 256 * 1024
local bytes = 0

return serve_each(#KEYS / 3, function(i)
  if bytes >= MOST_BYTES then return false end
  by_user, by_expiry, session = spread(KEYS, 3 * i - 2, 3 * i)
  local expiry, entry, deadline, user, data = live(session, 'user', 'data')
  if not expiry then return {} end
  bytes = bytes + #data
  slide(session, entry, deadline, ARGV[1])
  return {{user, data, deadline, expiry}}
end)
