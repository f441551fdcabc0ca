#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace hotforge::driver {

/// Returns the flags with which Clang builds CUDA files as nvcc would, and sets the environment for the commands that
/// it will run. It does nothing unless the arguments mention CUDA. `support` is the folder that cuda/ is copied to.
std::vector<std::string> PrepareForCuda(std::span<char* const> arguments, const std::filesystem::path& support);

/// Returns the arguments, with those that would harm a CUDA file's device code kept to its host code.
std::vector<std::string> WithHostFlagsApart(std::span<char* const> arguments);

}  // namespace hotforge::driver
