#include "sanitize.hpp"

#include <llvm/Transforms/Instrumentation/AddressSanitizer.h>
#include <llvm/Transforms/Instrumentation/ThreadSanitizer.h>

#include "base/pass_runner.hpp"

namespace hotforge::cpu::detail {

void Sanitize(Workspace& workspace) {
  const auto any_has = [&workspace](llvm::Attribute::AttrKind kind) {
    return llvm::any_of(*workspace.module,
                        [kind](const llvm::Function& function) { return function.hasFnAttribute(kind); });
  };
  llvm::ModulePassManager passes;
  if (any_has(llvm::Attribute::SanitizeAddress)) {
    // Nothing would tell the sanitizer of the code's own constants, nor take that back when the code is unloaded.
    llvm::GlobalValue::SanitizerMetadata unchecked;
    unchecked.NoAddress = true;
    for (llvm::GlobalVariable& variable : workspace.module->globals()) variable.setSanitizerMetadata(unchecked);
    llvm::AddressSanitizerOptions settings;
    settings.Recover = true;  // The sanitizer's option `halt_on_error` then decides, and that is on by default.
    settings.UseAfterScope = true;
    passes.addPass(llvm::AddressSanitizerPass(settings, /*UseGlobalGC=*/false, /*UseOdrIndicator=*/false,
                                              llvm::AsanDtorKind::None, llvm::AsanCtorKind::None));
  }
  if (any_has(llvm::Attribute::SanitizeThread)) {
    passes.addPass(llvm::createModuleToFunctionPassAdaptor(llvm::ThreadSanitizerPass()));
  }
  if (!passes.isEmpty()) PassRunner(workspace).Run(std::move(passes), *workspace.module);
}

}  // namespace hotforge::cpu::detail
