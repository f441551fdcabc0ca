#include "body.hpp"

#include <llvm/ADT/BitVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/xxhash.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "base/cleanup.hpp"
#include "base/liveness.hpp"
#include "exchange/loop_records.hpp"
#include "exchange/names.hpp"

namespace hotforge::cpu::detail::regions {
namespace {

bool IsCallWith(const llvm::Value& value, llvm::StringRef attribute) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  return call != nullptr && call->getAttributes().hasFnAttr(attribute);
}

/// A division by a constant is several times as fast.
void ProbeDivisors(llvm::Function& function) {
  for (llvm::Instruction& division : llvm::instructions(function)) {
    if (!division.isIntDivRem() || llvm::isa<llvm::Constant>(division.getOperand(1)) ||
        !division.getType()->isIntegerTy() || division.getType()->getIntegerBitWidth() > 64) {
      continue;
    }
    auto* const probe = llvm::IRBuilder<>(&division).Insert(new llvm::FreezeInst(division.getOperand(1)));
    probe->setMetadata(kFetchMetadata, llvm::MDNode::get(function.getContext(), {}));
    division.setOperand(1, probe);
  }
}

/// LLVM follows a value through loads and stores far better than through a copy of its struct.
void CopyByWords(llvm::Function& function) {
  constexpr std::uint64_t kMostBytes = 32;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* const copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction);
    const auto* const length = copy != nullptr ? llvm::dyn_cast<llvm::ConstantInt>(copy->getLength()) : nullptr;
    if (length == nullptr || copy->isVolatile() || length->getZExtValue() > kMostBytes ||
        length->getZExtValue() % 8 != 0)
      continue;
    llvm::IRBuilder<> builder(copy);
    const auto at = [&](llvm::Value* start, std::size_t word) {
      return builder.CreatePtrAdd(start, builder.getInt64(8 * word));
    };
    llvm::SmallVector<llvm::Value*> words;
    while (words.size() < length->getZExtValue() / 8)
      words.push_back(
          builder.CreateAlignedLoad(builder.getInt64Ty(), at(copy->getRawSource(), words.size()), llvm::Align(1)));
    for (const auto& [position, word] : llvm::enumerate(words))
      builder.CreateAlignedStore(word, at(copy->getRawDest(), position), llvm::Align(1));
    copy->eraseFromParent();
  }
}

/// A `select` has no edges to count. If a site takes both of these, LLVM makes it a `select` again.
void BranchOnSelects(llvm::Function& function) {
  for (llvm::Instruction* instruction : llvm::to_vector(llvm::make_pointer_range(llvm::instructions(function)))) {
    auto* const select = llvm::dyn_cast<llvm::SelectInst>(instruction);
    if (select != nullptr && select->getType()->isIntOrPtrTy() && !select->getType()->isIntegerTy(1))
      BranchInstead(*select, select->getTrueValue(), select->getFalseValue());
  }
}

/// Gives each `invoke` a landing pad of its own, with nothing else in its block.
void SeparatePads(llvm::Function& function) {
  for (llvm::BasicBlock* shared : llvm::to_vector(llvm::make_pointer_range(function))) {
    llvm::LandingPadInst* const pad = shared->getLandingPadInst();
    if (pad == nullptr) continue;
    llvm::PHINode* const caught = llvm::IRBuilder<>(pad).CreatePHI(pad->getType(), 2);
    for (llvm::BasicBlock* from : llvm::to_vector(llvm::predecessors(shared))) {
      llvm::IRBuilder<> builder(llvm::BasicBlock::Create(function.getContext(), "", &function));
      llvm::cast<llvm::InvokeInst>(from->getTerminator())->setUnwindDest(builder.GetInsertBlock());
      llvm::Value* const own = builder.Insert(pad->clone());
      builder.SetInsertPoint(
          builder.CreateBr(llvm::BasicBlock::Create(function.getContext(), "", &function))->getSuccessor(0));
      builder.CreateBr(shared);
      shared->replacePhiUsesWith(from, builder.GetInsertBlock());
      caught->addIncoming(own, builder.GetInsertBlock());
    }
    pad->replaceAllUsesWith(caught);
    pad->eraseFromParent();
  }
}

/// A call ends its block too, so that the stepper keeps nothing in registers across it, and has a small frame.
void SplitBlocks(llvm::Function& function) {
  for (llvm::Instruction* instruction : llvm::to_vector(llvm::make_pointer_range(llvm::instructions(function)))) {
    const bool is_probe = instruction->hasMetadata(kFetchMetadata);
    const bool is_switch = llvm::isa<llvm::SwitchInst>(instruction) && !instruction->getParent()->isEntryBlock() &&
                           !Body::IsChoice(*instruction->getOperand(0));
    const bool is_call = llvm::isa<llvm::CallInst>(instruction) && !llvm::isa<llvm::IntrinsicInst>(instruction) &&
                         !Body::IsOwnOperation(*instruction);
    llvm::BasicBlock& block = *instruction->getParent();
    if ((is_probe || is_switch || Body::IsOwnOperation(*instruction)) && &*block.getFirstNonPHIIt() != instruction)
      block.splitBasicBlock(instruction);
    if (is_probe || is_call) instruction->getParent()->splitBasicBlock(instruction->getNextNode());
  }
  llvm::SplitAllCriticalEdges(function, llvm::CriticalEdgeSplittingOptions().setMergeIdenticalEdges());
  for (llvm::BasicBlock& block : function) {
    if (block.getUniquePredecessor() != nullptr) llvm::FoldSingleEntryPHINodes(&block);
  }
}

}  // namespace

