#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace hotforge::driver {

/// Returns the flags with which Clang builds CUDA files as nvcc would, and sets the environment for the commands that
/// it will run. It does nothing unless the arguments mention CUDA. `support` is the folder that cuda/ is copied to.
std::vector<std::string> PrepareForCuda(std::span<char* const> arguments, const std::filesystem::path& support);

/// Returns the arguments, with flags after any that would let the GPU's code generator fuse as it likes.
std::vector<std::string> WithFixedFusions(std::span<char* const> arguments);

}  // namespace hotforge::driver
