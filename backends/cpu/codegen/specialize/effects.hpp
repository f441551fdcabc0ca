#pragma once

#include <llvm/IR/InstrTypes.h>

#include <map>
#include <vector>

#include "evaluator.hpp"
#include "locals.hpp"
#include "suspects.hpp"

namespace hotforge::cpu::detail::specializer {

/// Sums up what a version, with its callees, may do to local variables on any path. A plain value type.
struct Footprint {
  std::map<CellId, std::uint64_t> written;  // Each place has the most bytes that are written there.
  Objects written_anywhere = 0;             // These are written at offsets that are not known.
  Objects escaped = 0;
  Objects shared = 0;  // The addresses of these may be stored somewhere.
  bool forgets_members = false;

  [[nodiscard]] Objects ChangedObjects() const;
};

/// The transfer functions of the instructions that use memory. It changes one state of the local variables, and lists
/// the writes that may reach constant data. It lives only while one copy of a block is being evaluated.
class Effects {
 public:
  Effects(const Evaluator& evaluator, Locals& locals, Footprint& footprint, std::vector<Write>& writes)
      : evaluator_(evaluator), locals_(locals), footprint_(footprint), writes_(writes) {}

  /// Returns the instruction's result. A call is taken to be *opaque*: nothing is known of it but its attributes.
  /// `is_final` says that the function can only end after the instruction, by an exception or by not returning.
  Known Apply(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands, bool is_final);

  /// Returns what a copy of `size` bytes from any address gets.
  [[nodiscard]] std::vector<Cell> Read(const Known& address, std::uint64_t size, llvm::LLVMContext& context) const;
  void WriteCells(const Known& address, std::uint64_t size, llvm::ArrayRef<Cell> contents);
  void Escape(Objects objects);

  // These three are for the members of roots. Only one that `is_followed` holds a value.
  [[nodiscard]] Known LoadMember(const Known& cell, llvm::Type* type) const;
  void StoreMember(const Known& cell, const Known& value, llvm::Type* type, bool is_followed);
  void ForgetMembers();

  [[nodiscard]] const Locals& locals() const { return locals_; }
  [[nodiscard]] Footprint& footprint() const { return footprint_; }

 private:
  [[nodiscard]] std::vector<Cell> CellsFor(const Known& value, llvm::Type* type) const;
  void ApplyFill(llvm::CallBase& call, llvm::ArrayRef<Known> operands);
  void ApplyOpaqueCall(llvm::CallBase& call, llvm::ArrayRef<Known> operands, bool is_final);
  void NoteGiven(const llvm::CallBase& call, const llvm::Use& argument, const Known& address);

  const Evaluator& evaluator_;
  Locals& locals_;
  Footprint& footprint_;
  std::vector<Write>& writes_;
};

}  // namespace hotforge::cpu::detail::specializer
