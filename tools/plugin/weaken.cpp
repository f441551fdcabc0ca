#include "weaken.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/TargetParser/Triple.h>

#include "library_calls.hpp"
#include "references.hpp"

namespace hotforge::plugin {
namespace {

/// Says whether the host may need a symbol that its IR does not mention: from assembly, or in a call that the code
/// generator adds.
bool MayBeUsedUnseen(const llvm::GlobalObject& object) {
  const llvm::Module& module = *object.getParent();
  llvm::LibFunc unused{};
  if (llvm::TargetLibraryInfoImpl(llvm::Triple(module.getTargetTriple())).getLibFunc(object.getName(), unused))
    return true;
  const auto names_it = [&object](llvm::StringRef assembly) { return assembly.contains(object.getName()); };
  return names_it(module.getModuleInlineAsm()) || llvm::any_of(module, [&](const llvm::Function& function) {
           return llvm::any_of(llvm::instructions(function), [&](const llvm::Instruction& instruction) {
             const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
             return call != nullptr && call->isInlineAsm()
                        ? names_it(llvm::cast<llvm::InlineAsm>(call->getCalledOperand())->getAsmString())
                        : LibraryFunctionFor(instruction) == object.getName();
           });
         });
}

}  // namespace

void WeakenLostReferences(llvm::Module& module) {
  // Records hang only from markers, which `ReferencesOf` passes over. So this walk sees what the host itself needs.
  llvm::SetVector<llvm::GlobalValue*> needed;
  for (llvm::GlobalValue& value : module.global_values()) {
    if (!value.isDeclaration() && !value.isDiscardableIfUnused()) needed.insert(&value);
  }
  for (std::size_t i = 0; i < needed.size(); ++i) {
    for (llvm::Constant* reference : ReferencesOf(*needed[i])) {
      auto* label = llvm::dyn_cast<llvm::BlockAddress>(reference);
      needed.insert(label != nullptr ? label->getFunction() : llvm::cast<llvm::GlobalValue>(reference));
    }
    // The linker keeps a comdat whole.
    if (const llvm::Comdat* comdat = needed[i]->getComdat()) {
      needed.insert(comdat->getUsers().begin(), comdat->getUsers().end());
    }
  }
  for (llvm::GlobalObject& object : module.global_objects()) {
    if (!object.isDeclaration() || needed.contains(&object) || object.getName().starts_with("llvm.")) continue;
    object.removeDeadConstantUsers();
    if (object.use_empty() || MayBeUsedUnseen(object)) continue;
    object.setLinkage(llvm::GlobalValue::ExternalWeakLinkage);
    object.setDSOLocal(object.isImplicitDSOLocal());
    if (auto* function = llvm::dyn_cast<llvm::Function>(&object)) {
      // A call of it may remain in a function that only the records keep.
      function->removeFnAttr("dontcall-error");
      function->removeFnAttr("dontcall-warn");
    }
  }
}

}  // namespace hotforge::plugin
