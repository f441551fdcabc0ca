#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace hotforge::driver {

/// Flags to put on either side of the user's.
struct CudaFlags {
  std::vector<std::string> before;
  std::vector<std::string> after;
};

/// Returns the flags with which Clang builds CUDA files as nvcc would, and sets the environment for the commands that
/// it will run. It does nothing unless the arguments mention CUDA. `support` is the folder that cuda/ is copied to.
CudaFlags PrepareForCuda(std::span<char* const> arguments, const std::filesystem::path& support);

}  // namespace hotforge::driver
