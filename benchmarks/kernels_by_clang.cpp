#include "kernels.hpp"

namespace bench::known {

[[gnu::flatten]] void Convolve(const float* x, float* y, std::size_t n) { bench::Convolve(x, y, n, kTaps); }
[[gnu::flatten]] void Product(const float* a, const float* b, float* c) {
  bench::Product({a, kBatchExtents}, {b, kBatchExtents}, c);
}
[[gnu::flatten]] void Modulo(const std::uint32_t* x, std::uint32_t* y, std::size_t n) {
  bench::Modulo(x, y, n, kModulus);
}
[[gnu::flatten]] std::size_t Filter(const std::uint32_t* columns, std::size_t rows) {
  return bench::Filter(columns, rows, kPredicates);
}

}  // namespace bench::known

namespace bench::generic {

decltype(&bench::Convolve) const kConvolve = bench::Convolve;
decltype(&bench::Product) const kProduct = bench::Product;
decltype(&bench::Modulo) const kModulo = bench::Modulo;
decltype(&bench::Filter) const kFilter = bench::Filter;

}  // namespace bench::generic
