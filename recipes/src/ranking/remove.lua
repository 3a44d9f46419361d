local member = ARGV[4]
-- A sum that is under way counts ranks in the buckets, which a removal would shift.
local is_summed, _, did_step = sum_buckets()
if not is_summed then return not_ready(did_step) end

redis.call('ZREM', scores, member)
redis.call('ZREM', newcomers, member)
for age = 0, buckets - 1 do
  redis.call('ZREM', bucket(age), member)
end
return reply('done', {1})
