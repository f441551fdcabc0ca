#pragma once

#include <absl/status/statusor.h>

#include <hotforge/cpu/options.hpp>
#include <memory>
#include <set>
#include <string>
#include <string_view>

namespace llvm {
class Target;
class TargetMachine;
}  // namespace llvm

namespace hotforge::cpu::detail {

/// The processor that code is generated for. Immutable, so thread-safe.
class Target {
 public:
  static absl::StatusOr<Target> Create(const Options& options);

  [[nodiscard]] std::unique_ptr<llvm::TargetMachine> NewMachine() const;

  [[nodiscard]] const std::string& triple() const { return triple_; }
  [[nodiscard]] const std::string& cpu() const { return cpu_; }
  /// Every feature that is on, implied ones included.
  [[nodiscard]] const std::set<std::string, std::less<>>& features() const { return features_; }
  /// A feature that generated code may use and this machine lacks; empty if there is none.
  [[nodiscard]] const std::string& missing_feature() const { return missing_feature_; }

 private:
  const llvm::Target* backend_ = nullptr;
  std::string triple_;
  std::string cpu_;
  std::string feature_flags_;
  std::set<std::string, std::less<>> features_;
  std::string missing_feature_;
  int optimization_level_ = 0;
  bool contract_ = false;
};

}  // namespace hotforge::cpu::detail
