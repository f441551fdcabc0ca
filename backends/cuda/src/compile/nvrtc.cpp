#include "nvrtc.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <hotforge/detail/base/never_freed.hpp>
#include <hotforge/detail/host/run_compiler.hpp>

#include "headers/headers.hpp"

// clang-format off
#define HOTFORGE_NVRTC_FUNCTIONS(X)  \
  X(nvrtcAddNameExpression)          \
  X(nvrtcCompileProgram)             \
  X(nvrtcCreateProgram)              \
  X(nvrtcDestroyProgram)             \
  X(nvrtcGetCUBIN)                   \
  X(nvrtcGetCUBINSize)               \
  X(nvrtcGetErrorString)             \
  X(nvrtcGetLoweredName)             \
  X(nvrtcGetNumSupportedArchs)       \
  X(nvrtcGetPTX)                     \
  X(nvrtcGetPTXSize)                 \
  X(nvrtcGetProgramLog)              \
  X(nvrtcGetProgramLogSize)          \
  X(nvrtcGetSupportedArchs)          \
  X(nvrtcVersion)
// clang-format on

namespace hotforge::cuda::detail {

/// Holds pointers to NVRTC's functions, which are looked up at run time.
struct Nvrtc::Functions {
#define HOTFORGE_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  HOTFORGE_NVRTC_FUNCTIONS(HOTFORGE_DECLARE)
#undef HOTFORGE_DECLARE
  // These came with 12.8, so older headers do not declare them, and they may be null.
  nvrtcResult (*nvrtcSetFlowCallback)(nvrtcProgram, int (*)(void*, void*), void*) = nullptr;
  nvrtcResult (*nvrtcGetPCHCreateStatus)(nvrtcProgram) = nullptr;
  nvrtcResult (*nvrtcGetPCHHeapSize)(std::size_t*) = nullptr;
  nvrtcResult (*nvrtcSetPCHHeapSize)(std::size_t) = nullptr;
};

namespace {

namespace fs = std::filesystem;

// NVRTC precompiles only what fits in its heap, and one of CUB's headers fills most of the usual 256 MiB. Only the part
// that is used takes memory.
constexpr std::size_t kHeapForHeaders = std::size_t{1} << 30;

/// Reads one of a program's outputs through NVRTC's pair of functions for it. Returns an empty string on failure.
std::string Fetch(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, std::size_t*),
                  nvrtcResult (*get)(nvrtcProgram, char*)) {
  std::size_t size = 0;
  get_size(program, &size);
  std::string bytes(size, '\0');
  return size != 0 && get(program, bytes.data()) == NVRTC_SUCCESS ? bytes : "";
}

/// A folder that has the C library's headers too is left out, since NVRTC cannot compile those.
std::vector<fs::path> ToolkitFoldersBeside(void* function) {
  Dl_info library{};
  if (dladdr(function, &library) == 0) return {};
  std::error_code unused;
  const fs::path include = fs::canonical(library.dli_fname, unused).parent_path().parent_path() / "include";
  std::vector<fs::path> folders;
  for (const fs::path& folder : {include, include / "cccl"}) {
    if (fs::is_directory(folder, unused) && !fs::exists(folder / "stdlib.h", unused)) folders.push_back(folder);
  }
  return folders;
}

}  // namespace

absl::StatusOr<const Nvrtc*> Nvrtc::Load(int major) {
  // There is no lock, for the reason that MadeOnce gives.
  static std::array<std::atomic<const Nvrtc*>, 2> loaded{};
  std::atomic<const Nvrtc*>& place = loaded.at(static_cast<std::size_t>(major - 12));
  const Nvrtc* kept = place.load();
  if (kept != nullptr) return kept;
  auto made = std::make_unique<Nvrtc>();
  absl::Status status;
  hotforge::detail::RunCompiler([&] { status = made->Open(major); });
  if (!status.ok()) return status;
  return place.compare_exchange_strong(kept, made.get()) ? hotforge::detail::NeverFreed(made.release()) : kept;
}

