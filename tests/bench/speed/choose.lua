-- One epsilon-greedy decision. KEYS: the experiment's hash. ARGV: epsilon, the window in seconds.
-- The hash holds each arm's selections and then its clicks, so one HVALS reads them all.
local epsilon = tonumber(ARGV[1])
local sums = redis.call('HVALS', KEYS[1])
local arms = #sums / 2
local leader, best = 1, -1
for arm = 1, arms do
  local mean = sums[2 * arm] / sums[2 * arm - 1]
  if mean > best then leader, best = arm, mean end
end

local arm = leader
if math.random() < epsilon then arm = math.random(arms) end
local probability = epsilon / arms + (arm == leader and 1 - epsilon or 0)

redis.call('HINCRBY', KEYS[1], 's' .. arm, 1)
local id = redis.call('INCR', 'n')
redis.call('SET', 'd' .. id, arm, 'EX', ARGV[2])
return {arm, id, tostring(probability)}
