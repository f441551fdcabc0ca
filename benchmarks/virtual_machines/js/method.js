function Total() { this.sum = 0; }
Total.prototype.add = function (x) { this.sum += x; };
function round() {
  var a = new Total(), b = new Total();
  for (var i = 0; i < 150000; ++i) {
    a.add(i % 7);
    b.add(a.sum % 13);
  }
  return a.sum + b.sum;
}
