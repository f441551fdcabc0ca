#pragma once

#include <llvm/Analysis/ScalarEvolution.h>

#include "constant_memory.hpp"
#include "exchange/request.hpp"

namespace hotforge::cpu::detail::specializer {

/// Makes the adapter call the host's own function if it is asked to write over a constant, as in `Accumulate(v, v)`.
///
/// At its start, the adapter compares the constants' ranges with those that it may write through its other parameters.
/// That is naive in three ways. It takes only the few largest nodes among the graphs' roots and their children. It
/// bounds only stores that are in the adapter by now, in loops whose counts follow from the parameters. And of any
/// other pointer that may be written through, it tests only the first byte.
void CheckWritesAtEntry(llvm::Function& adapter, const Request& request, const ConstantMemory& memory,
                        llvm::function_ref<bool(std::uint32_t node)> is_relied_on, llvm::ScalarEvolution& evolution);

}  // namespace hotforge::cpu::detail::specializer
