-- Checks results that are known in advance, then prints some that depend on rounding.
local composite, primes = {}, 0
for n = 2, 1000000 do
  if not composite[n] then
    primes = primes + 1
    for multiple = n * n, 1000000, n do composite[multiple] = true end
  end
end
assert(primes == 78498)

local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end
assert(fibonacci(27) == 196418)

local shuffled = {}
for n = 1, 10006 do shuffled[n] = n * 5003 % 10007 end
table.sort(shuffled)
for n, value in ipairs(shuffled) do assert(n == value) end

assert(("one two"):gsub("(%a+) (%a+)", "%2 %1") == "two one")
assert(string.unpack(">I2", "\1\2") == 258)
assert(select(2, pcall(error, "thrown", 0)) == "thrown")
local squares = coroutine.wrap(function() for n = 1, 3 do coroutine.yield(n * n) end end)
assert(squares() + squares() + squares() == 14)

local chaos, sum = 0.3, 0
for n = 1, 200000 do
  chaos = 3.9 * chaos * (1 - chaos)
  sum = sum + math.sin(chaos) ^ 2 + n % 0.7
end
print(string.format("%a %a", chaos, sum))
