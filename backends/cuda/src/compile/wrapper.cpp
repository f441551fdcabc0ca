#include "wrapper.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <vector>

namespace hotforge::cuda::detail {
namespace {

constexpr std::int64_t kMostThreads = 1024;
constexpr std::array kAttributes{"__launch_bounds__", "__cluster_dims__", "__maxnreg__", "__block_size__"};

/// Returns zero unless the block is known, and is one that a GPU could run. Any other is refused at its launch.
std::int64_t ThreadsIn(const std::optional<Dim3>& block) {
  if (!block || std::min({block->x, block->y, block->z}) < 1 || std::max({block->x, block->y, block->z}) > kMostThreads)
    return 0;
  const std::int64_t threads = block->x * block->y * block->z;
  return threads <= kMostThreads ? threads : 0;
}

/// Takes one of the lines between a wrapper's parameters and its body, such as `.maxntid 64, 1, 1`.
bool AddDirective(absl::string_view line, KernelAttributes& attributes) {
  const std::vector<std::string> words = absl::StrSplit(line, absl::ByAnyChar(" \t,"), absl::SkipEmpty());
  std::array<std::int64_t, 3> numbers{1, 1, 1};
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (i > numbers.size() || !absl::SimpleAtoi(words[i], &numbers.at(i - 1))) return false;
  }
  if (words[0] == ".maxntid") {
    attributes.max_threads = numbers[0] * numbers[1] * numbers[2];
  } else if (words[0] == ".minnctapersm") {
    attributes.min_blocks = numbers[0];
  } else if (words[0] == ".maxclusterrank") {
    attributes.max_cluster_blocks = numbers[0];
  } else if (words[0] == ".maxnreg") {
    attributes.max_registers = numbers[0];
  } else if (words[0] == ".reqnctapercluster") {
    attributes.cluster = numbers;
  } else if (words[0] == ".explicitcluster") {
    attributes.needs_cluster = true;
  } else {
    return false;
  }
  return true;
}

/// The macros of these names must be undefined first. A block that the kernel's own bounds forbid stays forbidden.
std::string Spelled(KernelAttributes attributes, std::int64_t threads) {
  std::string text = "__attribute__((__global__))";
  const auto add = [&text](const auto&... parts) { absl::StrAppend(&text, " __attribute__((", parts..., "))"); };
  if (threads != 0 && (attributes.max_threads == 0 || threads < attributes.max_threads))
    attributes.max_threads = threads;
  if (attributes.max_registers != 0) {
    add("__maxnreg__(", attributes.max_registers, ")");  // It may not be combined with launch bounds.
  } else if (attributes.max_threads != 0 || attributes.min_blocks != 0 || attributes.max_cluster_blocks != 0) {
    std::vector bounds{attributes.max_threads, attributes.min_blocks, attributes.max_cluster_blocks};
    while (bounds.back() == 0) bounds.pop_back();
    add("__launch_bounds__(", absl::StrJoin(bounds, ", "), ")");
  }
  if (attributes.cluster || attributes.needs_cluster)
    add("__cluster_dims__(", attributes.cluster ? absl::StrJoin(*attributes.cluster, ", ") : "", ")");
  return text;
}

}  // namespace

absl::StatusOr<KernelAttributes> AttributesIn(std::string_view ptx, const std::string& symbol) {
  const std::size_t start = ptx.rfind(absl::StrCat(".entry ", symbol, "("));
  const std::size_t directives = ptx.find(')', start);
  const std::size_t body = ptx.find("\n{", directives);
  if (body == std::string_view::npos) return absl::InvalidArgumentError("NVRTC gave no PTX for the kernel");
  // A wrapper would pass a copy, whose address some instructions cannot take.
  if (ptx.substr(body, ptx.find("\n}", body) - body).find("cvta.param") != std::string_view::npos)
    return absl::InvalidArgumentError("it takes the address of a __grid_constant__ parameter");
  KernelAttributes attributes;
  const std::string lines(ptx.substr(directives + 1, body - directives));
  for (const absl::string_view line : absl::StrSplit(lines, '\n', absl::SkipWhitespace())) {
    if (!AddDirective(line, attributes))
      return absl::InvalidArgumentError(absl::StrCat("its PTX has a directive that Hotforge cannot pass on: ", line));
  }
  return attributes;
}

bool HasOneKernel(std::string_view ptx) { return ptx.find(".entry ") == ptx.rfind(".entry "); }

