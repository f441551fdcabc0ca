-- Debian's lua-dkjson, which is written in Lua alone.
package.path = "/usr/share/lua/5.4/?.lua;/usr/share/lua/5.1/?.lua"
local json = require "dkjson"
local people = {}
for i = 1, 1500 do
  people[i] = {id = i, name = "person " .. i, score = i / 8, tags = {"a", "b\n", i % 7}, active = i % 3 == 0}
end
return function()
  local back = json.decode(json.encode(people))
  return #back .. " " .. back[1000].name
end
