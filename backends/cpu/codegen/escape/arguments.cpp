#include "arguments.hpp"

#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/ReplaceConstant.h>

#include "captures.hpp"
#include "exchange/names.hpp"

namespace hotforge::cpu::detail {
namespace {

/// Returns the caller's own data for a parameter, or null if the caller passes that by value.
llvm::Value* CallersData(llvm::Function& adapter, const Declaration& declaration, std::size_t parameter) {
  const ValueType::Form form = declaration.parameters[parameter].type.form;
  if (form != ValueType::Form::kSequence && form != ValueType::Form::kObject) return nullptr;
  llvm::Argument* passed =
      adapter.getArg(static_cast<unsigned>(adapter.arg_size() - declaration.parameters.size() + parameter));
  // The optimizer may have concluded that the argument is not used, or not kept.
  passed->removeAttrs(llvm::AttributeMask(adapter.getAttributes().getParamAttrs(passed->getArgNo())));
  adapter.removeFnAttr(llvm::Attribute::Memory);
  if (form == ValueType::Form::kObject) return passed;
  return llvm::IRBuilder<>(&*adapter.getEntryBlock().getFirstInsertionPt()).CreateLoad(passed->getType(), passed);
}

/// The caller's data has the same contents, so only what has not been folded by now is read from there instead.
bool UseCallersData(llvm::GlobalVariable& copy, const Declaration& declaration, std::size_t parameter) {
  llvm::Function& adapter = *copy.getParent()->getFunction(kAdapterName);
  llvm::convertUsersOfConstantsToInstructions({&copy});
  const bool only_in_adapter = llvm::all_of(copy.users(), [&](const llvm::User* user) {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
    return instruction != nullptr && instruction->getFunction() == &adapter;
  });
  llvm::Value* data = only_in_adapter ? CallersData(adapter, declaration, parameter) : nullptr;
  if (data == nullptr) return false;
  copy.replaceAllUsesWith(data);
  copy.eraseFromParent();
  return true;
}

}  // namespace

std::vector<std::size_t> ReturnArgumentsToCaller(llvm::Module& module, const Declaration& declaration) {
  std::vector<std::size_t> stuck;
  for (std::size_t parameter = 0; parameter < declaration.parameters.size(); ++parameter) {
    llvm::GlobalVariable* copy = module.getNamedGlobal(std::string(kConstantPrefix) + std::to_string(parameter));
    if (copy == nullptr) continue;
    if (!MayBeCaptured(*copy)) {
      copy->setSection("");
      copy->setAlignment(std::max(copy->getAlign().valueOrOne(), llvm::Align(16)));
    } else if (!UseCallersData(*copy, declaration, parameter)) {
      stuck.push_back(parameter);
    }
  }
  return stuck;
}

}  // namespace hotforge::cpu::detail
