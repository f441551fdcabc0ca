#include "lineage.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "base/cleanup.hpp"
#include "merging.hpp"
#include "slices.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

constexpr llvm::StringRef kWasAChoice = "hotforge.choice";
constexpr std::size_t kMostRevisions = 24;
constexpr std::size_t kMostValuesAfterInlining = 6000;

}  // namespace

bool IsChoice(const llvm::Value& value) {
  if (!llvm::isa<llvm::SelectInst, llvm::ZExtInst, llvm::SExtInst>(value)) return false;
  return llvm::cast<llvm::User>(value).getOperand(0)->getType()->isIntegerTy(1) && !value.getType()->isIntegerTy(1);
}

void RestoreChoices(llvm::Function& residual) {
  for (llvm::BasicBlock& block : residual) {
    auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
    if (branch == nullptr || !branch->hasMetadata(kWasAChoice)) continue;
    // LLVM may put anything between the branch and the phi, so a later run must not find the mark.
    branch->setMetadata(kWasAChoice, nullptr);
    llvm::BasicBlock* const taken = branch->getSuccessor(0);
    llvm::BasicBlock* const join = branch->getSuccessor(1);
    if (taken->getSingleSuccessor() != join) continue;
    // That block only makes addresses afresh.
    block.splice(branch->getIterator(), taken, taken->begin(), taken->getTerminator()->getIterator());
    llvm::IRBuilder<> builder(branch);
    for (llvm::PHINode& phi : join->phis()) {
      phi.setIncomingValueForBlock(&block,
                                   builder.CreateSelect(branch->getCondition(), phi.getIncomingValueForBlock(taken),
                                                        phi.getIncomingValueForBlock(&block)));
    }
    branch->setCondition(builder.getFalse());
  }
}

Lineage::Lineage(llvm::Function& copy, bool is_fresh) : is_fresh_(is_fresh) {
  revisions_.push_back(std::make_unique<Original>(copy));
}

bool Lineage::BranchOnChoices(llvm::ArrayRef<std::uint32_t> slice) {
  return Revise([&](llvm::Function& function, auto copy_of) {
    Values sources = AddressesIn(function);
    for (const std::uint32_t number : slice) sources.insert(copy_of(latest().value(number)));
    ExtendToBackwardSlice(sources, /*through_comparisons=*/false);
    for (llvm::Value* source : llvm::make_filter_range(sources, [](llvm::Value* value) { return IsChoice(*value); })) {
      auto& choice = llvm::cast<llvm::Instruction>(*source);
      llvm::Type* const type = choice.getType();
      llvm::BasicBlock* const before = choice.getParent();
      if (llvm::isa<llvm::SelectInst>(choice)) {
        BranchInstead(choice, choice.getOperand(1), choice.getOperand(2));
      } else {
        BranchInstead(choice, llvm::ConstantInt::getSigned(type, llvm::isa<llvm::ZExtInst>(choice) ? 1 : -1),
                      llvm::Constant::getNullValue(type));
      }
      before->getTerminator()->setMetadata(kWasAChoice, llvm::MDNode::get(function.getContext(), {}));
    }
    return true;
  });
}

bool Lineage::Inline(const llvm::CallBase& call, const Original& callee) {
  if (call.getCalledFunction() == nullptr || call.isMustTailCall() || callee.has_musttail_call() ||
      latest().size() + callee.size() > kMostValuesAfterInlining || &callee == &latest() ||
      !MayInline(callee.function(), latest().function())) {
    return false;
  }
  return Revise([&](llvm::Function& /*function*/, auto copy_of) {
    auto& copy = llvm::cast<llvm::CallBase>(*copy_of(&call));
    copy.setCalledFunction(&callee.function());
    llvm::InlineFunctionInfo unused;
    return llvm::InlineFunction(copy, unused, /*MergeAttributes=*/true).isSuccess();
  });
}

bool Lineage::Revise(
    llvm::function_ref<bool(llvm::Function&, llvm::function_ref<llvm::Value*(const llvm::Value*)>)> edit) {
  if (revisions_.size() == kMostRevisions) return false;
  const Original& before = latest();
  llvm::ValueToValueMapTy values;
  llvm::Function& copy = *llvm::CloneFunction(&before.function(), values);
  if (!edit(copy, [&values](const llvm::Value* value) -> llvm::Value* { return values[value]; })) {
    copy.eraseFromParent();
    return false;
  }
  // Only parameters and inherited objects keep their numbers.
  Original& after = *revisions_.emplace_back(std::make_unique<Original>(copy));
  for (unsigned i = 0; i < copy.arg_size(); ++i) after.context[i] = after.primary[i] = before.primary[i];
  after.roles.insert(before.roles.begin(), before.roles.lower_bound({kFirstOwnObject, INT64_MIN}));
  return true;
}

}  // namespace hotforge::cpu::detail::specializer
