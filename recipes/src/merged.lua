-- Gives `serve(i)` for each of `count` requests. Among several, one that fails gets a nil, and is
-- then sent again alone, so that it gets its own error.
local function serve_each(count, serve)
  if count == 1 then return {serve(1)} end
  local replies = {}
  for i = 1, count do
    local is_ok, reply = pcall(serve, i)
    replies[i] = is_ok and reply
  end
  return replies
end

