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

/// One function of libm whose arguments and result are all `double`, or all `float` if its name ends in an extra f.
struct MathFunction {
  std::string_view name;
  unsigned arguments;
  bool is_float;
};

/// A call through a constant pointer to one of these becomes a direct call.
inline constexpr auto kMathFunctions = std::to_array<MathFunction>({
#define HOTFORGE_BOTH(name, arguments) \
  {#name, arguments, false}, { #name "f", arguments, true }
    HOTFORGE_BOTH(acos, 1),  HOTFORGE_BOTH(asin, 1),  HOTFORGE_BOTH(atan, 1),     HOTFORGE_BOTH(atan2, 2),
    HOTFORGE_BOTH(cbrt, 1),  HOTFORGE_BOTH(ceil, 1),  HOTFORGE_BOTH(copysign, 2), HOTFORGE_BOTH(cos, 1),
    HOTFORGE_BOTH(cosh, 1),  HOTFORGE_BOTH(exp, 1),   HOTFORGE_BOTH(exp2, 1),     HOTFORGE_BOTH(fabs, 1),
    HOTFORGE_BOTH(floor, 1), HOTFORGE_BOTH(fmod, 2),  HOTFORGE_BOTH(hypot, 2),    HOTFORGE_BOTH(log, 1),
    HOTFORGE_BOTH(log10, 1), HOTFORGE_BOTH(log2, 1),  HOTFORGE_BOTH(pow, 2),      HOTFORGE_BOTH(round, 1),
    HOTFORGE_BOTH(sin, 1),   HOTFORGE_BOTH(sinh, 1),  HOTFORGE_BOTH(sqrt, 1),     HOTFORGE_BOTH(tan, 1),
    HOTFORGE_BOTH(tanh, 1),  HOTFORGE_BOTH(trunc, 1),
#undef HOTFORGE_BOTH
});

}  // namespace hotforge::cpu::detail
