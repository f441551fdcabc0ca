#pragma once

#include <string_view>

namespace hotforge::cuda::detail {

/// Says what a text may have that only a further compile can show. It errs towards yes, and is a plain value.
struct Spellings {
  static Spellings In(std::string_view text);
  void Add(const Spellings& other);

  bool attribute = false;  // It gives a kernel an attribute without CUDA's macro, as in `__attribute__((maxnreg(32)))`.
  bool static_local = false;  // It has a static local variable that is not constant.
  bool restricted = false;    // It has `__restrict__`.
  bool constants = false;     // It may use `hotforge::argN`.
};

}  // namespace hotforge::cuda::detail
