-- Trains compiled code on tame arguments, and then breaks each of its guesses, again and again.
local function poly(a, b, n)
  local s = a
  for i = 1, n do s = s + b * i; if s > 1e9 then s = a end end
  return s
end
local function get(t, k) return t[k] end
local function deep(n) if n == 0 then return 0 end return 1 + deep(n - 1) end
local function tame()
  local sum = 0
  for _ = 1, 20000 do sum = sum + poly(1, 2, 100) + get({5}, 1) + deep(20) end
  return sum
end

local function wild()
  local odd = {__add = function(x) return x end, __lt = function() return false end}
  local out = {poly(1.5, 2, 10), poly("3", 2, 10), type(poly(setmetatable({}, odd), 2, 10)), deep(150000)}
  out[#out + 1] = select(2, pcall(poly, 1, nil, 3)):match(":%d+:.*")
  local yielding = setmetatable({}, {__index = function(_, k) return coroutine.yield(k) end})
  local resume = coroutine.wrap(function() return get(yielding, 7) end)
  out[#out + 1] = resume() + resume(8)
  for _, mask in ipairs {"l", "cr", ""} do
    local events = 0
    debug.sethook(function() events = events + 1 end, mask, mask == "" and 7 or 0)
    poly(1, 2, 500)
    debug.sethook()
    out[#out + 1] = events
  end
  -- Each of these functions is freed, and the next may take its address.
  for step = 1, 20 do
    out[#out + 1] = load("local s = 0; for i = 1, 50000 do s = s + i % " .. step .. " end; return s")()
    collectgarbage()
  end
  return table.concat(out, " ")
end

return function()
  local out = {}
  for round = 1, 60 do out[round] = round <= 40 and tame() or wild() end
  return table.concat(out, " ")
end
