#include "nvrtc.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <dlfcn.h>
#include <link.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <hotforge/detail/base/never_freed.hpp>
#include <hotforge/detail/host/run_compiler.hpp>
#include <span>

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
std::vector<fs::path> ToolkitFoldersBeside(const fs::path& library) {
  std::error_code unused;
  const fs::path include = library.parent_path().parent_path() / "include";
  std::vector<fs::path> folders;
  for (const fs::path& folder : {include, include / "cccl"}) {
    if (fs::is_directory(folder, unused) && !fs::exists(folder / "stdlib.h", unused)) folders.push_back(folder);
  }
  return folders;
}

/// NVRTC gives its full version only in a comment in its PTX. A first compile takes 40 ms, so this looks for that
/// comment among the library's constants, which are in its last read-only segments. It returns nothing if it is absent.
std::string FullVersionIn(const Dl_info& library, const std::string& words_before) {
  const auto* start = static_cast<const char*>(library.dli_fbase);
  const auto* header = static_cast<const ElfW(Ehdr)*>(library.dli_fbase);
  const std::span segments(reinterpret_cast<const ElfW(Phdr)*>(start + header->e_phoff), header->e_phnum);
  for (auto segment = segments.rbegin(); segment != segments.rend(); ++segment) {
    if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R) continue;
    const void* found = memmem(start + segment->p_vaddr, segment->p_filesz, words_before.data(), words_before.size());
    if (found == nullptr) continue;
    const char* version = static_cast<const char*>(found) + words_before.size();
    return {version, std::strspn(version, "0123456789.")};
  }
  return "";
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
  hotforge::detail::RunCompiler([&] { status = made->Open(absl::StrCat("libnvrtc.so.", major)); });
  if (!status.ok()) return status;
  return place.compare_exchange_strong(kept, made.get()) ? hotforge::detail::NeverFreed(made.release()) : kept;
}

absl::Status Nvrtc::Open(const std::string& file) {
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return absl::NotFoundError(absl::StrCat(file, " is not on the library path"));
  functions_ = std::make_shared<Functions>();
  Functions& nvrtc = *functions_;
#define HOTFORGE_FIND(name) nvrtc.name = reinterpret_cast<decltype(nvrtc.name)>(dlsym(handle, #name));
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
  int major = 0;
  int minor = 0;
  nvrtc.nvrtcVersion(&major, &minor);
  version = 100 * major + minor;
  int count = 0;
  nvrtc.nvrtcGetNumSupportedArchs(&count);
  architectures.resize(static_cast<std::size_t>(std::max(count, 1)));
  nvrtc.nvrtcGetSupportedArchs(architectures.data());
  std::ranges::sort(architectures);
  Dl_info place{};
  if (dladdr(reinterpret_cast<void*>(nvrtc.nvrtcVersion), &place) == 0)
    return absl::NotFoundError(file + " lacks nvrtcVersion");
  std::error_code unused;
  library = fs::canonical(place.dli_fname, unused);
  toolkit_folders = ToolkitFoldersBeside(library);

  std::string full_version = FullVersionIn(place, absl::StrCat("tools, release ", major, ".", minor, ", V"));
  if (full_version.empty()) {
    const NvrtcOutput probe = Run(
        {"__global__ void Empty() {}", "Empty", {}, {absl::StrCat("-arch=compute_", architectures.front())}}, false);
    if (!probe.status.ok()) return probe.status;
    const std::size_t start = probe.ptx.find(", V") + 3;
    full_version = probe.ptx.substr(start, probe.ptx.find('\n', start) - start);
  }
  name = "NVRTC " + full_version;
  return absl::OkStatus();
}

void Nvrtc::PrepareToRun() const {
  // NVRTC opens this by its name alone, and a child may lack the search path by which its host has found both.
  const fs::path builtins =
      fs::path(library).replace_filename(absl::StrCat("libnvrtc-builtins.so.", version / 100, ".", version % 100));
  dlopen(builtins.c_str(), RTLD_NOW | RTLD_LOCAL);
  const Functions& nvrtc = *functions_;
  if (std::size_t heap = 0; nvrtc.nvrtcGetPCHHeapSize != nullptr && nvrtc.nvrtcGetPCHHeapSize(&heap) == NVRTC_SUCCESS &&
                            heap < kHeapForHeaders) {
    nvrtc.nvrtcSetPCHHeapSize(kHeapForHeaders);
  }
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
  for (const std::string& variable : input.variables) {
    if (result == NVRTC_SUCCESS) result = nvrtc.nvrtcAddNameExpression(program, ('&' + variable).c_str());
  }
  if (result == NVRTC_SUCCESS && !given_up)
    result = nvrtc.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  if (given_up) return {absl::CancelledError("the compile was given up")};
  if (result == NVRTC_SUCCESS) result = nvrtc.nvrtcGetLoweredName(program, input.kernel.c_str(), &symbol);

  NvrtcOutput output;
  for (const std::string& variable : input.variables) {
    const char* lowered = nullptr;
    if (result == NVRTC_SUCCESS) result = nvrtc.nvrtcGetLoweredName(program, ('&' + variable).c_str(), &lowered);
    if (result == NVRTC_SUCCESS) output.variables[lowered] = variable;
  }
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
