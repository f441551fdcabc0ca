#include "files.hpp"

namespace bench::files {

float Weigh(const float* x, std::span<const float> taps) {
  float sum = 0;
  for (std::size_t j = 0; j < taps.size(); ++j) sum += taps[j] * x[j];
  return sum;
}

std::uint32_t Wrap(std::uint32_t x, std::uint32_t by) { return x % by; }

bool Holds(const Predicate& predicate, std::uint32_t cell) {
  switch (predicate.comparison) {
    case Comparison::kLess: return cell < predicate.value;
    case Comparison::kGreater: return cell > predicate.value;
    case Comparison::kEqual: return cell == predicate.value;
    case Comparison::kNotEqual: return cell != predicate.value;
  }
  return false;
}

}  // namespace bench::files
