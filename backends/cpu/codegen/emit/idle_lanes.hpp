#pragma once

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Function.h>

namespace hotforge::cpu::detail {

/// The code generator divides a vector that fills no register together with whatever the other lanes hold, often zeros.
/// That raises a floating-point flag which the source does not, and ends a program that traps on it. So this repeats
/// the real operands in those lanes, for divisions and square roots. Call it last, on the compiling thread.
void FillIdleLanes(llvm::Function& function, const llvm::TargetTransformInfo& target);

}  // namespace hotforge::cpu::detail
