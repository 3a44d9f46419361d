-- Whole tokens and the fraction of the next one are kept apart, so that neither is rounded away.
local rate = tonumber(ARGV[4])
local _, now = clock()

local stored = redis.call('HMGET', key, 'used', 'fraction', 'at')
local before = tonumber(stored[3] or now)
-- A clock that stepped back must not pay for the same time twice.
local at = math.max(now, before)
local gained = tonumber(stored[2] or 0) + (at - before) * rate / period
local used = math.min(tonumber(stored[1] or 0), limit) - math.floor(gained)
local fraction = gained % 1
if used <= 0 then
  used, fraction = 0, 0
end

local function time_to_gain(tokens)
  return at - now + math.ceil((tokens - fraction) * period / rate)
end

if not fits(used) then
  return {0, used, time_to_gain(used), time_to_gain(used + cost - limit)}
end
used = used + cost
if cost > 0 then
  local exact = string.format('%.17g', fraction)
  redis.call('HSET', key, 'used', whole(used), 'fraction', exact, 'at', whole(at))
  expire_after(time_to_gain(used))
end
return {1, used, time_to_gain(used), 0}
