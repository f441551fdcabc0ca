#include "standard_headers.hpp"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

namespace hotforge::cuda::detail {
namespace {

/// These are in libcu++ under the same names.
constexpr std::array kInLibcudacxx{
    "array",       "atomic",  "bit",    "bitset",  "chrono",  "complex",  "concepts", "functional", "initializer_list",
    "iterator",    "limits",  "memory", "numbers", "numeric", "optional", "ratio",    "span",       "tuple",
    "type_traits", "utility", "variant"};

/// One of C's headers, such as `<math.h>` and `<cmath>` for "math". It is a plain value.
struct CHeader {
  std::string_view stem;
  const char* text;
  // NVRTC or the text declares these at the top level, and `std` gets them too. They are not libcu++'s own functions,
  // which would be ambiguous under `using namespace std`.
  const char* names = "";
};

constexpr std::array kCHeaders{
    CHeader{"assert", ""},
    CHeader{"float", R"(#ifndef FLT_MAX
#define FLT_RADIX 2
#define FLT_MANT_DIG 24
#define FLT_DIG 6
#define FLT_MIN_EXP (-125)
#define FLT_MAX_EXP 128
#define FLT_EPSILON 1.1920928955078125e-7F
#define FLT_MIN 1.1754943508222875e-38F
#define FLT_TRUE_MIN 1.4012984643248171e-45F
#define FLT_MAX 3.4028234663852886e+38F
#define DBL_MANT_DIG 53
#define DBL_DIG 15
#define DBL_MIN_EXP (-1021)
#define DBL_MAX_EXP 1024
#define DBL_EPSILON 2.220446049250313e-16
#define DBL_MIN 2.2250738585072014e-308
#define DBL_TRUE_MIN 4.9406564584124654e-324
#define DBL_MAX 1.7976931348623157e+308
#endif
)"},
    CHeader{"limits", "#include <cuda/std/climits>\n"},
    CHeader{"stdbool", ""},
    CHeader{"stddef",
            "#include <cuda/std/cstddef>\nnamespace std { using ::cuda::std::byte; using ::cuda::std::nullptr_t; }\n",
            "size_t ptrdiff_t"},
    CHeader{"stdint", "#include <cuda/std/cstdint>\n",
            "size_t ptrdiff_t intptr_t uintptr_t intmax_t uintmax_t int8_t int16_t int32_t int64_t "
            "uint8_t uint16_t uint32_t uint64_t "
            "int_fast8_t int_fast16_t int_fast32_t int_fast64_t uint_fast8_t uint_fast16_t uint_fast32_t uint_fast64_t "
            "int_least8_t int_least16_t int_least32_t int_least64_t uint_least8_t uint_least16_t uint_least32_t "
            "uint_least64_t"},
    CHeader{"stdio", "", "size_t printf"},
    CHeader{"stdlib", "", "size_t malloc free abs labs llabs"},
    CHeader{"string", "", "size_t memcpy memset"},
    CHeader{"math", R"(#ifndef INFINITY
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#endif
#ifndef NAN
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#endif
#ifndef HUGE_VAL
#define HUGE_VAL __builtin_bit_cast(double, 0x7ff0000000000000)
#endif
#ifndef HUGE_VALF
#define HUGE_VALF INFINITY
#endif
#ifndef M_PI
#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.434294481903251827651
#define M_LN2 0.693147180559945309417
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.785398163397448309616
#define M_1_PI 0.318309886183790671538
#define M_2_PI 0.636619772367581343076
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.707106781186547524401
#endif
)",
            "abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs fdim "
            "floor fma fmax fmin fmod frexp hypot ilogb isfinite isinf isnan ldexp lgamma llrint llround log log10 "
            "log1p log2 logb lrint lround modf nan nearbyint nextafter pow remainder remquo rint round scalbn signbit "
            "sin sinh sqrt tan tanh tgamma trunc acosf asinf atan2f atanf ceilf copysignf cosf erff exp2f expf fabsf "
            "floorf fmaf fmaxf fminf fmodf log10f log2f logf powf roundf sinf sqrtf tanf tanhf truncf"},
};

/// libcu++ has no public form of `<algorithm>`, and only some of its versions have all of these.
constexpr const char* kAlgorithm = R"(#include <utility>
namespace std {
template <class T> constexpr __device__ const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> constexpr __device__ const T& max(const T& a, const T& b) { return a < b ? b : a; }
template <class T> constexpr __device__ const T& clamp(const T& x, const T& low, const T& high) {
  return x < low ? low : high < x ? high : x;
}
}
)";

/// `thrust/complex.h` includes it for templates that only the host can use. NVRTC refuses even to declare a host
/// function, so they become the device's, with the help of `kFlagForStreams`.
constexpr const char* kStreams = R"(#undef __host__
#define __host__
namespace std {
template <class HfChar, class HfTraits> class basic_istream;
template <class HfChar, class HfTraits> class basic_ostream;
}
)";
constexpr const char* kFlagForStreams = "--device-as-default-execution-space";

/// The functions that `<cmath>` puts in `std` would hide libcu++'s. These are less specialized than those, so that a
/// call which finds both is not ambiguous.
std::string FunctionsOfComplex() {
  std::string text = R"(#include <cmath>
namespace hotforge_detail {
template <class... HfAll> struct HfIfComplex {};
template <class HfFirst, class... HfRest> struct HfIfComplex<HfFirst, HfRest...> : HfIfComplex<HfRest...> {};
template <class HfReal, class... HfRest> struct HfIfComplex<::cuda::std::complex<HfReal>, HfRest...> { using HfType = int; };
}
)";
  for (const char* name : {"abs", "acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh", "exp", "log",
                           "log10", "pow", "sin", "sinh", "sqrt", "tan", "tanh"}) {
    absl::StrAppend(
        &text,
        "namespace std { template <class... HfAll, typename hotforge_detail::HfIfComplex<HfAll...>::HfType = 0> ",
        "__device__ auto ", name, "(const HfAll&... hf_all) { return ::cuda::std::", name, "(hf_all...); } }\n");
  }
  return text;
}

}  // namespace

std::optional<StandIn> StandardHeader(std::string_view name) {
  const std::string once = "#pragma once\n";
  if (name == "algorithm") return StandIn{once + kAlgorithm};
  if (name == "sstream") return StandIn{once + kStreams, kFlagForStreams};
  if (std::ranges::find(kInLibcudacxx, name) != kInLibcudacxx.end()) {
    return StandIn{
        absl::StrCat(once, "#include <cuda/std/", std::string(name),
                     ">\nnamespace cuda { namespace std {} }\nnamespace std { using namespace ::cuda::std; }\n",
                     name == "complex" ? FunctionsOfComplex() : "")};
  }
  for (const auto& [stem, text, names] : kCHeaders) {
    if (name == std::string(stem) + ".h") return StandIn{once + text};
    if (name != std::string("c").append(stem)) continue;
    std::string whole = absl::StrCat(once, text, "namespace std {\n");
    for (const absl::string_view word : absl::StrSplit(names, ' ', absl::SkipEmpty()))
      absl::StrAppend(&whole, "using ::", word, ";\n");
    return StandIn{whole + "}\n"};
  }
  return std::nullopt;
}

}  // namespace hotforge::cuda::detail
