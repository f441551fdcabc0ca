#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace llvm {
class Constant;
class Function;
}  // namespace llvm

namespace hotforge::cpu::detail {

/// The adapter's call of the kernel has this attribute.
inline constexpr std::string_view kKernelCall = "hotforge.kernel";
/// A function with this attribute seldom runs, so its callees are not worth copying.
inline constexpr std::string_view kCallsOnlyTheHost = "hotforge.calls_only_the_host";

/// Gives a step the code of the host that a module comes from. By default nothing is known beyond the module.
/// Only the compiling thread uses it.
class HostCode {
 public:
  virtual ~HostCode() = default;

  /// Adds a private copy of the body of a function that the module only declares, or returns null.
  virtual llvm::Function* CopyOf(const llvm::Function& /*declared*/) { return nullptr; }
  /// Returns the number of instructions that such a copy would have, if there can be one. It reads no bitcode.
  [[nodiscard]] virtual std::optional<std::uint32_t> SizeOf(const llvm::Function& /*declared*/) const {
    return std::nullopt;
  }
  /// Returns the function or label whose address has that rank in the facts, or null.
  virtual llvm::Constant* CodeAt(std::uint64_t /*rank*/) { return nullptr; }
  /// Returns a function or a 64-bit number from the vtable whose address has that rank, or null.
  virtual llvm::Constant* InVtable(std::uint64_t /*rank*/, std::int64_t /*offset*/) { return nullptr; }
};

}  // namespace hotforge::cpu::detail
