local member = ARGV[3]
redis.call('ZREM', scores, member)
redis.call('ZREM', newcomers, member)
for age = 0, buckets - 1 do
  redis.call('ZREM', bucket(age), member)
end
