#pragma once

#include <llvm/IR/Module.h>

#include <cstdint>
#include <string>
#include <vector>

namespace hotforge::plugin {

/// What the compile of a CUDA file for one GPU architecture leaves for the compile of its host code.
struct DeviceHalf {
  std::string source;
  std::string architecture;
  std::string compressed_bitcode;
  std::uint64_t bitcode_bytes = 0;
  std::vector<std::string> kernels_that_sync_grid;

  /// A variable that compiled kernels share with the file's own.
  struct Variable {
    std::string name;
    std::uint64_t bytes = 0;
    bool is_in_constant_memory = false;
  };
  std::vector<Variable> variables;
};

/// Copies a module of device code for the host's compile to find, and keeps its variables as the copy has them.
void HandOverDeviceHalf(llvm::Module& module);

/// Returns what has been handed over for the file that this module is the host's half of.
std::vector<DeviceHalf> ReceiveDeviceHalves(const llvm::Module& module);

}  // namespace hotforge::plugin
