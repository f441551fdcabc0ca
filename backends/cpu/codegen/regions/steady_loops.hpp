#pragma once

#include <llvm/IR/PassManager.h>

namespace hotforge::cpu::detail::regions {

/// Gives each inner loop of the guest's that has no call a *steady* copy, without the guards on its instructions or on
/// its variables' types, and with those variables in registers. Only the compiling thread uses it.
///
///     loop:    if (pc[0] != kAdd || base[0].tag != kInteger) exit;
///              base[0].integer += 1;
///              if (those tests still hold, and the bytes at pc and at base are apart) goto steady;
///              goto loop;
///     steady:  base[0].integer = ++value;
///              goto steady;
///
/// A *span* is the bytes at fixed offsets from one pointer that the loop does not change. One round of the loop itself
/// shows that its spans can be read. The copy then starts by loading from them, and LLVM is told that they do not
/// overlap, so GVN does the rest. Any other store first checks that it misses the spans, and else goes on in the loop
/// itself. So does the copy after some hundred rounds, since another thread may have changed the code or set a flag.
class AddSteadyLoops : public llvm::PassInfoMixin<AddSteadyLoops> {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): the pass manager calls it by name.
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

}  // namespace hotforge::cpu::detail::regions
