-- Usage: rounds.lua SCRIPT COUNT   Runs the function that the script returns, and prints its result and its best time.
local round = dofile(arg[1])
local best, result = math.huge
for _ = 1, tonumber(arg[2]) do
  local start = os.clock()
  result = round()
  best = math.min(best, os.clock() - start)
end
print(result)
print(best)
