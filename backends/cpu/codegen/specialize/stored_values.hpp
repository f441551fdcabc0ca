#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace hotforge::cpu::detail {

/// An offset into an object that the module makes, on the stack or on the heap.
struct Place {
  const llvm::Value* object;
  std::int64_t offset;
};

/// Guesses what the objects that a module makes will hold, from its stores and copies, in whatever order they run. A
/// guess may be wrong, so code that uses one must check it. Only the compiling thread uses it.
class StoredValues {
 public:
  explicit StoredValues(llvm::Module& module);

  /// Takes a parameter of a function that the module does not call to point to `place`.
  void Suppose(const llvm::Argument& parameter, Place place) { supposed_[&parameter] = place; }
  /// Call it before erasing such a function.
  void Forget(const llvm::Function& function);

  [[nodiscard]] std::optional<Place> PlaceOf(const llvm::Value& address, int levels = kMostLevels) const;

  /// Returns the constant that a load is expected to give, or null.
  [[nodiscard]] llvm::Constant* ConstantFor(const llvm::LoadInst& load) const;

  /// Returns the places that an object's members point to.
  [[nodiscard]] std::vector<Place> PointeesOf(const llvm::Value& object) const;

 private:
  static constexpr int kMostLevels = 12;

  /// A store of `value`, or a copy from there, to the bytes from `begin` to `end`.
  struct Write {
    std::int64_t begin;
    std::int64_t end;
    llvm::Value* value;
    bool is_copy;
  };

  /// Returns the stored value that has the bytes at `place`, and their offset in it. The value is null if there is
  /// none.
  [[nodiscard]] std::pair<llvm::Value*, std::int64_t> Find(Place place, std::int64_t bytes, int levels) const;
  [[nodiscard]] std::pair<llvm::Value*, std::int64_t> SourceOf(const llvm::LoadInst& load, int levels) const;

  const llvm::DataLayout& layout_;
  llvm::DenseMap<const llvm::Value*, std::vector<Write>> writes_;
  llvm::DenseMap<const llvm::Argument*, Place> supposed_;
};

}  // namespace hotforge::cpu::detail
