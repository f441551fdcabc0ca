#include "cloning.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <array>

#include "copyable.hpp"
#include "references.hpp"

namespace hotforge::plugin {
namespace {

/// Returns the value from which the function's marker measures the distance to a record, or null if it has none.
const llvm::Value* OriginOfMarker(const llvm::Function& function) {
  using llvm::Instruction;
  // The last member of a marker is `trunc(record - ptrtoint(origin))`.
  const llvm::Constant* part = function.hasPrefixData() ? function.getPrefixData()->getAggregateElement(1) : nullptr;
  for (const unsigned opcode : std::array<unsigned, 3>{Instruction::Trunc, Instruction::Sub, Instruction::PtrToInt}) {
    const auto* expression = llvm::dyn_cast_or_null<llvm::ConstantExpr>(part);
    if (expression == nullptr || expression->getOpcode() != opcode) return nullptr;
    part = expression->getOperand(expression->getNumOperands() - 1);
  }
  return part;
}

/// Leaves a marker that says the function cannot be copied.
void ClearDistance(llvm::Function& function) {
  const auto* marker = llvm::cast<llvm::ConstantStruct>(function.getPrefixData());
  function.setPrefixData(llvm::ConstantStruct::get(marker->getType(), marker->getOperand(0),
                                                   llvm::Constant::getNullValue(marker->getOperand(1)->getType())));
}

/// For -fwhole-program-vtables and -fsanitize=cfi, ThinLTO's writer moves the vtables to a second module, along with
/// the virtual functions that the linker may evaluate. It declares there all that those mention, and crashes if such
/// a declaration has a distance into the first module.
References DeclaredBesideVtables(llvm::Module& module) {
  const auto flag = [&module](llvm::StringRef name, bool otherwise) {
    const auto* value = llvm::mdconst::extract_or_null<llvm::ConstantInt>(module.getModuleFlag(name));
    return value != nullptr ? !value->isZero() : otherwise;
  };
  References declared;
  if (!flag("EnableSplitLTOUnit", false) || !flag("ThinLTO", true)) return declared;
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (!variable.hasMetadata(llvm::LLVMContext::MD_type)) continue;
    for (llvm::Constant* entry : ReferencesOf(variable)) {
      declared.insert(entry);
      auto* function = llvm::dyn_cast<llvm::Function>(entry);
      const bool may_be_evaluated = function != nullptr && function->getReturnType()->isIntegerTy() &&
                                    !function->arg_empty() && function->getArg(0)->use_empty();
      if (may_be_evaluated) declared.set_union(ReferencesOf(*function));
    }
  }
  return declared;
}

/// The linker's optimizer clones a function for a constant argument, unless any of its blocks has a call that must not
/// be duplicated. It then deletes this block, which nothing reaches. The attribute on the function itself would also
/// keep its callers from being inlined or unrolled.
void ForbidCloning(llvm::Function& function) {
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(function.getContext(), "", &function));
  builder.CreateIntrinsic(builder.getVoidTy(), llvm::Intrinsic::donothing, {})->setCannotDuplicate();
  builder.CreateUnreachable();
}

}  // namespace

llvm::PreservedAnalyses GuardMarkersFromCloning::run(llvm::Module& module, llvm::ModuleAnalysisManager& /*manager*/) {
  const References declared_elsewhere = DeclaredBesideVtables(module);
  const bool is_for_lto = IsForLto(module);
  for (llvm::Function& function : module) {
    const llvm::Value* const origin = OriginOfMarker(function);
    if (origin == nullptr) continue;
    // There are clones already if IR with markers has been optimized again.
    if (origin != &function || declared_elsewhere.contains(&function)) {
      ClearDistance(function);
    } else if (is_for_lto) {
      ForbidCloning(function);
    }
  }
  return is_for_lto ? llvm::PreservedAnalyses::none() : llvm::PreservedAnalyses::all();
}

}  // namespace hotforge::plugin
