-- Takes `before`, `after` and a member for each request. Each result is the places from `before` above
-- the member to `after` below: {first place, members and scores}. Without `before`, it starts at the top.
local is_summed, _, did_step = sum_buckets()
if not is_summed then return not_ready(did_step) end

local function places(before, after, member)
  local centre = 0
  if before then centre = redis.call('ZREVRANK', scores, member) end
  if not centre then return {0, {}} end
  -- Kvrocks takes no index beyond 32 bits.
  local first, last = math.max(centre - (before or 0), 0), math.min(centre + after, 2147483647)
  return {first + 1, redis.call('ZREVRANGE', scores, whole(first), whole(last), 'WITHSCORES')}
end

local results = {}
for i = 4, #ARGV, 3 do
  results[#results + 1] = places(tonumber(ARGV[i]), tonumber(ARGV[i + 1]), ARGV[i + 2])
end
return reply('done', results)
