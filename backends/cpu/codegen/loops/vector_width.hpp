#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>

namespace hotforge::cpu::detail::loops {

/// Lets a function use the processor's widest vectors if one of its loops is dense with multiply-adds that may fuse.
///
/// LLVM keeps to 256 bits on Intel's processors, since wider instructions lower the clock. A loop like the core of a
/// matrix product is still nearly twice as fast with them.
void WidenIfDense(llvm::Function& function, const llvm::LoopInfo& loops, llvm::ScalarEvolution& evolution);

}  // namespace hotforge::cpu::detail::loops
