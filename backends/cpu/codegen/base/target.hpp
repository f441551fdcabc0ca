#pragma once

#include <absl/status/statusor.h>
#include <llvm/Target/TargetMachine.h>

#include <functional>
#include <hotforge/cpu/options.hpp>
#include <memory>
#include <set>
#include <span>
#include <string>

namespace hotforge::cpu::detail {

/// The processor that code is generated for. It is a plain value.
struct Target {
  std::string triple;
  std::string cpu;
  std::string feature_flags;                    // They add to or take from what `cpu` implies, as in "+avx2,-xop,".
  std::set<std::string, std::less<>> features;  // This is every feature that is on, implied ones included.
};

/// An empty `cpu` means this machine, without `absent_features`. It fails on an unknown processor, and is thread-safe.
absl::StatusOr<Target> DescribeTarget(const std::string& cpu, std::span<const std::string> absent_features);

/// `target` must have come from `DescribeTarget`, or from `gpu::TargetOf`.
std::unique_ptr<llvm::TargetMachine> NewMachine(const Target& target, const Options& options);

}  // namespace hotforge::cpu::detail