absl::Status Nvrtc::Open(int major) {
  const std::string file = absl::StrCat("libnvrtc.so.", major);
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return absl::NotFoundError(absl::StrCat(file, " is not on the library path"));
  functions_ = std::make_shared<Functions>();
  Functions& nvrtc = *functions_;
#define HOTFORGE_FIND(name) nvrtc.name = reinterpret_cast<decltype(nvrtc.name)>(dlsym(library, #name));
#define HOTFORGE_REQUIRE(name) \
  HOTFORGE_FIND(name)          \
  if (nvrtc.name == nullptr) return absl::NotFoundError(file + " lacks " #name);
  HOTFORGE_NVRTC_FUNCTIONS(HOTFORGE_REQUIRE)
  HOTFORGE_FIND(nvrtcSetFlowCallback)
  HOTFORGE_FIND(nvrtcGetPCHCreateStatus)
  HOTFORGE_FIND(nvrtcGetPCHHeapSize)
  HOTFORGE_FIND(nvrtcSetPCHHeapSize)
#undef HOTFORGE_REQUIRE
#undef HOTFORGE_FIND
  int minor = 0;
  nvrtc.nvrtcVersion(&major, &minor);
  version = 100 * major + minor;
  int count = 0;
  nvrtc.nvrtcGetNumSupportedArchs(&count);
  architectures.resize(static_cast<std::size_t>(std::max(count, 1)));
  nvrtc.nvrtcGetSupportedArchs(architectures.data());
  std::ranges::sort(architectures);
  toolkit_folders = ToolkitFoldersBeside(reinterpret_cast<void*>(nvrtc.nvrtcVersion));
  if (std::size_t heap = 0; nvrtc.nvrtcGetPCHHeapSize != nullptr && nvrtc.nvrtcGetPCHHeapSize(&heap) == NVRTC_SUCCESS &&
                            heap < kHeapForHeaders) {
    nvrtc.nvrtcSetPCHHeapSize(kHeapForHeaders);
  }

  // The full version appears only in the comment at the top of its PTX.
  const NvrtcOutput probe =
      Run({"__global__ void Empty() {}", "Empty", {}, {absl::StrCat("-arch=compute_", architectures.front())}}, false);
  const std::size_t build = probe.ptx.find(", V") + 3;
  if (probe.status.ok()) name = absl::StrCat("NVRTC ", probe.ptx.substr(build, probe.ptx.find('\n', build) - build));
  return probe.status;
}

NvrtcOutput Nvrtc::Run(NvrtcInput input, const std::atomic<bool>& given_up) const {
  const Functions& nvrtc = *functions_;
  // Without the first flag NVRTC changes the whole process's stack limit. Without the second it starts the driver,
  // which a forked child then cannot use.
  if (version >= 1204) input.flags.emplace_back("--modify-stack-limit=false");
  if (version >= 1209) input.flags.emplace_back("--no-cache");
  std::vector<const char*> options(input.flags.size());
  std::ranges::transform(input.flags, options.begin(), &std::string::c_str);
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const auto& [header, text] : input.headers) {
    names.push_back(header.c_str());
    texts.push_back(text.c_str());
  }

  nvrtcProgram program = nullptr;
  nvrtcResult result =
      nvrtc.nvrtcCreateProgram(&program, input.text.c_str(), absl::StrCat(kNoFolder, "kernel.cu").c_str(),
                               static_cast<int>(names.size()), texts.data(), names.data());
  if (result != NVRTC_SUCCESS) return {absl::InternalError(nvrtc.nvrtcGetErrorString(result))};
  const absl::Cleanup destroy = [&] { nvrtc.nvrtcDestroyProgram(&program); };
  if (nvrtc.nvrtcSetFlowCallback != nullptr) {
    const auto stops = [](void* flag, void* /*unused*/) {
      return static_cast<std::atomic<bool>*>(flag)->load() ? 1 : 0;
    };
    nvrtc.nvrtcSetFlowCallback(program, stops, const_cast<std::atomic<bool>*>(&given_up));
  }
  const char* symbol = nullptr;
  result = nvrtc.nvrtcAddNameExpression(program, input.kernel.c_str());
  if (result == NVRTC_SUCCESS && !given_up)
    result = nvrtc.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  if (given_up) return {absl::CancelledError("the compile was given up")};
  if (result == NVRTC_SUCCESS) result = nvrtc.nvrtcGetLoweredName(program, input.kernel.c_str(), &symbol);

  NvrtcOutput output;
  output.made_precompiled_header =
      nvrtc.nvrtcGetPCHCreateStatus != nullptr && nvrtc.nvrtcGetPCHCreateStatus(program) == NVRTC_SUCCESS;
  if (result != NVRTC_SUCCESS) {
    std::string log = Fetch(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog);
    std::erase(log, '\0');
    const auto code =
        result == NVRTC_ERROR_OUT_OF_MEMORY ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInvalidArgument;
    output.status = {
        code, absl::StrCat(nvrtc.nvrtcGetErrorString(result), ": ", absl::StrReplaceAll(log, {{kNoFolder, ""}}))};
    return output;
  }
  output.ptx = Fetch(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX);
  output.cubin = Fetch(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN);
  output.symbol = symbol;
  return output;
}

}  // namespace hotforge::cuda::detail
