#include "mistakes.hpp"

#include <hotforge/cpu/detail/host_kernel.hpp>

#include "driver_release.hpp"

namespace hotforge::plugin {
namespace {

// This is the start of a mangled name.
constexpr llvm::StringRef kAdapterPrefix = "_ZN8hotforge3cpu6detail13KernelAdapterI";

}  // namespace

void ReportMistakes(llvm::Module& module, const Selection& selection) {
  for (const llvm::GlobalVariable& variable : module.globals()) {
    llvm::StringRef name = variable.getName();
    if (!name.consume_front(HOTFORGE_RELEASE_SYMBOL_PREFIX) || !variable.isDeclaration()) continue;
    if (name == HOTFORGE_DRIVER_RELEASE) continue;
    return module.getContext().emitError(
        "hotforge: the driver and its plugin are from different releases; install Hotforge again");
  }
  for (llvm::Function& function : module) {
    if (!function.getName().starts_with(kAdapterPrefix) || !function.hasAddressTaken()) continue;
    const auto kept = selection.definitions.find(&function);
    if (kept != selection.definitions.end() && kept->second.has_marker) continue;
    return module.getContext().emitError(
        "hotforge: unsupported flag: a file with kernels cannot be built with -fsanitize=memory, hwaddress, memtag, "
        "safe-stack, cfi or kcfi, nor with more than 32 bytes in front of each function");
  }
}

}  // namespace hotforge::plugin
