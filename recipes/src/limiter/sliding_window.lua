-- One member for each allowed request, whatever its cost: "total before it:total after it", scored
-- by its time. Any run of requests then costs the difference of two totals, which wrap to stay exact.
local WRAP = 2 ^ 52
local _, now = clock()
local start = whole(now - period)
local expired = redis.call('ZCOUNT', key, '-inf', start)

local function entry(rank)
  local found = redis.call('ZRANGE', key, expired + rank, expired + rank, 'WITHSCORES')
  local before, after = string.match(found[1], '(%d+):(%d+)')
  return tonumber(before), tonumber(after), tonumber(found[2])
end

local count = redis.call('ZCARD', key) - expired
local base, total, newest, _ = 0, 0, now - period, nil
if count > 0 then
  base = entry(0)
  _, total, newest = entry(count - 1)
end
local used = (total - base) % WRAP

if not fits(used) then
  -- Finds the first request whose leaving makes room. Each cost at least one.
  local excess = used + cost - limit
  local low, high = 0, math.min(count, excess) - 1
  while low < high do
    local middle = math.floor((low + high) / 2)
    local _, after = entry(middle)
    if (after - base) % WRAP >= excess then
      high = middle
    else
      low = middle + 1
    end
  end
  local _, _, time = entry(low)
  return {0, used, newest + period - now, time + period - now}
end

if cost > 0 then
  -- Scores must rise with the totals, even if the clock does not.
  newest = math.max(now, newest + 1)
  redis.call('ZADD', key, whole(newest), whole(total) .. ':' .. whole((total + cost) % WRAP))
  -- Second, because a full server refuses a script only at its first write, and never at a removal.
  if expired > 0 then redis.call('ZREMRANGEBYSCORE', key, '-inf', start) end
  expire_after(newest + period - now)
end
return {1, used + cost, newest + period - now, 0}
