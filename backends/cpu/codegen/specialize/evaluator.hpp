#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/IR/Instructions.h>

#include <map>

#include "base/host_code.hpp"
#include "constant_memory.hpp"
#include "known.hpp"
#include "suspects.hpp"

namespace hotforge::cpu::detail::specializer {

class LiveObjects;

/// The transfer functions: computes the abstract value of an instruction from the abstract values of its operands. A
/// result is exact only if it holds in every call with the same facts, at whatever addresses the nodes lie, or if it is
/// marked as a guess. Only the compiling thread uses this class.
class Evaluator {
 public:
  /// Only an exploration has `live` objects.
  Evaluator(const llvm::DataLayout& layout, const ConstantMemory& memory, const Suspects& suspects, HostCode& host,
            LiveObjects* live = nullptr)
      : layout_(layout), memory_(memory), suspects_(suspects), host_(host), live_(live) {}

  /// Phis, local variables, and calls of functions that have a body are left to the analysis.
  [[nodiscard]] Known Evaluate(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands) const;

  /// Returns what a plain load gives, as far as it is from constant data or from a constant of the host's.
  [[nodiscard]] Known Load(llvm::Type* type, const Known& address) const;
  /// Returns the same bytes as another type of the same size, as a store and a load would.
  [[nodiscard]] Known Reinterpret(const Known& value, llvm::Type* type) const;
  [[nodiscard]] Known AddressOf(std::uint32_t node) const;
  /// Says whether a load of that many bytes at an inexact address may read a listed member.
  [[nodiscard]] bool MayBeListed(const Known& address, std::uint64_t bytes) const;
  /// Says whether the bytes at an exact address have a fact, or in an exploration may get one.
  [[nodiscard]] bool IsListed(const Known& address, std::uint64_t bytes) const;

  [[nodiscard]] bool has_profile() const;
  /// Says whether a profile has shown that the paths which run never make this load.
  [[nodiscard]] bool IsCold(const llvm::LoadInst& load, const Known& address) const;

  [[nodiscard]] LiveObjects* live() const { return live_; }

  /// Keeps the cells of an object whose address goes to an opaque call, or to other memory. The plans are then only
  /// guesses, from which no code may be written.
  void IgnoreEscapes() { ignores_escapes_ = true; }
  [[nodiscard]] bool ignores_escapes() const { return ignores_escapes_; }

  [[nodiscard]] const llvm::DataLayout& layout() const { return layout_; }
  [[nodiscard]] const ConstantMemory& memory() const { return memory_; }
  [[nodiscard]] const Suspects& suspects() const { return suspects_; }

 private:
  /// What the facts say of the places that an inexact address may be at.
  struct Surveyed {
    bool has_facts = false;
    Known targets{};  // The meet of the pointers there.
  };

  [[nodiscard]] const Surveyed& Survey(const Known& address, std::uint64_t bytes) const;
  [[nodiscard]] Known Compute(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands) const;
  [[nodiscard]] Known LoadFromNode(llvm::Type* type, const Known& address) const;
  [[nodiscard]] Known Offset(llvm::GetElementPtrInst& step, llvm::ArrayRef<Known> operands) const;
  [[nodiscard]] Known Compare(llvm::ICmpInst& comparison, const Known& a, const Known& b) const;
  [[nodiscard]] Known Call(llvm::CallBase& call, llvm::ArrayRef<Known> operands) const;
  [[nodiscard]] Known Search(llvm::CallBase& call, llvm::ArrayRef<Known> operands) const;
  [[nodiscard]] Known Convert(llvm::Constant* number, llvm::Type* type) const;

  const llvm::DataLayout& layout_;
  const ConstantMemory& memory_;
  const Suspects& suspects_;
  HostCode& host_;
  LiveObjects* const live_;
  bool ignores_escapes_ = false;
  mutable std::map<std::pair<Known, std::uint64_t>, Surveyed> surveys_;
};

}  // namespace hotforge::cpu::detail::specializer
