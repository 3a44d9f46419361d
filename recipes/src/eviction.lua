-- The server's maxmemory-policy, or 'unknown'. It is read here, and not once by the client, so that
-- it is that of the node which has the keys, also after a failover.
local function read_eviction_policy()
  local info = redis.pcall('INFO', 'memory')
  if type(info) ~= 'string' then return 'unknown' end
  local _, colon = string.find(info, 'maxmemory_policy:', 1, true)
  if colon then return string.match(info, '^[%w-]+', colon + 1) or 'unknown' end
  -- Kvrocks keeps its data on disk, and has no such setting.
  info = redis.pcall('INFO', 'server')
  local is_kvrocks = type(info) == 'string' and string.find(info, 'kvrocks_version:', 1, true)
  return is_kvrocks and 'noeviction' or 'unknown'
end

-- INFO takes longer than the rest of most scripts, so the requests of one call share an answer.
local known_policy
local function eviction_policy()
  known_policy = known_policy or read_eviction_policy()
  return known_policy
end

