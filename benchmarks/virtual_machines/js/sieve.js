var marks = [];
function sieve(n) {
  var count = 0, flags = marks, i;
  for (i = 0; i <= n; ++i) flags[i] = true;
  for (i = 2; i <= n; ++i) {
    if (!flags[i]) continue;
    ++count;
    for (var j = i + i; j <= n; j += i) flags[j] = false;
  }
  return count;
}
function round() {
  var count = 0;
  for (var i = 0; i < 25; ++i) count += sieve(20000);
  return count;
}