Body::Body(llvm::Function& function) : function_(function) {
  llvm::EliminateUnreachableBlocks(function);
  CopyByWords(function);
  ProbeDivisors(function);
  BranchOnSelects(function);
  SeparatePads(function);
  SplitBlocks(function);
  for (llvm::BasicBlock& block : function) {
    numbers_.try_emplace(blocks_.emplace_back(&block), numbers_.size());
    llvm::append_range(inputs_.emplace_back(), llvm::make_pointer_range(block.phis()));
  }
  AssignSlots();
}

/// Two values share a slot only if no block has both of them, as inputs or as results that later blocks use.
void Body::AssignSlots() {
  std::vector<llvm::BitVector> taken(blocks_.size());
  for (llvm::Instruction& value : llvm::instructions(function_)) {
    auto blocks = BlocksWhereLive(value);
    if (blocks.empty() && !llvm::isa<llvm::PHINode>(value)) continue;
    for (const llvm::BasicBlock* block : blocks) inputs_[NumberOf(*block)].push_back(&value);
    blocks.insert(value.getParent());
    llvm::BitVector others;
    for (const llvm::BasicBlock* block : blocks) others |= taken[NumberOf(*block)];
    const auto count = static_cast<unsigned>(
        llvm::divideCeil(function_.getDataLayout().getTypeStoreSize(value.getType()).getFixedValue(), kBytesOfASlot));
    others.resize(others.size() + count);
    unsigned first = 0;
    while (others.find_first_in(first, first + count) >= 0) ++first;
    slots_[&value] = first;
    slot_count_ = std::max(slot_count_, first + count);
    for (const llvm::BasicBlock* block : blocks) {
      taken[NumberOf(*block)].resize(slot_count_);
      taken[NumberOf(*block)].set(first, first + count);
    }
  }
}

llvm::Value* Body::CreateSlotAddress(llvm::IRBuilder<>& builder, llvm::Value* slots, const llvm::Value& value) const {
  return builder.CreatePtrAdd(slots, builder.getInt64(slots_.at(&value) * kBytesOfASlot));
}

llvm::Value* Body::CreateSlots(llvm::IRBuilder<>& builder) const {
  return builder.CreateAlloca(llvm::ArrayType::get(builder.getInt64Ty(), slot_count_));
}

std::uint32_t Body::Layout() const {
  std::vector<std::uint32_t> words;
  for (const llvm::BasicBlock* block : blocks_) {
    words.push_back(static_cast<std::uint32_t>(block->size()));
    for (const llvm::Value* input : InputsOf(*block)) words.push_back(slots_.at(input));
  }
  return static_cast<std::uint32_t>(
      llvm::xxh3_64bits({reinterpret_cast<const std::uint8_t*>(words.data()), words.size() * sizeof words[0]}));
}

llvm::Function& Body::AddFunction(llvm::FunctionType* type, const llvm::Twine& name) const {
  auto& added = *llvm::Function::Create(type, llvm::Function::InternalLinkage, name, function_.getParent());
  added.addFnAttrs(llvm::AttrBuilder(added.getContext(), function_.getAttributes().getFnAttrs()));
  added.setUWTableKind(llvm::UWTableKind::Default);
  return added;
}

llvm::Function& Body::AddAdapter(llvm::IRBuilder<>& builder) const {
  llvm::Function& adapter =
      AddFunction(llvm::FunctionType::get(builder.getInt32Ty(), {builder.getInt32Ty(), builder.getPtrTy()}, false),
                  llvm::StringRef(kAdapterName));
  adapter.setLinkage(llvm::GlobalValue::ExternalLinkage);
  if (function_.hasPersonalityFn()) adapter.setPersonalityFn(function_.getPersonalityFn());
  builder.SetInsertPoint(llvm::BasicBlock::Create(adapter.getContext(), "", &adapter));
  return adapter;
}

bool Body::IsCounted(const llvm::BasicBlock& block) {
  const llvm::BasicBlock* const before = block.getUniquePredecessor();
  if (before == nullptr || before->isEntryBlock()) return false;
  const llvm::Instruction& last = *before->getTerminator();
  return before->isEHPad() || (last.getNumSuccessors() > 1 && !llvm::isa<llvm::InvokeInst>(last) &&
                               !IsCallWith(*last.getOperand(0), kMarkerAttribute));
}

std::optional<Body::Marker> Body::MarkerOf(llvm::BasicBlock& block) {
  llvm::Instruction& first = *block.getFirstNonPHIIt();
  if (!IsCallWith(first, kMarkerAttribute)) return std::nullopt;
  const auto number_at = [&first](unsigned i) {
    return llvm::cast<llvm::ConstantInt>(first.getOperand(i))->getSExtValue();
  };
  return Marker{llvm::cast<llvm::CallInst>(&first), first.getOperand(0), number_at(1),
                static_cast<std::uint32_t>(number_at(2))};
}

llvm::Instruction* Body::ProbeOf(llvm::BasicBlock& block) {
  llvm::Instruction& first = *block.getFirstNonPHIIt();
  return first.hasMetadata(kFetchMetadata) ? &first : nullptr;
}

bool Body::IsChoice(const llvm::Value& value) { return IsCallWith(value, kChoiceAttribute); }

bool Body::IsOwnOperation(const llvm::Value& value) { return IsChoice(value) || IsCallWith(value, kMarkerAttribute); }

}  // namespace hotforge::cpu::detail::regions
