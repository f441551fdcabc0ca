#pragma once

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <cstdint>
#include <vector>

#include "known.hpp"

namespace hotforge::cpu::detail::specializer {

/// A private copy of a function, which its versions are made from. It numbers the parameters and then the instructions.
/// Only the compiling thread uses it, and its code never changes once it has been made.
class Original {
 public:
  /// Says whether each block of the function may be duplicated, and each value passed from one block to another.
  static bool CanBeMadeOf(const llvm::Function& function);

  /// Takes the copy over, and erases it when it is destroyed.
  explicit Original(llvm::Function& copy);
  Original(const Original&) = delete;
  Original& operator=(const Original&) = delete;
  ~Original() { function_.eraseFromParent(); }

  [[nodiscard]] llvm::Function& function() const { return function_; }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(values_.size()); }
  [[nodiscard]] llvm::Value* value(std::uint32_t number) const { return values_[number]; }
  [[nodiscard]] std::uint32_t NumberOf(const llvm::Value* value) const { return numbers_.at(value); }

  /// Returns what is known of an operand, given what is known of the function's own values.
  [[nodiscard]] Known Look(llvm::Value* operand, llvm::ArrayRef<Known> values) const {
    if (auto* constant = llvm::dyn_cast<llvm::Constant>(operand)) return Known::Of(constant);
    return llvm::isa<llvm::Instruction, llvm::Argument>(operand) ? values[NumberOf(operand)] : Known();
  }

  /// Lists a block's phis, and then the other values that it or a later block needs from an earlier one. What the entry
  /// block defines is left out, since that is the same all through a version.
  [[nodiscard]] llvm::ArrayRef<std::uint32_t> InputsOf(const llvm::BasicBlock& block) const {
    return inputs_.at(&block);
  }

  /// Says whether knowing a loaded value would pick a branch, an address or a callee. A loop that only computes with
  /// constants is better left to LLVM, which may vectorize it.
  [[nodiscard]] bool Steers(const llvm::Instruction& load) const { return steering_.test(NumberOf(&load)); }

  /// Lists the values that a value is computed from, itself included. It does not look through loads or calls.
  [[nodiscard]] std::vector<std::uint32_t> SliceOf(llvm::Value* value) const;

  /// The context is the set of values that tell a block's copies apart, such as a program counter. It grows as versions
  /// find that they need more. A primary value leads to constant data; the others only index locals or count steps.
  llvm::BitVector context;
  llvm::BitVector primary;

 private:
  void FindInputs();
  void FindSteering();

  llvm::Function& function_;
  std::vector<llvm::Value*> values_;
  llvm::DenseMap<const llvm::Value*, std::uint32_t> numbers_;
  llvm::DenseMap<const llvm::BasicBlock*, std::vector<std::uint32_t>> inputs_;
  llvm::BitVector steering_;
};

}  // namespace hotforge::cpu::detail::specializer
