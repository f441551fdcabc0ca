#include "permanent.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Operator.h>

#include "base/cleanup.hpp"
#include "base/copy_module.hpp"
#include "captures.hpp"
#include "exchange/compiler.hpp"
#include "exchange/names.hpp"

namespace hotforge::cpu::detail {
namespace {

constexpr llvm::StringRef kPermanentPrefix = "hotforge.permanent.";

/// A table of 32-bit distances must stay next to what it points to.
bool IsInTableOfDistances(const llvm::Value& value, bool as_integer = false) {
  return llvm::any_of(value.users(), [as_integer](const llvm::User* user) {
    if (llvm::isa<llvm::GlobalValue>(user)) return as_integer;
    return llvm::isa<llvm::Constant>(user) &&
           IsInTableOfDistances(*user, as_integer || llvm::isa<llvm::PtrToIntOperator>(user));
  });
}

bool HoldsDistances(const llvm::Constant& constant) {
  if (llvm::isa<llvm::GlobalValue, llvm::BlockAddress>(constant)) return false;
  if (const auto* address = llvm::dyn_cast<llvm::PtrToIntOperator>(&constant)) {
    return !llvm::isa<llvm::BlockAddress>(address->getPointerOperand());
  }
  return llvm::any_of(constant.operand_values(),
                      [](const llvm::Value* part) { return HoldsDistances(*llvm::cast<llvm::Constant>(part)); });
}

/// Returns nothing unless the variable's contents are plain bytes.
std::optional<PlainConstant> AsPlainConstant(llvm::GlobalVariable& variable) {
  llvm::Constant* contents = variable.getInitializer();
  if (contents->needsRelocation() || IsInTableOfDistances(variable)) return std::nullopt;
  const llvm::DataLayout& layout = variable.getParent()->getDataLayout();
  std::string bytes(layout.getTypeAllocSize(contents->getType()), '\0');
  llvm::Type* byte_type = llvm::Type::getInt8Ty(variable.getContext());
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const llvm::Constant* byte = llvm::ConstantFoldLoadFromConst(contents, byte_type, llvm::APInt(64, i), layout);
    if (byte == nullptr || !llvm::isa<llvm::ConstantInt, llvm::UndefValue>(byte)) return std::nullopt;
    if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(byte))
      bytes[i] = static_cast<char>(number->getZExtValue());
  }
  const std::size_t alignment = layout.getPreferredAlign(&variable).value();
  // It is named by its contents, so that every specialization finds the same copy. Only literals may share an address
  // with others of equal contents.
  std::string name = kPermanentPrefix.str() + Digest(bytes).substr(0, 16);
  if (!variable.hasGlobalUnnamedAddr()) name += '.' + variable.getName().str();
  return PlainConstant{std::move(name), alignment, std::move(bytes)};
}

}  // namespace

PermanentPart SplitOffPermanentPart(llvm::Module& module) {
  for (llvm::GlobalAlias& alias : llvm::make_early_inc_range(module.aliases())) {
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }
  llvm::SmallVector<llvm::GlobalObject*> captured;
  for (llvm::GlobalObject& object : module.global_objects()) {
    if (object.isDeclarationForLinker() || !object.hasLocalLinkage()) continue;
    const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&object);
    if (MayBeCaptured(object) || LabelMayBeCaptured(object) ||
        (variable != nullptr && HoldsDistances(*variable->getInitializer()))) {
      captured.push_back(&object);
    }
  }

  PermanentPart part;
  llvm::SmallVector<llvm::GlobalObject*> with_addresses;
  for (llvm::GlobalObject* object : captured) {
    auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(object);
    std::optional<PlainConstant> plain = variable != nullptr ? AsPlainConstant(*variable) : std::nullopt;
    object->setName(plain ? plain->name : (kPermanentPrefix + object->getName()).str());
    object->setLinkage(llvm::GlobalValue::ExternalLinkage);
    if (plain) {
      plain->name = object->getName();  // LLVM adds a number to a name that is taken.
      part.constants.push_back(*std::move(plain));
      MakeImport(*object);
    } else {
      with_addresses.push_back(object);
    }
  }
  if (with_addresses.empty()) return part;

  // Whatever else these reach is not captured, so it does no harm that both modules have a copy.
  part.module = CopyModule(module, module.getContext());
  part.module->getFunction(kAdapterName)->setLinkage(llvm::GlobalValue::InternalLinkage);
  RemoveUnreachable(*part.module);
  for (llvm::GlobalObject* object : with_addresses) MakeImport(*object);
  RemoveUnreachable(module);
  return part;
}

}  // namespace hotforge::cpu::detail
