#include "wrapper.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <vector>

#include "ptx/ptx_kernel.hpp"
#include "ptx/variable_uses.hpp"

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

/// Takes one of the directives between a kernel's parameters and its body, such as `.maxntid 64, 1, 1`.
bool AddDirective(std::string_view name, const Dim3& numbers, KernelAttributes& attributes) {
  if (name == ".maxntid") {
    attributes.max_threads = numbers.x * numbers.y * numbers.z;
  } else if (name == ".minnctapersm") {
    attributes.min_blocks = numbers.x;
  } else if (name == ".maxclusterrank") {
    attributes.max_cluster_blocks = numbers.x;
  } else if (name == ".maxnreg") {
    attributes.max_registers = numbers.x;
  } else if (name == ".reqnctapercluster") {
    attributes.cluster = numbers;
  } else if (name == ".explicitcluster") {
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
  if (const std::optional<Dim3>& size = attributes.cluster; size || attributes.needs_cluster)
    add("__cluster_dims__(", size ? absl::StrCat(size->x, ", ", size->y, ", ", size->z) : "", ")");
  return text;
}

}  // namespace

absl::StatusOr<KernelAttributes> AttributesIn(std::string_view ptx, const std::string& symbol) {
  const PtxModule module(ptx);
  const PtxItem* kernel = module.Find(symbol);
  if (kernel == nullptr) return absl::InvalidArgumentError("NVRTC gave no PTX for the kernel");
  // A wrapper would pass a copy, whose address some instructions cannot take.
  if (std::ranges::any_of(kernel->instructions,
                          [](const PtxInstruction& one) { return one.opcode.starts_with("cvta.param"); }))
    return absl::InvalidArgumentError("it takes the address of a __grid_constant__ parameter");
  if (WritesStaticLocal(module)) return absl::InvalidArgumentError("it writes a static local variable");
  KernelAttributes attributes;
  for (const auto& [name, numbers] : DirectivesOf(*kernel)) {
    if (!AddDirective(name, numbers, attributes))
      return absl::InvalidArgumentError("its PTX has a directive that Hotforge cannot pass on: " + std::string(name));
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

std::string WriteWrapper(const Lowered& unit, const KernelAttributes& attributes,
                         const std::set<std::size_t>& restricted) {
  const std::string kernel = absl::StrCat("(", unit.source.kernel, ")");
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  for (std::size_t i = 0; i < unit.parameter_count; ++i) {
    arguments.push_back(absl::StrCat("hf_argument", i));
    parameters.push_back(absl::StrFormat("decltype(hotforge_detail::HfParameter<%d>%s) %s%s", i, kernel,
                                         restricted.contains(i) ? "__restrict__ " : "", arguments[i]));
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
