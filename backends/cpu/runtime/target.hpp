#pragma once

#include <functional>
#include <set>
#include <string>

namespace hotforge::cpu::detail {

/// The compiler that generates code, and the processor that it generates code for. It is a plain value.
struct Target {
  std::string compiler;
  std::string triple;
  std::string cpu;
  std::string feature_flags;                    // They add to or take from what `cpu` implies, as in "+avx2,-xop,".
  std::set<std::string, std::less<>> features;  // This is every feature that is on, implied ones included.
  std::string missing_feature;  // Generated code may use it, and this machine lacks it. It may be empty.
};

}  // namespace hotforge::cpu::detail
