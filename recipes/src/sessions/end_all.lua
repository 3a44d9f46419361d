local owner, spared = ARGV[1], ARGV[2]
local ended = {}
for _, entry in ipairs(entries_from(owner)) do
  local _, digest = split(entry)
  if digest ~= spared then
    unlist(entry)
    ended[#ended + 1] = digest
  end
end
return ended
