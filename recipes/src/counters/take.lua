-- Gives the unfinished batch, or else makes one: {id, items left waiting, {{item, count}, ...}}.
-- Counts stay text, since Lua's numbers are exact only up to 2^53.
local waiting, batch = KEYS[1], KEYS[2]
local size, random = ARGV[1], ARGV[2]

-- The id lives in the same key as the counts, so eviction cannot part them.
local id = redis.call('HGET', batch, 'id')
if not id then
  -- At random, so that busy items cannot keep others waiting.
  local picked = redis.call('HRANDFIELD', waiting, size, 'WITHVALUES')
  if #picked == 0 then return false end
  -- The time tells apart two runs of a call that was sent again.
  local _, micros = clock()
  id = digits(micros) .. '-' .. random
  -- A full server lets a script go on if its first write is a deletion, and flushing frees memory.
  redis.call('UNLINK', batch)
  redis.call('HSET', batch, 'id', id)
  for i = 1, #picked, 2 do
    redis.call('HSET', batch, ':' .. picked[i], picked[i + 1])
    redis.call('HDEL', waiting, picked[i])
  end
end

local fields, counts = redis.call('HGETALL', batch), {}
for i = 1, #fields, 2 do
  if fields[i] ~= 'id' then
    counts[#counts + 1] = {string.sub(fields[i], 2), fields[i + 1]}
  end
end
return {id, redis.call('HLEN', waiting), counts}
