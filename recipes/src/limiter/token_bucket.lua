-- Whole tokens and the fraction of the next one are kept apart, so that neither is rounded away.
-- They are stored in binary, since writing them as text would be much of the work.
local rate = ARGV[4] + 0
local _, now = clock()

local used, fraction, at = 0, 0, now
local stored = redis.call('GET', key)
if stored then
  local was_used, had_gained, before = struct.unpack('<ddd', stored)
  -- A clock that stepped back must not pay for the same time twice.
  at = math.max(now, before)
  local gained = had_gained + (at - before) * rate / period
  used, fraction = math.min(was_used, limit) - math.floor(gained), gained % 1
  if used <= 0 then
    used, fraction = 0, 0
  end
end

local function time_to_gain(tokens)
  return at - now + math.ceil((tokens - fraction) * period / rate)
end

if not fits(used) then
  return {0, used, time_to_gain(used), time_to_gain(used + cost - limit)}
end
used = used + cost
local reset = time_to_gain(used)
if cost > 0 then
  redis.call('SET', key, struct.pack('<ddd', used, fraction, at), 'PX', lifetime(reset))
end
return {1, used, reset, 0}
