#pragma once

#include <algorithm>
#include <array>
#include <string_view>

// The drivers' plugin and the code generator agree on which functions of libm compiled code must take from the host.
namespace hotforge::cpu::detail {

/// In a snapshot, metadata of this kind on an intrinsic names the function that the host calls for it.
inline constexpr std::string_view kLibraryFunctionMetadata = "hotforge.library";

/// Says whether the last bit of a function's result depends on who computes it: one libm or another, or a compiler that
/// folds or rewrites the call.
constexpr bool IsInexactMathName(std::string_view name) {
  constexpr std::array<std::string_view, 28> kNames{"sin",  "cos",   "tan",   "asin",  "acos",  "atan",   "atan2",
                                                    "sinh", "cosh",  "tanh",  "asinh", "acosh", "atanh",  "exp",
                                                    "exp2", "exp10", "expm1", "log",   "log2",  "log10",  "log1p",
                                                    "pow",  "cbrt",  "erf",   "erfc",  "hypot", "lgamma", "tgamma"};
  const bool has_suffix = name.ends_with('f') || name.ends_with('l');
  return std::ranges::any_of(kNames, [&](std::string_view listed) {
    return listed == name || (has_suffix && listed == name.substr(0, name.size() - 1));
  });
}

}  // namespace hotforge::cpu::detail
