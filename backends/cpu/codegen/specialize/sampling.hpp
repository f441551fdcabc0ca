#pragma once

#include <llvm/IR/Function.h>

#include "base/host_code.hpp"
#include "constant_memory.hpp"
#include "exchange/request.hpp"
#include "version.hpp"

// Code that has not fitted its budget finds out which of its paths run; runtime/backend/sampler.hpp has the overview.
namespace hotforge::cpu::detail::specializer {

/// Adds the *twin*: a copy of the adapter, and of each function that `root` has a plan for, in which each load of an
/// integer or a pointer also tells the sampler its address. The adapter must not have been specialized yet. It adds
/// nothing if those functions are too large to be worth compiling twice.
void AddTwin(llvm::Function& adapter, const Version& root, HostCode& host);

/// If the module has a twin, has the adapter start by asking the sampler which code to run.
void AskSamplerAtEntry(llvm::Function& adapter, const Request& request, const ConstantMemory& memory);

}  // namespace hotforge::cpu::detail::specializer
