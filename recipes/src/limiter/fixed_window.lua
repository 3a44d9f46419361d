-- The key's expiry is the end of the window, and only the window's first request sets it.
local left = redis.call('PTTL', key) * 1000
if left <= 0 then
  if cost == 0 then
    return {1, 0, 0, 0}
  end
  redis.call('SET', key, ARGV[3], 'PX', ARGV[2])
  return {1, cost, period, 0}
end

local used = tonumber(redis.call('GET', key))
if not fits(used) then
  return {0, used, left, left}
end
if cost > 0 then
  used = redis.call('INCRBY', key, ARGV[3])
end
return {1, used, left, 0}
