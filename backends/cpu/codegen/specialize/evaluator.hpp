#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/IR/Instructions.h>

#include "base/host_code.hpp"
#include "constant_memory.hpp"
#include "known.hpp"

namespace hotforge::cpu::detail::specializer {

/// Works out what is known of one instruction's result from what is known of its operands. A result is exact only if
/// it holds in every call that has these facts, wherever its nodes lie. Only the compiling thread uses it.
class Evaluator {
 public:
  Evaluator(const llvm::DataLayout& layout, const ConstantMemory& memory, HostCode& host)
      : layout_(layout), memory_(memory), host_(host) {}

  /// It knows nothing of phis, allocas, and calls of functions that have a body.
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
