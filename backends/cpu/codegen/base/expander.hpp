#pragma once

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace hotforge::cpu::detail {

/// LLVM 22 dropped this constructor's data layout.
inline llvm::SCEVExpander ExpanderFor(llvm::ScalarEvolution& evolution, [[maybe_unused]] const llvm::Module& module) {
#if LLVM_VERSION_MAJOR >= 22
  return llvm::SCEVExpander(evolution, "");
#else
  return llvm::SCEVExpander(evolution, module.getDataLayout(), "");
#endif
}

}  // namespace hotforge::cpu::detail
