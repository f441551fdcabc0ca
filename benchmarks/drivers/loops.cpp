#include "files.hpp"
#include "libraries.hpp"

namespace bench::files {

void Convolve(const float* __restrict x, float* __restrict y, std::size_t n, std::span<const float> taps) {
  for (std::size_t i = 0; i < n; ++i) y[i] = Weigh(x + i, taps);
}

void Modulo(const std::uint32_t* __restrict x, std::uint32_t* __restrict y, std::size_t n, std::uint32_t by) {
  for (std::size_t i = 0; i < n; ++i) y[i] = Wrap(x[i], by);
}

std::size_t Filter(const std::uint32_t* columns, std::size_t rows, std::span<const Predicate> predicates) {
  std::size_t count = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    bool keep = true;
    for (const Predicate& predicate : predicates) keep &= Holds(predicate, columns[predicate.column * rows + row]);
    count += keep ? 1 : 0;
  }
  return count;
}

std::uint64_t HashKeys(const std::uint32_t* keys, std::size_t count, std::size_t key_bytes, std::uint64_t seed) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < count; ++i) sum += libraries::Hash(keys + i, key_bytes, seed);
  return sum;
}

}  // namespace bench::files
