// Checks results that are known in advance, then prints some that depend on rounding.
function expect(actual, wanted) {
  if (actual !== wanted) throw new Error(actual + " should be " + wanted);
}

var composite = {}, primes = 0, n;
for (n = 2; n <= 100000; n++) {
  if (composite[n]) continue;
  primes++;
  for (var multiple = n * n; multiple <= 100000; multiple += n) composite[multiple] = true;
}
expect(primes, 9592);

function fibonacci(k) { return k < 2 ? k : fibonacci(k - 1) + fibonacci(k - 2); }
expect(fibonacci(24), 46368);

var shuffled = [];
for (n = 1; n < 1009; n++) shuffled.push(n * 503 % 1009);
shuffled.sort(function (a, b) { return a - b; }).forEach(function (value, place) { expect(value, place + 1); });

expect("one two".replace(/(\w+) (\w+)/, "$2 $1"), "two one");
expect(JSON.stringify(JSON.parse('{"a": [1, 2.5, null]}')), '{"a":[1,2.5,null]}');
expect(new Date(Date.UTC(2000, 1, 29)).toISOString(), "2000-02-29T00:00:00.000Z");

var chaos = 0.3, sum = 0;
for (n = 1; n <= 100000; n++) {
  chaos = 3.9 * chaos * (1 - chaos);
  sum += Math.pow(Math.sin(chaos), 2) + n % 0.7;
}
print(chaos, sum);
