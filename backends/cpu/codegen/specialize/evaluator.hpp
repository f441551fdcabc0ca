#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/IR/Instructions.h>

#include "base/host_code.hpp"
#include "constant_memory.hpp"
#include "known.hpp"

namespace hotforge::cpu::detail::specializer {

/// The transfer functions: computes the abstract value of an instruction from the abstract values of its operands. A
/// result is exact only if it holds in every call with the same facts, at whatever addresses the nodes lie. Only the
/// compiling thread uses this class.
class Evaluator {
 public:
  Evaluator(const llvm::DataLayout& layout, const ConstantMemory& memory, HostCode& host)
      : layout_(layout), memory_(memory), host_(host) {}

  /// Phis, allocas, and calls of functions that have a body are left to the analysis.
  [[nodiscard]] Known Evaluate(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands) const;

  [[nodiscard]] const ConstantMemory& memory() const { return memory_; }

 private:
  [[nodiscard]] Known Load(llvm::LoadInst& load, const Known& address) const;
  [[nodiscard]] Known LoadFromNode(llvm::Type* type, const Known& address) const;
  [[nodiscard]] Known Offset(llvm::GetElementPtrInst& step, llvm::ArrayRef<Known> operands) const;
  [[nodiscard]] Known Compare(llvm::ICmpInst& comparison, const Known& a, const Known& b) const;
  [[nodiscard]] Known Call(llvm::CallBase& call, llvm::ArrayRef<Known> operands) const;
  [[nodiscard]] Known Search(llvm::CallBase& call, llvm::ArrayRef<Known> operands) const;
  [[nodiscard]] Known Convert(llvm::Constant* number, llvm::Type* type) const;

  const llvm::DataLayout& layout_;
  const ConstantMemory& memory_;
  HostCode& host_;
};

}  // namespace hotforge::cpu::detail::specializer
