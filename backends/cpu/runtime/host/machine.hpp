#pragma once

#include <span>
#include <string>
#include <vector>

// These functions describe the processor that this process runs on, without LLVM, so that stored code can be found and
// checked where there is none. Features have LLVM's names. They are thread-safe.
namespace hotforge::cpu::detail {

/// A kind of processor, as the operating system lets this process use it. It is a plain value.
struct Machine {
  std::string model;
  std::string features;  // They are separated by commas.
  std::vector<std::string> absent_features;
};

const Machine& ThisMachine();

/// Returns one of `features` that this machine lacks and that a compiler may use unasked, or else an empty string.
std::string MissingFeature(std::span<const std::string> features);

}  // namespace hotforge::cpu::detail
