-- The usual release of a Lock, with no queue and nothing pinned. Its keys follow KEYS[at].
local function quick_release(at, id)
  local lock, queue, record = KEYS[at + 1], KEYS[at + 3], KEYS[at + 6]
  if redis.call('EXISTS', queue, record) > 0 then return end
  local is_ours = string.sub(redis.call('GET', lock) or '', 1, #id) == id
  if is_ours then redis.call('DEL', lock) end
  return {is_ours and 'yes' or 'no', 0, 0}
end

-- Reading the clock and defining the other steps would take longer than a lone release does.
local is_lone = #ARGV == 6
if is_lone and ARGV[1] == 'release' then
  local reply = quick_release(0, ARGV[2])
  if reply then return {reply} end
end

