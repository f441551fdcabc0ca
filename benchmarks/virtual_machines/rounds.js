// Runs after a script that defines round(), and one that defines count. It prints the result and the best time.
var best = Infinity, result;
for (var i = 0; i < count; ++i) {
  var start = performance.now();
  result = round();
  best = Math.min(best, performance.now() - start);
}
print(result);
print(best / 1000);
