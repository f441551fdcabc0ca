#pragma once

#include <array>
#include <cstddef>
#include <hotforge/cpu/source.hpp>
#include <hotforge/params.hpp>
#include <string>
#include <vector>

// Loops as people write them, with nothing to help a compiler. Each reads `a` and `b`, writes `c`, and has a size `n`.
namespace ordinary_loops {

using Type = void(const float* a, const float* b, float* c, hotforge::Const<int> n);

/// Loops that take `n` as a length of a window or a row run over this many windows or rows.
inline constexpr int kRows = 256;

struct Loop {
  std::string name;
  void (*generic)(const float*, const float*, float*, int);
  hotforge::cpu::Source source;
  std::array<int, 4> sizes;  // They are small, odd, a power of two, and large.
  int dimensions;            // No array has more floats than `n` to this power, or than `kRows` times `n` if it is 0.

  [[nodiscard]] std::size_t Floats(int n) const {
    const auto side = static_cast<std::size_t>(n);
    return kRows + (dimensions == 0 ? kRows * side : dimensions == 1 ? side : side * side);
  }
};

std::vector<Loop> All();

/// Returns the first of those, with `__restrict` on its pointers.
Loop RestrictedProduct();

}  // namespace ordinary_loops
