local expires_at, remaining, margin = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
-- The later of the token's end by the server's clock and by the caller's, in case they differ.
local ttl = math.max(expires_at - clock(), remaining) + margin
local kept = redis.call('PTTL', KEYS[1])
if kept ~= -1 and kept < ttl then
  redis.call('SET', KEYS[1], '1', 'PX', whole(ttl))
end
