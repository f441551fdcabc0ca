#pragma once

#include <absl/status/statusor.h>
#include <llvm/IR/Module.h>

#include <string>
#include <vector>

namespace hotforge::cpu::detail::gpu {

/// Has the module take the address of each of the program's variables from `device::kImportTable`, and returns their
/// names in that order. Another module's constant memory can be read only as global memory.
///
/// It fails if the code needs anything else of the program's module, since a function's address means nothing outside
/// its own.
absl::StatusOr<std::vector<std::string>> ImportVariables(llvm::Module& module);

}  // namespace hotforge::cpu::detail::gpu
