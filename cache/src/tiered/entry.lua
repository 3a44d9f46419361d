-- Every operation on one entry, which is KEYS[1]. docs/caching.md describes what is stored.
-- The lease lives in the entry's own key, so whatever deletes or overwrites one ends the other.
local key, operation = KEYS[1], ARGV[1]
local clock = redis.call('TIME')
local micros = clock[1] * 1000000 + clock[2]
local now = math.floor(micros / 1000)
local LEASE_END_AT, AWAITED_AT = 9, 23

-- In two parts, since `%d` may have 32 bits and `%f` is slow.
local function after(ms)
  local time = now + ms
  return string.format('%07d%06d', time / 1000000, time % 1000000)
end

-- The lease, if there is one, and the text behind it. A key of another type counts as empty.
local function fetch()
  local text = redis.pcall('GET', key)
  if type(text) ~= 'string' then return nil, '' end
  local ends, awaited, owner, grant, rest =
    string.match(text, '^v1 lease (%d+) ([w%-]) (%S+) (%d+)\n()')
  if not ends then return nil, text end
  local lease = { left = ends - now, awaited = awaited == 'w', owner = owner, grant = grant }
  return lease, string.sub(text, rest)
end

-- A server that is out of memory still deletes, so what was to be replaced never survives.
local function replace(kind, fresh, keep, payload)
  if kind ~= '' then
    local text = 'v1 ' .. kind .. ' ' .. after(fresh) .. ' ' .. fresh .. ' ' .. keep .. '\n' .. payload
    local reply = redis.pcall('SET', key, text, 'PX', keep)
    if not reply.err then return nil end
    redis.call('DEL', key)
    return reply
  end
  redis.call('DEL', key)
end

local function outlast(ms)
  if redis.call('PTTL', key) < tonumber(ms) then redis.call('PEXPIRE', key, ms) end
end

if operation == 'read' then
  local owner, term, stale_for, unreadable = ARGV[2], ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])
  local lease, text = fetch()
  local kind, ends, rest = string.match(text, '^v1 (%l+) (%d+) %d+ %d+\n()')
  local entry = false
  ends = kind and #ends == 13 and tonumber(ends)
  if ends and ends ~= unreadable then
    local left = ends - now
    if kind == 'hold' and left > 0 then return { 'held', 0, false } end
    if kind == 'value' and left > -stale_for then
      entry = { ends, left, string.sub(text, rest) }
    elseif kind == 'absent' and left > 0 then
      entry = { ends, left, false }
    end
    if entry and left > 0 then
      local ttl = redis.call('PTTL', key)
      if ttl >= 0 and ttl < left then entry[2] = ttl end
      return { 'fresh', 0, entry }
    end
  end
  if lease and lease.left > 0 and lease.owner ~= owner then
    if not lease.awaited then redis.pcall('SETRANGE', key, AWAITED_AT, 'w') end
    return { 'busy', lease.left, entry }
  end
  -- The time of the grant tells this lease from one that a late copy of this request might take.
  local line = string.format('v1 lease %s %s %s %s%06d\n',
    after(term), lease and lease.awaited and 'w' or '-', owner, clock[1], clock[2])
  if entry then
    redis.call('SET', key, line .. text, 'KEEPTTL')
    outlast(term)
  else
    redis.call('SET', key, line, 'PX', term)
  end
  return { 'granted', micros, entry }
end

if operation == 'write' then
  local refusal = replace(ARGV[4], ARGV[5], ARGV[6], ARGV[7])
  if ARGV[3] ~= '' then redis.call('PUBLISH', ARGV[2], ARGV[3]) end
  return refusal or 1
end

-- The rest is for the lease's holder alone. One that never heard of its grant passes 0.
local lease, text = fetch()
if not lease or lease.owner ~= ARGV[2] or (ARGV[3] ~= '0' and lease.grant ~= ARGV[3]) then
  return 0
end

if operation == 'renew' then
  redis.call('SETRANGE', key, LEASE_END_AT, after(ARGV[4]))
  outlast(ARGV[4])
  return 1
end

-- 'finish': store the result, or else put back the stale entry that was there.
local refusal
if ARGV[6] == '' and text ~= '' then
  -- The lease may have lengthened the key's life, from which a plain read would take it for fresh.
  redis.call('SET', key, (string.gsub(text, '^(v1 %l+ %d+) %d+', '%1 0')), 'KEEPTTL')
else
  refusal = replace(ARGV[6], ARGV[7], ARGV[8], ARGV[9])
end
if lease.awaited then redis.pcall('PUBLISH', ARGV[4], ARGV[5]) end
return refusal or 1
