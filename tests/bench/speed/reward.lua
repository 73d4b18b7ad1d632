-- One click. KEYS: the experiment's hash. ARGV: the decision's id, in twelve digits.
-- Taking the decision's key away refuses a repeat, and costs less than marking it.
local arm = redis.call('GETDEL', 'd' .. ARGV[1])
if not arm then return 'REFUSED' end
redis.call('HINCRBY', KEYS[1], 'c' .. arm, '1')
return 'APPLIED'
