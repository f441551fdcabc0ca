#include "restricted.hpp"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

namespace hotforge::cuda::detail {

std::string MacrosForProbe(const char* reference) {
  return absl::StrFormat("#undef __restrict__\n#define __restrict__ %1$s\n#undef __restrict\n#define __restrict %1$s\n",
                         reference);
}

// Each message is in two pieces, so that it is not found where NVRTC only quotes its line.
std::string WriteProbe(const Lowered& unit) {
  std::string text = R"(

template <int HfIndex, class HfFirst, class... HfRest> struct HfRestricted : HfRestricted<HfIndex - 1, HfRest...> {};
template <class HfFirst, class... HfRest> struct HfRestricted<0, HfFirst, HfRest...> { enum { hf_is = 0 }; };
template <class HfFirst, class... HfRest> struct HfRestricted<0, HfFirst*&, HfRest...> { enum { hf_is = 1 }; };
template <class HfFirst, class... HfRest> struct HfRestricted<0, HfFirst* const&, HfRest...> { enum { hf_is = 1 }; };
template <int HfIndex, class... HfAll> __device__ HfRestricted<HfIndex, HfAll...> HfProbe(void (*)(HfAll...));
)";
  for (std::size_t i = 0; i < unit.parameter_count; ++i) {
    for (const int is : {0, 1}) {
      absl::StrAppendFormat(&text,
                            "static_assert(decltype(HfProbe<%1$d>(%2$s))::hf_is != %3$d, \"hf_\" \"%1$d is %3$d\");\n",
                            i, unit.source.kernel, is);
    }
  }
  return text;
}

std::optional<std::set<std::size_t>> RestrictedIn(std::string_view errors, std::size_t parameter_count) {
  const auto says = [errors](const std::string& words) { return errors.find(words) != std::string_view::npos; };
  // A specialization whose qualifiers are not its template's has been ignored, so the answer is of the wrong function.
  if (says("matches the specified type")) return std::nullopt;
  std::set<std::size_t> restricted;
  for (std::size_t i = 0; i < parameter_count; ++i) {
    const bool is_restricted = says(absl::StrCat("hf_", i, " is 1"));
    if (is_restricted == says(absl::StrCat("hf_", i, " is 0"))) return std::nullopt;
    if (is_restricted) restricted.insert(i);
  }
  return restricted;
}

}  // namespace hotforge::cuda::detail
