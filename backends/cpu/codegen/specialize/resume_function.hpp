#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Function.h>

#include <cstdint>
#include <vector>

#include "original.hpp"

namespace hotforge::cpu::detail::specializer {

bool IsResumeFunction(const llvm::Value& callee);

/// An unspecialized copy of a function, which can start at any instruction where residual code may exit. All
/// versions of one Original share it. Only the compiling thread uses this class.
///
///     define i64 @Eval.resume(i32 %landing, ptr %values) {
///       switch i32 %landing, ... [i32 0, label %after_load]
///     after_load:
///       %node = load ptr, ptr %values ...
///
/// It has the original's landing pads, and returns the original's result. It has no local variables of its own, since
/// their addresses are live values like any other.
class ResumeFunction {
 public:
  enum class Side : std::uint8_t { kBefore, kAfter };

  /// One place at which the function can start.
  struct Landing {
    std::uint32_t number;
    std::vector<llvm::Value*> live;  // The original's values that are still needed there.
    llvm::StructType* type;          // The caller passes the address of a struct of those.
  };

  /// Says whether the rest of a call can run in another frame. It cannot if it works with its own frame.
  static bool CanBeMadeOf(const llvm::Function& function);

  /// Declares the function.
  explicit ResumeFunction(const Original& original);

  [[nodiscard]] llvm::Function& function() const { return *function_; }
  /// The landing after an `invoke` is on its normal edge.
  const Landing& LandingAt(const llvm::Instruction& instruction, Side side);
  /// Writes the body. No landing may be added afterwards.
  void Define();

 private:
  const Original& original_;
  llvm::Function* function_;
  llvm::DenseMap<const llvm::BasicBlock*, std::vector<std::uint32_t>> live_at_start_;
  llvm::MapVector<std::pair<const llvm::Instruction*, Side>, Landing> landings_;
};

}  // namespace hotforge::cpu::detail::specializer
