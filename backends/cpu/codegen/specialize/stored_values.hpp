#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace hotforge::cpu::detail {

/// An offset into an object that the module allocates, on the stack or on the heap.
struct ObjectOffset {
  const llvm::Value* object;
  std::int64_t offset;
};

/// Guesses the contents of the objects that a module allocates, by a flow-insensitive look at stores and memory copies.
/// A guess may be wrong, so code that relies on a guess needs a guard. Only the compiling thread uses this class.
class StoredValues {
 public:
  explicit StoredValues(llvm::Module& module);

  /// Assumes that `parameter`, of a function that the module does not call, points to `place`.
  void Suppose(const llvm::Argument& parameter, ObjectOffset place) { supposed_[&parameter] = place; }
  /// Drops the assumptions about a function's parameters. Call before erasing the function.
  void Forget(const llvm::Function& function);

  [[nodiscard]] std::optional<ObjectOffset> PlaceOf(const llvm::Value& address, int levels = kMostLevels) const;

  /// Returns the constant that a load is expected to give, or null.
  [[nodiscard]] llvm::Constant* ConstantFor(const llvm::LoadInst& load) const;

  /// Returns the places that an object's members point to.
  [[nodiscard]] std::vector<ObjectOffset> PointeesOf(const llvm::Value& object) const;

 private:
  static constexpr int kMostLevels = 12;

  /// A write to the bytes from `begin` to `end`: a store of `value`, or a memory copy from the address `value`.
  struct Write {
    std::int64_t begin;
    std::int64_t end;
    llvm::Value* value;
    bool is_copy;
  };

  /// Returns the stored value that holds the bytes at `place`, and the offset of the bytes in that value. The value is
  /// null unless a single stored value supplies all the bytes.
  [[nodiscard]] std::pair<llvm::Value*, std::int64_t> Find(ObjectOffset place, std::int64_t bytes, int levels) const;
  [[nodiscard]] std::pair<llvm::Value*, std::int64_t> SourceOf(const llvm::LoadInst& load, int levels) const;

  const llvm::DataLayout& layout_;
  llvm::DenseMap<const llvm::Value*, std::vector<Write>> writes_;
  llvm::DenseMap<const llvm::Argument*, ObjectOffset> supposed_;
};

}  // namespace hotforge::cpu::detail
