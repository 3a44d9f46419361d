local owner, spared = ARGV[1], ARGV[2]
local ended = {}
for _, entry in ipairs(entries_of(owner)) do
  local digest = string.sub(entry, #owner + 1)
  if digest ~= spared then
    unlist(entry)
    ended[#ended + 1] = digest
  end
end
return ended
