#include "codegen.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <hotforge/detail/base/made_once.hpp>
#include <hotforge/detail/base/run_compiler.hpp>

#include "context.hpp"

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
namespace {

/// Holds pointers to NVRTC's functions, which are looked up at run time. It never changes once loaded, so any thread
/// may use it.
struct Nvrtc {
#define HOTFORGE_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  HOTFORGE_NVRTC_FUNCTIONS(HOTFORGE_DECLARE)
#undef HOTFORGE_DECLARE
  int version = 0;  // Such as 1209 for 12.9.
};

absl::StatusOr<Nvrtc> LoadNvrtc() {
  void* library = dlopen("libnvrtc.so.13", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) library = dlopen("libnvrtc.so.12", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return absl::NotFoundError("NVRTC is missing: put libnvrtc.so.13 or libnvrtc.so.12 on the library path");
  }
  Nvrtc nvrtc;
#define HOTFORGE_FIND(name)                                                   \
  nvrtc.name = reinterpret_cast<decltype(nvrtc.name)>(dlsym(library, #name)); \
  if (nvrtc.name == nullptr) return absl::NotFoundError("NVRTC lacks " #name);
  HOTFORGE_NVRTC_FUNCTIONS(HOTFORGE_FIND)
#undef HOTFORGE_FIND
  int major = 0;
  int minor = 0;
  nvrtc.nvrtcVersion(&major, &minor);
  nvrtc.version = 100 * major + minor;
  return nvrtc;
}

const absl::StatusOr<Nvrtc>& TheNvrtc() {
  static hotforge::detail::MadeOnce<absl::StatusOr<Nvrtc>> loaded;
  return loaded.Get(LoadNvrtc);
}

/// Reads one of a program's outputs through NVRTC's pair of functions for it. Returns an empty string on failure.
std::string Fetch(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, std::size_t*),
                  nvrtcResult (*get)(nvrtcProgram, char*)) {
  std::size_t size = 0;
  get_size(program, &size);
  std::string bytes(size, '\0');
  return size != 0 && get(program, bytes.data()) == NVRTC_SUCCESS ? bytes : "";
}

/// Finds NVRTC's architectures and version. The full version appears only in the comment at the top of its PTX, so this
/// compiles an empty kernel.
absl::StatusOr<CompilerFacts> AskNvrtc() {
  if (!TheNvrtc().ok()) return TheNvrtc().status();
  const Nvrtc& nvrtc = *TheNvrtc();
  CompilerFacts facts;
  int count = 0;
  nvrtc.nvrtcGetNumSupportedArchs(&count);
  facts.architectures.resize(static_cast<std::size_t>(std::max(count, 1)));
  nvrtc.nvrtcGetSupportedArchs(facts.architectures.data());
  const Lowered empty{"__global__ void Empty() {}", "Empty", false, {{kConstantsHeader, ""}}};
  const auto probe = CompileCuda(empty, absl::StrCat("compute_", facts.architectures.front()), {});
  if (!probe.ok()) return probe.status();
  const std::size_t build = probe->image.find(", V") + 3;
  facts.version = absl::StrCat("NVRTC ", probe->image.substr(build, probe->image.find('\n', build) - build));
  return facts;
}

}  // namespace

absl::StatusOr<CompilerFacts> DescribeNvrtc() {
  static hotforge::detail::MadeOnce<absl::StatusOr<CompilerFacts>> facts;
  return facts.Get([] {
    absl::StatusOr<CompilerFacts> answer;
    hotforge::detail::RunCompiler([&] { answer = AskNvrtc(); });
    return answer;
  });
}

absl::StatusOr<Compiled> CompileCuda(const Lowered& unit, const std::string& architecture,
                                     std::vector<std::string> flags) {
  const Nvrtc& nvrtc = *TheNvrtc();
  flags.insert(flags.end(), {"--gpu-architecture=" + architecture, "--no-source-include",
                             absl::StrCat("--pre-include=", kConstantsHeader)});
  // Without the first flag NVRTC changes the whole process's stack limit. Without the second it starts the driver,
  // which a forked child then cannot use.
  if (nvrtc.version >= 1204) flags.emplace_back("--modify-stack-limit=false");
  if (nvrtc.version >= 1209) flags.emplace_back("--no-cache");
  std::vector<const char*> options(flags.size());
  std::ranges::transform(flags, options.begin(), &std::string::c_str);
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const auto& [name, text] : unit.headers) {
    names.push_back(name.c_str());
    texts.push_back(text.c_str());
  }

  nvrtcProgram program = nullptr;
  nvrtcResult result = nvrtc.nvrtcCreateProgram(&program, unit.text.c_str(), "kernel.cu",
                                                static_cast<int>(names.size()), texts.data(), names.data());
  if (result != NVRTC_SUCCESS) return absl::InternalError(nvrtc.nvrtcGetErrorString(result));
  const absl::Cleanup destroy = [&] { nvrtc.nvrtcDestroyProgram(&program); };
  const char* lowered_name = nullptr;
  result = nvrtc.nvrtcAddNameExpression(program, unit.kernel.c_str());
  if (result == NVRTC_SUCCESS)
    result = nvrtc.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  if (result == NVRTC_SUCCESS) result = nvrtc.nvrtcGetLoweredName(program, unit.kernel.c_str(), &lowered_name);
  if (result != NVRTC_SUCCESS) {
    std::string log = Fetch(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog);
    std::erase(log, '\0');
    const auto code =
        result == NVRTC_ERROR_OUT_OF_MEMORY ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInvalidArgument;
    return absl::Status(code, absl::StrCat(nvrtc.nvrtcGetErrorString(result), ": ", log));
  }
  const bool cubin = architecture.starts_with("sm_");
  std::string image = cubin ? Fetch(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
                            : Fetch(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX);
  if (image.empty()) return absl::InvalidArgumentError("NVRTC produced no code; check Options::flags");
  return Compiled{std::move(image), lowered_name};
}

absl::StatusOr<Compiled> CompilePtx(const Lowered& unit, const Context& context) {
  const Driver& driver = context.driver;
  std::array<char, 8192> log{};
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes the size in place of a pointer.
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  Compiled compiled{"", unit.kernel};
  const absl::Status status = context.Run("compiling the PTX", [&] {
    CUlinkState link = nullptr;
    CUresult result = driver.cuLinkCreate(options.size(), options.data(), values.data(), &link);
    if (result != CUDA_SUCCESS) return result;
    std::string text = unit.text;
    void* cubin = nullptr;
    std::size_t size = 0;
    result =
        driver.cuLinkAddData(link, CU_JIT_INPUT_PTX, text.data(), text.size() + 1, "kernel.ptx", 0, nullptr, nullptr);
    if (result == CUDA_SUCCESS) result = driver.cuLinkComplete(link, &cubin, &size);
    if (result == CUDA_SUCCESS) compiled.image.assign(static_cast<const char*>(cubin), size);
    driver.cuLinkDestroy(link);
    return result;
  });
  if (!status.ok()) return absl::Status(status.code(), absl::StrCat(status.message(), ": ", log.data()));
  return compiled;
}

}  // namespace hotforge::cuda::detail
