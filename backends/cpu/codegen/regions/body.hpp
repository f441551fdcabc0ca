#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IRBuilder.h>

#include <optional>
#include <vector>

namespace hotforge::cpu::detail::regions {

/// An interpreter's body, in the shape that its stepper and its regions are both made from; see region_profile.hpp for
/// those words. Each compile makes it afresh, with the same result. Only the compiling thread uses this class.
///
/// - Each edge of a branch leads to a block of its own, so counting blocks counts edges.
/// - A marker, a probe and a `switch` each have a block to themselves. So an exit always goes to the start of a block.
/// - Each value that is live between blocks has a *slot*, in which an exit passes it.
class Body {
 public:
  /// The program counter is `offset` bytes after `base`.
  struct Marker {
    llvm::CallInst* call;
    llvm::Value* base;
    std::int64_t offset;
    std::uint32_t number;
  };

  static constexpr std::uint64_t kBytesOfASlot = 8;

  /// Reshapes the function, which must outlive this object.
  explicit Body(llvm::Function& function);

  [[nodiscard]] llvm::Function& function() const { return function_; }
  [[nodiscard]] llvm::ArrayRef<llvm::BasicBlock*> blocks() const { return blocks_; }
  [[nodiscard]] std::uint32_t NumberOf(const llvm::BasicBlock& block) const { return numbers_.at(&block); }
  /// Lists a block's phis, and then the other instructions that are live at its start.
  [[nodiscard]] llvm::ArrayRef<llvm::Value*> InputsOf(const llvm::BasicBlock& block) const {
    return inputs_[NumberOf(block)];
  }
  [[nodiscard]] bool HasSlot(const llvm::Value& value) const { return slots_.contains(&value); }
  /// Returns where a value is among the `slots`.
  llvm::Value* CreateSlotAddress(llvm::IRBuilder<>& builder, llvm::Value* slots, const llvm::Value& value) const;
  llvm::Value* CreateSlots(llvm::IRBuilder<>& builder) const;
  /// Returns a digest of the blocks and the slots.
  [[nodiscard]] std::uint32_t Layout() const;
  /// Adds a function with the body's target and handlers.
  [[nodiscard]] llvm::Function& AddFunction(llvm::FunctionType* type, const llvm::Twine& name) const;
  /// Adds the function that the host calls, with a first block.
  [[nodiscard]] llvm::Function& AddAdapter(llvm::IRBuilder<>& builder) const;

  /// Says whether the stepper reports the block, because the block before it need not lead there.
  static bool IsCounted(const llvm::BasicBlock& block);
  static std::optional<Marker> MarkerOf(llvm::BasicBlock& block);
  /// Returns the block's fetch, or the `freeze` that stands for a divisor, or null.
  static llvm::Instruction* ProbeOf(llvm::BasicBlock& block);
  static bool IsChoice(const llvm::Value& value);
  /// Says whether it is a marker or a choice, which are no real calls.
  static bool IsOwnOperation(const llvm::Value& value);

 private:
  void AssignSlots();

  llvm::Function& function_;
  std::vector<llvm::BasicBlock*> blocks_;
  llvm::DenseMap<const llvm::BasicBlock*, std::uint32_t> numbers_;
  std::vector<std::vector<llvm::Value*>> inputs_;
  llvm::DenseMap<const llvm::Value*, std::uint32_t> slots_;
  std::uint32_t slot_count_ = 0;
};

/// Returns the address of a member of a LoopCall.
inline llvm::Value* MemberOf(llvm::IRBuilder<>& builder, llvm::Value* call, std::size_t offset) {
  return builder.CreatePtrAdd(call, builder.getInt64(offset));
}

/// Returns a probe's value as an integer of its own size.
inline llvm::Value* BitsOf(llvm::IRBuilder<>& builder, llvm::Value* probe) {
  return builder.CreateBitCast(builder.CreateFreeze(probe), builder.getIntNTy(probe->getType()->getScalarSizeInBits()));
}

}  // namespace hotforge::cpu::detail::regions
