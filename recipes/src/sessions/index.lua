-- A session counts only while both indexes of its group list it. So an evicted index ends
-- sessions, and never hides one from the call that ends all of a user's.
local by_user, by_expiry, session = KEYS[1], KEYS[2], KEYS[3]
local now = clock()

local function unlist(entry)
  redis.call('ZREM', by_user, entry)
  redis.call('ZREM', by_expiry, entry)
end

-- An entry is the user's digest, a mark that rotation keeps, and the id's digest.
local function split(entry)
  return string.sub(entry, 1, -65), string.sub(entry, -64)
end

-- Entries are hexadecimal, and 'g' sorts after that.
local function entries_from(start)
  return redis.call('ZRANGEBYLEX', by_user, '[' .. start, '(' .. start .. 'g')
end

-- The entry, the deadline and any other fields of the session under `key`, unless it has ended.
local function live(key, ...)
  local fields = redis.call('HMGET', key, 'entry', 'deadline', ...)
  local entry = fields[1]
  if entry and redis.call('ZSCORE', by_user, entry)
    and tonumber(redis.call('ZSCORE', by_expiry, entry) or 0) > now then
    return unpack(fields)
  end
end

local function slide(key, entry, deadline, idle)
  local expiry = whole(math.min(now + idle, deadline))
  -- In this order, because a full server refuses a script whose first write is ZADD.
  redis.call('PEXPIREAT', key, expiry)
  redis.call('ZADD', by_expiry, expiry, entry)
end

