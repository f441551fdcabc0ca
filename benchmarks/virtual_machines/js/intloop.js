function round() {
  var sum = 0;
  for (var i = 0; i < 1500000; ++i) sum = (sum + (i & 1023) * 3) & 0xFFFFF;
  return sum;
}
