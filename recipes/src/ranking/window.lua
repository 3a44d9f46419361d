-- Brings a window up to the server's time, and sums its buckets. The buckets are a ring, so the
-- caller can declare them all without knowing which is current. Without buckets, the ranking is for
-- all time. No key has an expiry, since a server under a volatile-* policy could then evict it.
local scores, newcomers, period_key, partial, progress = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local length, decay, caller = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
local buckets = math.max(#KEYS - 5, 0)
local unpack = table.unpack or unpack
-- The most entries that one call sums, and how long others leave the next step to the same caller.
local STEP, TURN_MILLIS = 1000, 50
local now, period, stored_period
-- Whether this call left keys without an expiry that the cleanup list may not know of.
local needs_listing = false

local function bucket(age)
  return KEYS[6 + (period - age) % buckets]
end

local function count_entries()
  local entries = 0
  for age = 0, buckets - 1 do entries = entries + redis.call('ZCARD', bucket(age)) end
  return entries
end

-- The milliseconds until the points given so far have all left the window, or a year if that is less.
local function until_obsolete()
  return math.min((period + buckets + 0.0) * length - now, 365 * 86400000)
end

if buckets > 0 then
  now, stored_period = clock(), tonumber(redis.call('GET', period_key))
  -- A clock that steps back stays in the newest bucket.
  period = math.max(math.floor(now / length), stored_period or 0)
  local is_new_period = period ~= stored_period
  if is_new_period then
    local obsolete = {scores, newcomers, period_key, partial, progress}
    -- Without the last period, the age of every bucket is unknown.
    for age = 0, math.min(stored_period and period - stored_period or buckets, buckets) - 1 do
      obsolete[#obsolete + 1] = bucket(age)
    end
    -- A full server lets a script go on once it has written, so this writes only if it must.
    if redis.call('EXISTS', unpack(obsolete)) > 0 then redis.call('UNLINK', unpack(obsolete)) end
    stored_period = count_entries() > 0 and period
    if stored_period then redis.call('SET', period_key, whole(period)) end
  end
  -- Release 0.1.0 gives each key an expiry.
  if stored_period and (is_new_period or redis.call('PTTL', period_key) >= 0) then
    for i = 1, #KEYS do redis.call('PERSIST', KEYS[i]) end
    -- It also begins a period without ending the sum of the last one.
    redis.call('UNLINK', partial, progress)
    needs_listing = true
  end
end

-- Adds up to `most` members of a bucket, from the rank `from` on, to the partial sum.
local function add_to_partial(age, from, most)
  local flat = redis.call('ZRANGE', bucket(age), whole(from), whole(from + most - 1), 'WITHSCORES')
  local members, weight = {}, decay ^ age
  for i = 1, #flat, 2 do members[#members + 1] = flat[i] end
  if #members == 0 then return 0 end
  for i, sum in ipairs(redis.call('ZMSCORE', partial, unpack(members))) do
    flat[2 * i - 1], flat[2 * i] = (sum or 0) + flat[2 * i] * weight, members[i]
  end
  redis.call('ZADD', partial, unpack(flat))
  return #members
end

-- Makes `scores` the sum of the buckets, once in each period; changes are then applied to both. A
-- large window takes many calls. Gives whether the sum is ready and, if it is not, the age of the
-- bucket that is being added and whether this call did a step.
local function sum_buckets()
  if buckets == 0 or not stored_period then return true end
  if redis.call('EXISTS', scores) == 1 then
    -- Release 0.1.0 makes the whole sum at once, even if one is under way.
    if redis.call('EXISTS', progress) == 1 then redis.call('UNLINK', partial, progress) end
    return true
  end
  local age, rank, by, at = unpack(redis.call('HMGET', progress, 'age', 'rank', 'by', 'at'))
  if not age and count_entries() <= 2 * STEP then
    local union = {'ZUNIONSTORE', scores, buckets}
    union[4 + buckets] = 'WEIGHTS'
    for age = 0, buckets - 1 do
      union[4 + age], union[5 + buckets + age] = bucket(age), decay ^ age
    end
    -- The deletion lets a full server go on.
    redis.call('UNLINK', partial)
    redis.call(unpack(union))
    return true
  end
  age, rank = tonumber(age) or 0, tonumber(rank) or 0
  -- One caller at a time does the steps, so that the server serves others between them. One that
  -- does not wait for the sum has no name, and gives way to one that does.
  local is_taken = by and (caller == '' or (by ~= '' and by ~= caller))
  if is_taken and math.abs(now - at) < TURN_MILLIS then return false, age, false end

  local left = STEP
  redis.call('UNLINK', progress)
  while left > 0 and age < buckets do
    local added = add_to_partial(age, rank, left)
    if added < left then age, rank = age + 1, 0 else rank = rank + added end
    left = left - added
  end
  if age < buckets then
    redis.call('HSET', progress, 'age', age, 'rank', whole(rank), 'by', caller, 'at', whole(now))
    return false, age, true
  end
  redis.call('RENAME', partial, scores)
  return true
end

-- Every reply: a word, a result for each request, and when to look at the window if it must be put on
-- the cleanup list.
local function reply(state, results)
  return {state, results, needs_listing and until_obsolete()}
end

-- The reply of a call that must be made again.
local function not_ready(did_step)
  return reply(did_step and 'summing' or 'waiting', {})
end

