-- The steps of a worker that depend on who owns an entry. Each is safe to run twice.
-- KEYS: the stream and, for two steps, its dead letters.
-- ARGV: the step, the group, the consumer, and then the step's own arguments.
local stream, group, consumer = KEYS[1], ARGV[2], ARGV[3]
local steps = {}

local function owned(id)
  return redis.call('XPENDING', stream, group, id, id, 1, consumer)[1] ~= nil
end

-- JUSTID keeps the server from counting a delivery.
local function assign(id, owner, ...)
  redis.call('XCLAIM', stream, group, owner, 0, id, 'JUSTID', ...)
end

local function entry_of(id)
  return redis.call('XRANGE', stream, id, id)[1]
end

-- Gives the last id of a full page, and each entry with its deliveries. Deleted entries are
-- acknowledged here, because servers differ in what claiming one does.
local function take(pending, count)
  local taken = {}
  for _, item in ipairs(pending) do
    local entry = entry_of(item[1])
    if entry then
      assign(item[1], consumer)
      taken[#taken + 1] = { entry, item[4] }
    else
      redis.call('XACK', stream, group, item[1])
    end
  end
  return { #pending == tonumber(count) and pending[#pending][1], taken }
end

function steps.own()
  return take(redis.call('XPENDING', stream, group, '(' .. ARGV[4], '+', ARGV[5], consumer), ARGV[5])
end

function steps.idle()
  local pending = redis.call('XPENDING', stream, group, 'IDLE', ARGV[6], '(' .. ARGV[4], '+', ARGV[5])
  return take(pending, ARGV[5])
end

function steps.count()
  if not owned(ARGV[4]) then return 0 end
  assign(ARGV[4], consumer, 'RETRYCOUNT', ARGV[5])
  return 1
end

function steps.renew()
  for i = 4, #ARGV do
    if owned(ARGV[i]) then assign(ARGV[i], consumer) end
  end
end

function steps.release()
  for i = 5, #ARGV, 3 do
    if owned(ARGV[i]) then
      assign(ARGV[i], ARGV[4], 'IDLE', ARGV[i + 1], 'RETRYCOUNT', ARGV[i + 2])
    end
  end
end

function steps.check()
  return redis.call('TYPE', KEYS[2])
end

-- The copy comes first: if it fails, the entry stays pending.
function steps.bury()
  local id = ARGV[4]
  if not owned(id) then return end
  local entry = entry_of(id)
  if entry then
    local fields = entry[2]
    -- Lua cannot pass a command more than about 8,000 arguments.
    if #fields > 7000 then fields = { 'respire:fields', cjson.encode(fields) } end
    for _, word in ipairs({
      'respire:stream', stream, 'respire:group', group, 'respire:id', id,
      'respire:deliveries', ARGV[5], 'respire:reason', ARGV[6],
    }) do
      fields[#fields + 1] = word
    end
    redis.call('XADD', KEYS[2], '*', unpack(fields))
  end
  redis.call('XACK', stream, group, id)
end

-- Removing a consumer forgets its pending entries, so it must have none.
local function remove_if_empty(name)
  if not redis.call('XPENDING', stream, group, '-', '+', 1, name)[1] then
    redis.call('XGROUP', 'DELCONSUMER', stream, group, name)
  end
end

function steps.leave()
  remove_if_empty(consumer)
end

function steps.tidy()
  -- Unlike XINFO, this says NOGROUP when the stream is gone.
  redis.call('XPENDING', stream, group, '-', '+', 1)
  for _, flat in ipairs(redis.call('XINFO', 'CONSUMERS', stream, group)) do
    local info = {}
    for i = 1, #flat, 2 do info[flat[i]] = flat[i + 1] end
    if info.name ~= consumer and info.idle >= tonumber(ARGV[4]) then remove_if_empty(info.name) end
  end
end

return steps[ARGV[1]]()
