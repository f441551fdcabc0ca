#include "helpers.hpp"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <dlfcn.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <hotforge/detail/base/made_once.hpp>
#include <map>
#include <string>

namespace hotforge::cpu::detail {
namespace {

using Helpers = std::map<std::string, const void*, std::less<>>;

// Each of these also has a form for `float`, which ends in f, and one for `long double`, which ends in l.
constexpr const char* kMathNames =
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 fabs fdim floor "
    "fma fmax fmaximum_num fmin fminimum_num fmod frexp hypot ldexp llrint llround log log10 log1p log2 lrint lround "
    "modf nearbyint pow rint round roundeven sin sincos sinh sqrt tan tanh trunc";
constexpr const char* kOtherNames =
    "bcmp calloc free malloc memchr memcmp memcpy memmove mempcpy memset stpcpy strchr strcmp strcpy strlen strncmp "
    "strncpy fputc fputs fwrite putchar puts __stack_chk_fail _Unwind_Resume __divti3 __modti3 __udivti3 __umodti3 "
    "__powisf2 __powidf2 __powixf2 __floattisf __floattidf __floatuntisf __floatuntidf __fixsfti __fixdfti "
    "__fixunssfti __fixunsdfti __extendhfsf2 __truncsfhf2 __truncdfhf2";
#ifdef __aarch64__
// Code for Arm needs these for `long double`, and for a protected stack.
constexpr const char* kArmNames =
    "__addtf3 __subtf3 __multf3 __divtf3 __eqtf2 __netf2 __getf2 __gttf2 __letf2 __lttf2 __unordtf2 __powitf2 "
    "__extendsftf2 __extenddftf2 __trunctfsf2 __trunctfdf2 __floatsitf __floatditf __floatunsitf __floatunditf "
    "__fixtfsi __fixtfdi __fixunstfsi __fixunstfdi __stack_chk_guard";
#endif

Helpers LookUpCommonHelpers() {
  Helpers helpers;
  const auto add = [&helpers](const std::string& name) { helpers.emplace(name, dlsym(RTLD_DEFAULT, name.c_str())); };
  for (const absl::string_view name : absl::StrSplit(kMathNames, ' ')) {
    for (const char* suffix : {"", "f", "l"}) add(absl::StrCat(name, suffix));
  }
  for (const absl::string_view name : absl::StrSplit(kOtherNames, ' ')) add(std::string(name));
#ifdef __aarch64__
  for (const absl::string_view name : absl::StrSplit(kArmNames, ' ')) add(std::string(name));
#endif
  return helpers;
}

const Helpers& CommonHelpers() {
  static hotforge::detail::MadeOnce<Helpers> helpers;
  return helpers.Get(LookUpCommonHelpers);
}

// libgcc lacks the bfloat conversions before version 13. A bfloat travels in the low bits of a floating-point register,
// so it is declared as a `float` here.

float FloatToBfloat(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  constexpr std::uint32_t kQuiet = 0x40;
  return std::bit_cast<float>(std::isnan(value) ? bits >> 16 | kQuiet : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

/// Rounding twice could go wrong at a tie. So an inexact `float` is first made the neighbour whose last bit is set.
template <class Wide>
float WideToBfloat(Wide value) {
  const auto nearest = static_cast<float>(value);
  auto bits = std::bit_cast<std::uint32_t>(nearest);
  if (!std::isnan(nearest) && static_cast<Wide>(nearest) != value) {
    const bool overshoots = value > 0 ? static_cast<Wide>(nearest) > value : static_cast<Wide>(nearest) < value;
    bits = (bits - (overshoots ? 1 : 0)) | 1;
  }
  return FloatToBfloat(std::bit_cast<float>(bits));
}

float BfloatToFloat(float value) { return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) << 16); }

// Only LLVM's own run-time library has the rest.

template <class Integer>
Integer MultiplyWithOverflow(Integer a, Integer b, int* overflowed) {
  Integer product = 0;
  *overflowed = __builtin_mul_overflow(a, b, &product) ? 1 : 0;
  return product;
}

/// Each element is read and written whole, which `memmove` does not promise.
template <class Element>
void MoveElements(volatile Element* to, const volatile Element* from, std::size_t bytes) {
  const std::size_t count = bytes / sizeof(Element);
  for (std::size_t step = 0; step < count; ++step) {
    const std::size_t i = to < from ? step : count - 1 - step;
    to[i] = from[i];
  }
}

template <class Element>
void SetElements(volatile Element* to, std::uint8_t byte, std::size_t bytes) {
  Element value;
  __builtin_memset(&value, byte, sizeof value);
  for (std::size_t i = 0; i < bytes / sizeof(Element); ++i) to[i] = value;
}

template <class... Elements>
void AddElementHelpers(Helpers& helpers) {
  const auto add = [&helpers](const char* verb, std::size_t size, auto* function) {
    helpers[absl::StrCat("__llvm_", verb, "_element_unordered_atomic_", size)] = reinterpret_cast<void*>(function);
  };
  (add("memcpy", sizeof(Elements), MoveElements<Elements>), ...);
  (add("memmove", sizeof(Elements), MoveElements<Elements>), ...);
  (add("memset", sizeof(Elements), SetElements<Elements>), ...);
}

Helpers ListOwnHelpers() {
  __extension__ using Int128 = __int128;
  using Vector128 [[gnu::vector_size(16)]] = std::uint64_t;
#ifdef __x86_64__
  using Quad = __float128;
#else
  using Quad = long double;
#endif
  Helpers helpers{{"__truncsfbf2", reinterpret_cast<void*>(FloatToBfloat)},
                  {"__truncdfbf2", reinterpret_cast<void*>(WideToBfloat<double>)},
                  {"__truncxfbf2", reinterpret_cast<void*>(WideToBfloat<long double>)},
                  {"__trunctfbf2", reinterpret_cast<void*>(WideToBfloat<Quad>)},
                  {"__extendbfsf2", reinterpret_cast<void*>(BfloatToFloat)},
                  {"__mulosi4", reinterpret_cast<void*>(MultiplyWithOverflow<std::int32_t>)},
                  {"__mulodi4", reinterpret_cast<void*>(MultiplyWithOverflow<std::int64_t>)},
                  {"__muloti4", reinterpret_cast<void*>(MultiplyWithOverflow<Int128>)}};
  AddElementHelpers<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, Vector128>(helpers);
  return helpers;
}

const void* Find(const Helpers& helpers, std::string_view name) {
  const auto found = helpers.find(name);
  return found != helpers.end() ? found->second : nullptr;
}

}  // namespace

void FindCommonHelpers() { CommonHelpers(); }

const void* CommonHelper(std::string_view name) { return Find(CommonHelpers(), name); }

const void* RareHelper(std::string_view name) {
  static hotforge::detail::MadeOnce<Helpers> own;
  if (const void* address = Find(own.Get(ListOwnHelpers), name)) return address;
  // The large atomic operations take locks, so they must be libatomic's own, which the host would use too. The other
  // two libraries may be in the process without being global. The handles stay open.
  const bool atomic = name.starts_with("__atomic_");
  for (const char* library : {"libatomic.so.1", "libgcc_s.so.1", "libm.so.6"}) {
    void* handle = dlopen(library, RTLD_LAZY | (atomic ? 0 : RTLD_NOLOAD));
    if (const void* address = handle != nullptr ? dlsym(handle, std::string(name).c_str()) : nullptr) return address;
  }
  return nullptr;
}

}  // namespace hotforge::cpu::detail
