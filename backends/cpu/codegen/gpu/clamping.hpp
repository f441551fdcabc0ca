#pragma once

#include <llvm/IR/Module.h>

#include "device/job.hpp"

// C++ leaves a shift by a number's whole width undefined, and a conversion to an integer that is too small. A GPU
// clamps both, and kernels rely on that, as in `(1u << bits) - 1`. LLVM would fold either to poison once it knew the
// operand.
namespace hotforge::cpu::detail::gpu {

/// Spells the clamping out, wherever the operand may become a constant.
void SpellOutClamping(llvm::Function& kernel, const device::Job& job);

/// Turns the conversions that have not folded back into the GPU's own.
void UsePlainConversions(llvm::Module& module);

}  // namespace hotforge::cpu::detail::gpu
