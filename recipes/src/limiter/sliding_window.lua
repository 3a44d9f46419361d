-- One member for each allowed request, whatever its cost: "total before it:total after it", scored
-- by its time. Any run of requests then costs the difference of two totals, which wrap to stay exact.
local WRAP = 2 ^ 52
local _, now = clock()
local start = now - period

-- The totals before and after a request, and its time, which are all still text.
local function entry(from, to, ...)
  local found = redis.call('ZRANGE', key, from, to, 'WITHSCORES', ...)
  if not found[1] then return end
  local before, after = string.match(found[1], '(%d+):(%d+)')
  return before, after, found[2]
end

local _, total, newest = entry('-1', '-1')
local base, first_after, oldest, has_expired
if newest and newest + 0 > start then
  base, first_after, oldest = entry('0', '0')
  has_expired = oldest + 0 <= start
  if has_expired then
    base, first_after, oldest = entry(start + 1, '+inf', 'BYSCORE', 'LIMIT', '0', '1')
  end
else
  has_expired, base, total, newest = newest ~= nil, 0, '0', start
end
local used = (total - base) % WRAP

if not fits(used) then
  -- Finds the first request whose leaving makes room. Each cost at least one.
  local excess = used + cost - limit
  if (first_after - base) % WRAP < excess then
    local low = redis.call('ZCOUNT', key, '-inf', start)
    local high = math.min(redis.call('ZCARD', key), low + excess) - 1
    while low <= high do
      local middle = math.floor((low + high) / 2)
      local _, after, time = entry(whole(middle), whole(middle))
      if (after - base) % WRAP >= excess then
        high, oldest = middle - 1, time
      else
        low = middle + 1
      end
    end
  end
  return {0, used, newest - start, oldest - start}
end

if cost > 0 then
  -- Scores must rise with the totals, even if the clock does not.
  newest = math.max(now, newest + 1)
  redis.call('ZADD', key, newest, total .. ':' .. digits((total + cost) % WRAP))
  -- Second, because a full server refuses a script only at its first write, and never at a removal.
  if has_expired then redis.call('ZREMRANGEBYSCORE', key, '-inf', start) end
  redis.call('PEXPIRE', key, lifetime(newest - start))
end
return {1, used + cost, newest - start, 0}
