#pragma once

#include <llvm/IR/Module.h>

namespace hotforge::plugin {

/// Adds a record of each kernel to the host's half of a CUDA file; see device/kernel_records.hpp. It also has the CUDA
/// runtime know every variable that the records list. It leaves any other module as it is, and returns false.
bool RecordKernels(llvm::Module& module);

}  // namespace hotforge::plugin
