#include "references.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/Instruction.h>

namespace hotforge::plugin {

References ReferencesOf(llvm::GlobalValue& value) {
  References references;
  llvm::SmallSetVector<llvm::Constant*, 16> composites;
  const auto add = [&](llvm::Value* operand) {
    auto* constant = llvm::dyn_cast<llvm::Constant>(operand);
    if (constant == nullptr || llvm::isa<llvm::ConstantData>(constant)) return;
    if (llvm::isa<llvm::GlobalValue, llvm::BlockAddress>(constant)) {
      references.insert(constant);
    } else {
      composites.insert(constant);
    }
  };
  if (auto* function = llvm::dyn_cast<llvm::Function>(&value)) {
    if (function->hasPersonalityFn()) add(function->getPersonalityFn());
    for (llvm::BasicBlock& block : *function) {
      if (llvm::BlockAddress* label = llvm::BlockAddress::lookup(&block)) add(label);
      for (llvm::Instruction& instruction : block) llvm::for_each(instruction.operand_values(), add);
    }
  } else {
    llvm::for_each(value.operand_values(), add);
  }
  for (std::size_t i = 0; i < composites.size(); ++i) llvm::for_each(composites[i]->operand_values(), add);
  return references;
}

llvm::BlockAddress* FirstLabelOf(const llvm::Function& function) {
  for (const llvm::BasicBlock& block : function) {
    if (llvm::BlockAddress* label = llvm::BlockAddress::lookup(&block)) return label;
  }
  return nullptr;
}

}  // namespace hotforge::plugin
