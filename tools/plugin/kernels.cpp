#include "kernels.hpp"

#include <llvm/IR/Constants.h>

#include <hotforge/cpu/detail/kernel_image.hpp>

#include "driver_release.hpp"
#include "names.hpp"

namespace hotforge::plugin {
namespace {

// These are the starts of mangled names.
constexpr llvm::StringRef kImagePrefix = "_ZN8hotforge3cpu6detail36KernelThatNeedsHotforgeEmbedOrDriverI";
constexpr llvm::StringRef kEntryPrefix = "_ZN8hotforge3cpu6detail11KernelEntryI";

}  // namespace

void PreferEmbeddedKernels(llvm::Module& module) {
  for (llvm::GlobalVariable* image : llvm::to_vector(llvm::make_pointer_range(module.globals()))) {
    if (!image->getName().starts_with(kImagePrefix) || image->isDeclaration() || image->hasLocalLinkage()) continue;
    // The output of hotforge-embed has both an image and its kernel, and a driver may build that too.
    const std::string name = image->getName().str().append(cpu::detail::kEmbeddedSuffix);
    if (image->getName().ends_with(cpu::detail::kEmbeddedSuffix) || module.getNamedValue(name) != nullptr) continue;
    auto* embedded = new llvm::GlobalVariable(module, llvm::Type::getInt8Ty(module.getContext()), true,
                                              llvm::GlobalValue::ExternalWeakLinkage, nullptr, name);
    image->setInitializer(llvm::ConstantStruct::get(llvm::cast<llvm::StructType>(image->getValueType()),
                                                    {embedded, image->getInitializer()->getAggregateElement(1)}));
  }
}

void ReportMistakes(llvm::Module& module, const Selection& selection) {
  for (const llvm::GlobalVariable& variable : module.globals()) {
    llvm::StringRef name = variable.getName();
    if (!name.consume_front(HOTFORGE_RELEASE_SYMBOL_PREFIX) || !variable.isDeclaration()) continue;
    if (name == HOTFORGE_DRIVER_RELEASE) continue;
    return module.getContext().emitError(
        "hotforge: the driver and its plugin are from different releases; install Hotforge again");
  }
  for (llvm::Function& function : module) {
    if (!function.getName().starts_with(kEntryPrefix) || !function.hasAddressTaken()) continue;
    const auto kept = selection.definitions.find(&function);
    if (kept != selection.definitions.end() && kept->second.has_marker) continue;
    return module.getContext().emitError(
        "hotforge: unsupported flag: a file with kernels cannot be built with -fsanitize=memory, hwaddress, memtag, "
        "safe-stack, cfi or kcfi, nor with more than 32 bytes in front of each function");
  }
}

}  // namespace hotforge::plugin