// A flag may define any ordinary name as a macro, so the names here are unusual. It is C++11, for the same reason.
// CUDA's pairs of 16-bit numbers have copy constructors, but those only copy the bytes.
const char* Prelude() {
  return R"(namespace hotforge {
template <class T, int Rank> struct View { T* data; long long extents[Rank]; };
#if !defined(strides) && !defined(StridedView)
template <class T, int Rank> struct StridedView {
  T* data; long long extents[Rank]; long long strides[Rank];
  template <class... HfIndex> __device__ T& operator()(HfIndex... hf_index) const {
    const long long hf_indices[Rank] = {static_cast<long long>(hf_index)...};
    static_assert(sizeof...(HfIndex) == Rank, "a StridedView takes one index for each dimension");
    long long hf_offset = 0;
    for (int hf_axis = 0; hf_axis < Rank; ++hf_axis) hf_offset += hf_indices[hf_axis] * strides[hf_axis];
    return data[hf_offset];
  }
};
#endif
}
struct __half2;
struct __nv_bfloat162;
namespace hotforge_detail {
template <class HfType> struct HfIsPlain { static constexpr bool hf_value = __is_trivially_copyable(HfType); };
template <> struct HfIsPlain<__half2> { static constexpr bool hf_value = true; };
template <> struct HfIsPlain<__nv_bfloat162> { static constexpr bool hf_value = true; };
template <int HfIndex, class HfFirst, class... HfRest> struct HfNth : HfNth<HfIndex - 1, HfRest...> {};
template <class HfFirst, class... HfRest> struct HfNth<0, HfFirst, HfRest...> {
  static_assert(HfIsPlain<HfFirst>::hf_value, "a parameter is a reference, or is not trivially copyable");
  using HfType = HfFirst;
};
template <int HfIndex, class... HfAll>
__device__ typename HfNth<HfIndex, HfAll...>::HfType HfParameter(void (*)(HfAll...));
template <int HfCount, class... HfAll> __device__ void HfCheckCount(void (*)(HfAll...)) {
  static_assert(sizeof...(HfAll) == HfCount, "the kernel and the program differ in their number of parameters");
}
template <int HfWhole, int HfOffset, int HfSize, class HfType>
__device__ __forceinline__ void HfSet(HfType& hf_parameter, unsigned long long hf_bits) {
  if (sizeof(HfType) == HfWhole) memcpy((char*)&hf_parameter + HfOffset, &hf_bits, HfSize);
}
template <unsigned HfX, unsigned HfY, unsigned HfZ> __device__ __forceinline__ void HfAssumeBlock() {
  __builtin_assume(blockDim.x == HfX); __builtin_assume(blockDim.y == HfY); __builtin_assume(blockDim.z == HfZ);
  __builtin_assume(threadIdx.x < HfX); __builtin_assume(threadIdx.y < HfY); __builtin_assume(threadIdx.z < HfZ);
}
}
)";
}

std::string MacrosForWrapper(bool drops_attributes) {
  std::string text = "#undef __global__\n#define __global__ __device__\n";
  const auto redefine = [&](const char* name, const char* parameters) {
    // NVRTC silently ignores some of these on a device function, so they are made errors.
    absl::StrAppendFormat(&text, "#ifdef %1$s\n#undef %1$s\n#define %1$s%2$s %3$s\n#endif\n", name, parameters,
                          drops_attributes ? "" : "@");
  };
  for (const char* name : kAttributes) redefine(name, "(...)");
  redefine("__grid_constant__", "");
  return text;
}

bool NeedsWrapper(const Lowered& unit) { return !unit.known.empty() || ThreadsIn(unit.launch.block) != 0; }

// Profilers show this name.
std::string NameOfWrapper(const Lowered& unit) {
  std::string name = "hotforge_" + unit.source.kernel.substr(0, unit.source.kernel.find('<'));
  std::erase_if(name, [](char c) { return !absl::ascii_isalnum(static_cast<unsigned char>(c)) && c != '_'; });
  return name;
}

std::string WriteWrapper(const Lowered& unit, const KernelAttributes& attributes) {
  const std::string kernel = absl::StrCat("(", unit.source.kernel, ")");
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  for (std::size_t i = 0; i < unit.parameter_count; ++i) {
    arguments.push_back(absl::StrCat("hf_argument", i));
    parameters.push_back(absl::StrFormat("decltype(hotforge_detail::HfParameter<%d>%s) %s", i, kernel, arguments[i]));
  }
  const std::int64_t threads = ThreadsIn(unit.launch.block);
  std::string text = "\n\n#undef __global__\n";
  for (const char* name : kAttributes) absl::StrAppend(&text, "#undef ", name, "\n");
  absl::StrAppendFormat(&text, "#line 1 \"wrapper\"\nextern \"C\" %s void %s(%s) {\n", Spelled(attributes, threads),
                        NameOfWrapper(unit), absl::StrJoin(parameters, ", "));
  absl::StrAppendFormat(&text, "  hotforge_detail::HfCheckCount<%d>%s;\n", unit.parameter_count, kernel);
  if (const std::optional<Dim3>& block = unit.launch.block; block && threads != 0)
    absl::StrAppendFormat(&text, "  hotforge_detail::HfAssumeBlock<%d, %d, %d>();\n", block->x, block->y, block->z);
  for (const KnownBytes& known : unit.known) {
    absl::StrAppendFormat(&text, "  hotforge_detail::HfSet<%d, %d, %d>(%s, 0x%xULL);\n", known.parameter_size,
                          known.offset, known.size, arguments[known.parameter], known.bits);
  }
  return absl::StrCat(text, "  ", kernel, "(", absl::StrJoin(arguments, ", "), ");\n}\n");
}

}  // namespace hotforge::cuda::detail
