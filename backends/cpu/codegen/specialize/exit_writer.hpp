#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IRBuilder.h>

#include "version.hpp"
#include "writer.hpp"

namespace hotforge::cpu::detail::specializer {

/// Writes the guards and exits of one version's residual function. Lives only within `WriteBody`.
///
/// A *guard* compares a value that was computed for real with the constant that the plan has for it. If they differ, an
/// *exit* leaves the residual code for good: it runs the rest of the call in the ResumeFunction, and returns that
/// function's result. It also sets a flag that all versions share, and each caller that finds it set after a call exits
/// too. So no folded code runs once a fact has proved false. A version that restarts only sets the flag and returns.
///
/// An exit passes a local variable by its address, which would keep that variable out of registers. So where no other
/// pointer to the variable can exist, the exit passes a copy.
class ExitWriter {
 public:
  using ValueOf = llvm::function_ref<llvm::Value*(llvm::Value*)>;

  /// `extras` are the function's extra parameters. `known_of` and `value_of` give the abstract and the residual value
  /// of one of the original's values, at the builder's position.
  ExitWriter(const Version& version, Writer& writer, llvm::IRBuilder<>& builder, llvm::Argument* extras,
             KnownOf known_of, ValueOf value_of)
      : version_(version),
        writer_(writer),
        builder_(builder),
        extras_(extras),
        known_of_(known_of),
        value_of_(value_of) {}

  // Each of these follows the residual code of `instruction`, whose real result is `actual`. Afterwards the builder is
  // in the block where the specialized code goes on.
  void Guard(llvm::Instruction& instruction, llvm::Value& actual, llvm::Value& expected);
  void ExitIfCalleeDid(llvm::Instruction& instruction, llvm::Value& actual);
  /// This is for a callee that restarts, so the exit makes the call again.
  void RepeatIfCalleeFailed(llvm::Instruction& call);

  /// Makes the next `ExitIfCalleeDid` exit.
  void SetFlag() { builder_.CreateStore(builder_.getTrue(), Flag()); }

  /// Call it once the whole function has been written.
  void Finish();

 private:
  [[nodiscard]] llvm::Value* Flag() const { return extras_ + writer_.shared_parameters() - 1; }
  /// With no `actual` result, the exit is to just before the instruction.
  void ExitIf(llvm::Value* condition, llvm::Instruction& instruction, llvm::Value* actual, bool is_guard);
  const ResumeFunction::Landing& PassLiveValues(llvm::Instruction& instruction, llvm::Value* actual);
  void TellTheCache() const;
  [[nodiscard]] Objects ObjectsToCopy(const ResumeFunction::Landing& landing) const;
  llvm::AllocaInst* NewLocal(llvm::Type* type, llvm::Value* count, llvm::Align alignment) const;

  const Version& version_;
  Writer& writer_;
  llvm::IRBuilder<>& builder_;
  llvm::Argument* extras_;
  KnownOf known_of_;
  ValueOf value_of_;
  llvm::AllocaInst* values_ = nullptr;  // Every exit passes its live values in this.
  llvm::DenseMap<std::uint32_t, llvm::AllocaInst*> copies_;
  llvm::SmallPtrSet<llvm::Value*, 4> locals_;  // The function's own, if it has an exit.
};

}  // namespace hotforge::cpu::detail::specializer
