-- One epsilon-greedy decision. KEYS: the experiment's hash. ARGV: epsilon, the window in seconds.
-- The hash holds the number of arms, each one's selections (s1...) and clicks (c1...), and the
-- leader. Like banditd's plan, that is worked out afresh only now and then.
local id = redis.call('INCR', 'n')
local plan = redis.call('HMGET', KEYS[1], 'arms', 'leader')
local arms, leader = tonumber(plan[1]), plan[2]
if id % 200 == 1 then
  local best = -1
  for arm = 1, arms do
    local sums = redis.call('HMGET', KEYS[1], 's' .. arm, 'c' .. arm)
    if sums[2] / sums[1] > best then leader, best = tostring(arm), sums[2] / sums[1] end
  end
  redis.call('HSET', KEYS[1], 'leader', leader)
end

local epsilon = tonumber(ARGV[1])
local arm = leader
if math.random() < epsilon then arm = tostring(math.random(arms)) end
local probability = epsilon / arms + (arm == leader and 1 - epsilon or 0)

redis.call('HINCRBY', KEYS[1], 's' .. arm, '1')
redis.call('SET', string.format('d%012d', id), arm, 'EX', ARGV[2])
-- Replies hold only whole numbers, so the probability is in billionths.
return {arm, id, probability * 1e9}
