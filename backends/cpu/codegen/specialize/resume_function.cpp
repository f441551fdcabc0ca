#include "resume_function.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include <set>

#include "base/cleanup.hpp"
#include "base/frame_use.hpp"
#include "base/host_code.hpp"
#include "base/liveness.hpp"
#include "slices.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

/// Returns a new block that starts just after the instruction.
llvm::BasicBlock* SplitAfter(llvm::Instruction& instruction) {
  auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&instruction);
  if (invoke == nullptr) return instruction.getParent()->splitBasicBlock(instruction.getNextNode());
  auto* edge = llvm::BasicBlock::Create(invoke->getContext(), "", invoke->getFunction());
  llvm::IRBuilder<>(edge).CreateBr(invoke->getNormalDest());
  invoke->getNormalDest()->replacePhiUsesWith(invoke->getParent(), edge);
  invoke->setNormalDest(edge);
  return edge;
}

/// Has each use of `value` take whichever definition reaches it: the value's own, or its load at a landing.
void UseEither(llvm::Value& value, llvm::ArrayRef<llvm::Instruction*> loads) {
  llvm::SSAUpdater definitions;
  definitions.Initialize(value.getType(), "");
  auto* own = llvm::dyn_cast<llvm::Instruction>(&value);
  if (own != nullptr) definitions.AddAvailableValue(own->getParent(), own);
  for (llvm::Instruction* load : loads) definitions.AddAvailableValue(load->getParent(), load);
  for (llvm::Use* use : llvm::to_vector(llvm::make_pointer_range(value.uses()))) {
    const auto* user = llvm::cast<llvm::Instruction>(use->getUser());
    if (own == nullptr || user->getParent() != own->getParent() || llvm::isa<llvm::PHINode>(user))
      definitions.RewriteUse(*use);
  }
}

}  // namespace

bool IsResumeFunction(const llvm::Value& callee) {
  const auto* function = llvm::dyn_cast<llvm::Function>(&callee);
  return function != nullptr && function->hasFnAttribute(kCallsOnlyTheHost);
}

bool ResumeFunction::CanBeMadeOf(const llvm::Function& function) {
  return !function.isVarArg() && llvm::none_of(llvm::instructions(function), UsesOwnFrame);
}

ResumeFunction::ResumeFunction(const Original& original) : original_(original) {
  llvm::Function& source = original.function();
  llvm::LLVMContext& context = source.getContext();
  auto* type = llvm::FunctionType::get(source.getReturnType(),
                                       {llvm::Type::getInt32Ty(context), llvm::PointerType::get(context, 0)}, false);
  function_ =
      llvm::Function::Create(type, llvm::Function::InternalLinkage, source.getName() + ".resume", source.getParent());
  function_->addFnAttrs(llvm::AttrBuilder(context, source.getAttributes().getFnAttrs()));
  for (const auto attribute : {llvm::Attribute::Memory, llvm::Attribute::AllocSize, llvm::Attribute::AllocKind,
                               llvm::Attribute::Speculatable}) {
    function_->removeFnAttr(attribute);
  }
  ForbidInlining(*function_);
  function_->addFnAttr(kCallsOnlyTheHost);
  for (std::uint32_t number = 0; number < original.size(); ++number) {
    for (const llvm::BasicBlock* block : BlocksWhereLive(*original.value(number)))
      live_at_start_[block].push_back(number);
  }
}

const ResumeFunction::Landing& ResumeFunction::LandingAt(const llvm::Instruction& instruction, Side side) {
  if (const auto* found = landings_.find({&instruction, side}); found != landings_.end()) return found->second;
  const llvm::BasicBlock& block = *instruction.getParent();
  std::set<std::uint32_t> live;
  const auto use = [&](const llvm::Value* value) {
    if (IsVariable(value)) live.insert(original_.NumberOf(value));
  };
  for (const llvm::BasicBlock* next : llvm::successors(&block)) {
    if (instruction.isTerminator() && side == Side::kAfter && next->isEHPad()) continue;
    for (const std::uint32_t number : live_at_start_[next]) live.insert(number);
    for (const llvm::PHINode& phi : next->phis()) use(phi.getIncomingValueForBlock(&block));
  }
  const llvm::Instruction* const last_done = side == Side::kAfter ? &instruction : instruction.getPrevNode();
  for (const llvm::Instruction* later = block.getTerminator(); later != last_done; later = later->getPrevNode()) {
    live.erase(original_.NumberOf(later));
    llvm::for_each(later->operand_values(), use);
  }
  Landing landing{static_cast<std::uint32_t>(landings_.size()), {}, nullptr};
  llvm::SmallVector<llvm::Type*> types;
  for (const std::uint32_t number : live)
    types.push_back(landing.live.emplace_back(original_.value(number))->getType());
  landing.type = llvm::StructType::get(block.getContext(), types);
  return landings_[{&instruction, side}] = std::move(landing);
}

void ResumeFunction::Define() {
  llvm::ValueToValueMapTy copies;
  llvm::Function& body = *llvm::CloneFunction(&original_.function(), copies);
  llvm::LLVMContext& context = body.getContext();
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(context, "", function_));
  function_->splice(function_->end(), &body);
  if (body.hasPersonalityFn()) function_->setPersonalityFn(body.getPersonalityFn());
  function_->setSubprogram(body.getSubprogram());
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(*function_))) {
    if (ForgetPlace(instruction)) instruction.eraseFromParent();
  }

  auto* nowhere = llvm::BasicBlock::Create(context, "", function_);
  llvm::SwitchInst* const start = builder.CreateSwitch(function_->getArg(0), nowhere);
  llvm::IRBuilder<>(nowhere).CreateUnreachable();
  llvm::MapVector<llvm::Value*, llvm::SmallVector<llvm::Instruction*>> loads;
  for (const auto& [where, landing] : landings_) {
    builder.SetInsertPoint(llvm::BasicBlock::Create(context, "", function_));
    start->addCase(builder.getInt32(landing.number), builder.GetInsertBlock());
    for (const auto& [i, value] : llvm::enumerate(landing.live)) {
      llvm::Value* const place = builder.CreateStructGEP(landing.type, function_->getArg(1), static_cast<unsigned>(i));
      loads[copies[value]].push_back(builder.CreateLoad(value->getType(), place));
    }
    auto& instruction = *llvm::cast<llvm::Instruction>(copies[where.first]);
    builder.CreateBr(where.second == Side::kAfter ? SplitAfter(instruction)
                                                  : instruction.getParent()->splitBasicBlock(&instruction));
  }
  for (const auto& [value, at_landings] : loads) UseEither(*value, at_landings);
  // Only code that no landing reaches still uses a parameter.
  for (llvm::Argument& parameter : body.args())
    parameter.replaceAllUsesWith(llvm::PoisonValue::get(parameter.getType()));
  body.eraseFromParent();
  llvm::EliminateUnreachableBlocks(*function_);
}

}  // namespace hotforge::cpu::detail::specializer
