#include <absl/strings/str_cat.h>

#include <array>

#include "driver/context.hpp"
#include "lowered.hpp"
#include "ptx/ptx_kernel.hpp"
#include "ptx/shared_variables.hpp"

namespace hotforge::cuda::detail {

absl::StatusOr<Compiled> CompilePtx(const Lowered& unit, const Context& context) {
  const Driver& driver = context.driver;
  std::array<char, 8192> log{};
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes the size in place of a pointer.
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  const PtxModule module(unit.text);
  std::map<std::string, std::string> host_names;
  for (const std::string& name : unit.variables->host_names) host_names[name] = name;
  absl::StatusOr<SharedVariables> shared = ShareVariables(module, host_names);
  if (!shared.ok()) return shared.status();
  std::string text = shared->variables.empty() ? unit.text : shared->header + shared->body;
  Compiled compiled{.kernel = unit.source.kernel, .variables = std::move(shared->variables)};
  const absl::Status status = context.Run("compiling the PTX", [&] {
    CUlinkState link = nullptr;
    CUresult result = driver.cuLinkCreate(options.size(), options.data(), values.data(), &link);
    if (result != CUDA_SUCCESS) return result;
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
  const absl::StatusOr<KernelNeeds> needs = NeedsOf(module, unit.source.kernel);
  if (!needs.ok()) return needs.status();
  compiled.needs = *needs;
  return compiled;
}

}  // namespace hotforge::cuda::detail
