#pragma once

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <cstdint>
#include <map>
#include <vector>

#include "known.hpp"
#include "locals.hpp"

namespace hotforge::cpu::detail::specializer {

/// Says what the code does with a cell, as a set of bits. That decides whether the cell is in the context.
enum Role : std::uint8_t {
  kLeadsToConstant = 1,  // An address in constant data is computed from it, as from a program counter.
  kIndexesLocal = 2,     // An address in a local variable is, as from the depth of an operand stack.
  kCounts = 4,           // Its new value is computed from its old one.
  kSteers = 8,           // A load of it is control-relevant.
  kInCallersContext = 16,
  kIsWritten = 32,  // These two are only for members of roots.
  kHoldsNode = 64,
};

/// A private copy of a function, from which the function's versions are made. The parameters and then the instructions
/// get consecutive *value numbers*. The IR never changes after construction. Only the compiling thread uses this class.
class Original {
 public:
  /// Says whether each block of the function may be duplicated, and each value passed from one block to another.
  static bool CanBeMadeOf(const llvm::Function& function);

  /// Takes ownership of `copy`, which the destructor erases.
  explicit Original(llvm::Function& copy);
  Original(const Original&) = delete;
  Original& operator=(const Original&) = delete;
  ~Original() { function_.eraseFromParent(); }

  [[nodiscard]] llvm::Function& function() const { return function_; }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(values_.size()); }
  [[nodiscard]] llvm::Value* value(std::uint32_t number) const { return values_[number]; }
  [[nodiscard]] std::uint32_t NumberOf(const llvm::Value* value) const { return numbers_.at(value); }

  /// Lists the static allocas. Each has the object number `kFirstOwnObject` plus its position here.
  [[nodiscard]] llvm::ArrayRef<llvm::AllocaInst*> own_objects() const { return own_objects_; }
  /// Says whether every path from the block soon ends in an exception, or in a call that does not return.
  [[nodiscard]] bool IsFinal(const llvm::BasicBlock& block) const { return final_blocks_.contains(&block); }
  [[nodiscard]] bool has_musttail_call() const { return has_musttail_call_; }

  /// Returns the abstract value of an operand. `values` holds the function's abstract values, by value number.
  [[nodiscard]] Known Look(llvm::Value* operand, llvm::ArrayRef<Known> values) const {
    if (auto* constant = llvm::dyn_cast<llvm::Constant>(operand)) return Known::Of(constant);
    return llvm::isa<llvm::Instruction, llvm::Argument>(operand) ? values[NumberOf(operand)] : Known();
  }

  /// Lists a block's *inputs*: its phis, and then its live-in values. Parameters and values of the entry block are left
  /// out, since each has one abstract value throughout a version.
  [[nodiscard]] llvm::ArrayRef<std::uint32_t> InputsOf(const llvm::BasicBlock& block) const {
    return inputs_.at(&block);
  }

  /// Says whether a load is *control-relevant*: in the backward slice of a condition, a loaded address or a call's
  /// operand. A loop that only computes with constants is better left to LLVM, which may vectorize such a loop.
  [[nodiscard]] bool IsControlRelevant(const llvm::Instruction& load) const {
    return control_relevant_.test(NumberOf(&load));
  }

  /// Returns the backward slice of a value: the value, and the integers and pointers from which the value is computed.
  /// The slice stops at loads and calls, and at comparisons unless `value` is a comparison.
  [[nodiscard]] std::vector<std::uint32_t> BackwardSliceOf(llvm::Value* value) const;

  /// The context is the set of values that tell a block's copies apart, such as a program counter. Each version may add
  /// values. A *primary* value leads to constant data; the other values only index locals or count steps.
  llvm::BitVector context;
  llvm::BitVector primary;
  /// Has each cell that a version or its callees have loaded or stored so far, with its roles.
  std::map<CellId, std::uint8_t> roles;

 private:
  void FindInputs();
  void FindControlRelevant();
  void FindFinalBlocks();

  llvm::Function& function_;
  std::vector<llvm::Value*> values_;
  llvm::DenseMap<const llvm::Value*, std::uint32_t> numbers_;
  llvm::DenseMap<const llvm::BasicBlock*, std::vector<std::uint32_t>> inputs_;
  llvm::BitVector control_relevant_;
  std::vector<llvm::AllocaInst*> own_objects_;
  llvm::DenseSet<const llvm::BasicBlock*> final_blocks_;
  bool has_musttail_call_ = false;
};

}  // namespace hotforge::cpu::detail::specializer
