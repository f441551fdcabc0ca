#include "steady_loops.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include <deque>

#include "import/barriers.hpp"
#include "loop_spans.hpp"

namespace hotforge::cpu::detail::regions {
namespace {

constexpr std::uint32_t kRoundsBetweenLooks = 512;

/// Writes the steady copy of one loop. It is a local variable of the pass.
class SteadyLoop {
 public:
  SteadyLoop(const llvm::Loop& loop, LoopSpans spans)
      : header_(*loop.getHeader()),
        latch_(loop.getLoopLatch()),
        blocks_(loop.block_begin(), loop.block_end()),
        spans_(std::move(spans)),
        builder_(header_.getContext()) {}

  void Write() {
    SplitBlocks();
    CopyBlocks();
    CloseLoops();
    for (const Span& moving : spans_.moving) CheckStores(moving);
    UseEitherCopy();
    KeepSpansApart();
  }

 private:
  template <std::derived_from<llvm::Value> T>
  T* CopyOf(T* original) {
    llvm::Value* const copy = copies_.lookup(original);
    return copy != nullptr ? llvm::cast<T>(copy) : original;
  }
  llvm::BasicBlock* NewBlock() { return llvm::BasicBlock::Create(header_.getContext(), "", header_.getParent()); }
  void BranchMostly(llvm::Value* condition, llvm::BasicBlock* usual, llvm::BasicBlock* rare) {
    builder_.CreateCondBr(condition, usual, rare, llvm::MDBuilder(header_.getContext()).createLikelyBranchWeights());
  }
  llvm::Value* At(llvm::Value* base, std::int64_t offset) {
    return builder_.CreatePtrAdd(base, llvm::ConstantInt::getSigned(builder_.getInt64Ty(), offset));
  }

  /// Two ranges overlap if the distance between them is within the sum of their lengths, which takes one comparison.
  llvm::Value* AreApart(llvm::Value* base, const Span& span, const Span& fixed) {
    const auto number = [this](llvm::Value* address) {
      return builder_.CreatePtrToInt(address, builder_.getInt64Ty());
    };
    llvm::Value* const distance = builder_.CreateSub(number(base), number(At(fixed.base, fixed.begin - span.end + 1)));
    const auto lengths = static_cast<std::uint64_t>(span.end - span.begin + fixed.end - fixed.begin - 1);
    return builder_.CreateFreeze(builder_.CreateICmpUGE(distance, builder_.getInt64(lengths)));
  }

  /// The back edge and each moving span then start a block.
  void SplitBlocks() {
    llvm::BasicBlock* const edge = NewBlock();
    llvm::IRBuilder<>(edge).CreateBr(&header_);
    latch_->getTerminator()->replaceSuccessorWith(&header_, edge);
    for (llvm::PHINode& phi : header_.phis()) {
      llvm::Value* const next = phi.getIncomingValueForBlock(latch_);
      phi.removeIncomingValueIf([&](unsigned i) { return phi.getIncomingBlock(i) == latch_; }, false);
      phi.addIncoming(next, edge);
    }
    blocks_.insert(latch_ = edge);
    for (const Span& moving : spans_.moving)
      blocks_.insert(moving.accesses.front()->getParent()->splitBasicBlock(moving.accesses.front()));
  }

  void CopyBlocks() {
    llvm::SmallVector<llvm::BasicBlock*> copies;
    for (llvm::BasicBlock* block : blocks_)
      copies_[block] = copies.emplace_back(llvm::CloneBasicBlock(block, copies_, "", header_.getParent()));
    llvm::remapInstructionsInBlocks(copies, copies_);
    for (llvm::BasicBlock* block : blocks_) {
      for (llvm::BasicBlock* next : llvm::successors(block)) {
        if (blocks_.contains(next)) continue;
        for (llvm::PHINode& phi : next->phis())
          phi.addIncoming(CopyOf(phi.getIncomingValueForBlock(block)), CopyOf(block));
      }
    }
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(*CopyOf(&header_))) {
      if (IsBarrier(instruction)) instruction.eraseFromParent();
    }
  }

  void CloseLoops() {
    llvm::BasicBlock* const steady = CopyOf(&header_);
    llvm::BasicBlock* const steady_latch = CopyOf(latch_);
    llvm::BasicBlock* const start = NewBlock();
    llvm::IRBuilder<>(start).CreateBr(steady);
    for (llvm::PHINode& phi : header_.phis()) {
      llvm::PHINode& copy = *CopyOf(&phi);
      copy.removeIncomingValueIf([&](unsigned i) { return copy.getIncomingBlock(i) != steady_latch; }, false);
      phi.addIncoming(copy.getIncomingValue(0), steady_latch);
      copy.addIncoming(phi.getIncomingValueForBlock(latch_), start);
    }
    builder_.SetInsertPoint(steady, steady->begin());
    llvm::PHINode* const rounds = builder_.CreatePHI(builder_.getInt32Ty(), 2);
    rounds->addIncoming(builder_.getInt32(kRoundsBetweenLooks), start);
    steady_latch->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(steady_latch);
    rounds->addIncoming(builder_.CreateSub(rounds, builder_.getInt32(1)), steady_latch);
    BranchMostly(builder_.CreateIsNotNull(rounds->getIncomingValue(1)), steady, &header_);

    latch_->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(latch_);
    BranchMostly(CanStart(), start, &header_);
  }

  llvm::Value* CanStart() {
    llvm::Value* holds = builder_.getTrue();
    for (const auto& [position, span] : llvm::enumerate(spans_.fixed)) {
      for (const Span& other : llvm::ArrayRef(spans_.fixed).take_front(position)) {
        if (span.is_written || other.is_written) holds = builder_.CreateAnd(AreApart(span.base, span, other), holds);
      }
      for (const Span::Early& early : span.early) {
        llvm::LoadInst* const load =
            builder_.CreateAlignedLoad(early.load->getType(), At(span.base, early.offset), llvm::Align(1));
        load->setNoSanitizeMetadata();
        if (early.expected != nullptr) holds = builder_.CreateAnd(builder_.CreateICmpEQ(load, early.expected), holds);
      }
    }
    return holds;
  }

  void CheckStores(const Span& moving) {
    llvm::BasicBlock* const own = moving.accesses.front()->getParent();
    llvm::Instruction* const step = CopyOf(own)->getSinglePredecessor()->getTerminator();
    builder_.SetInsertPoint(step);
    for (const Span& fixed : spans_.fixed) {
      llvm::BasicBlock* const next = NewBlock();
      BranchMostly(AreApart(CopyOf(moving.base), moving, fixed), next, own);
      builder_.SetInsertPoint(next);
    }
    step->removeFromParent();
    builder_.Insert(step);
  }

  /// Code in the loop itself, and after it, may now be reached from the copy too.
  void UseEitherCopy() {
    std::vector<llvm::Instruction*> values;
    for (llvm::BasicBlock* block : blocks_) llvm::append_range(values, llvm::make_pointer_range(*block));
    for (llvm::Instruction* value : values) {
      if (value->use_empty() || CopyOf(value) == value) continue;
      llvm::SSAUpdater definitions;
      definitions.Initialize(value->getType(), "");
      definitions.AddAvailableValue(value->getParent(), value);
      definitions.AddAvailableValue(CopyOf(value)->getParent(), CopyOf(value));
      for (llvm::Use* use : llvm::to_vector(llvm::make_pointer_range(value->uses()))) {
        const auto* user = llvm::cast<llvm::Instruction>(use->getUser());
        if (user->getParent() != value->getParent() || llvm::isa<llvm::PHINode>(user)) definitions.RewriteUse(*use);
      }
    }
  }

  void KeepSpansApart() {
    llvm::MDBuilder builder(header_.getContext());
    llvm::MDNode* const domain = builder.createAnonymousAliasScopeDomain();
    llvm::SmallVector<llvm::Metadata*> scopes;
    for (std::size_t i = 0; i < spans_.fixed.size(); ++i) scopes.push_back(builder.createAnonymousAliasScope(domain));
    const auto mark = [&](const Span& span, unsigned kind, llvm::ArrayRef<llvm::Metadata*> list) {
      for (llvm::Instruction* access : span.accesses)
        CopyOf(access)->setMetadata(kind, llvm::MDNode::get(header_.getContext(), list));
    };
    for (const auto& [span, scope] : llvm::zip(spans_.fixed, scopes)) {
      llvm::SmallVector<llvm::Metadata*> others(scopes);
      llvm::erase(others, scope);
      mark(span, llvm::LLVMContext::MD_alias_scope, scope);
      mark(span, llvm::LLVMContext::MD_noalias, others);
    }
    for (const Span& span : spans_.moving) mark(span, llvm::LLVMContext::MD_noalias, scopes);
  }

  llvm::BasicBlock& header_;
  llvm::BasicBlock* latch_;
  llvm::SetVector<llvm::BasicBlock*> blocks_;
  const LoopSpans spans_;
  llvm::IRBuilder<> builder_;
  llvm::ValueToValueMapTy copies_;
};

/// Returns whether the loop, or one within it, has been chosen.
bool Choose(const llvm::Loop& loop, const llvm::DominatorTree& dominators, std::deque<SteadyLoop>& chosen) {
  bool has_chosen = false;
  for (const llvm::Loop* inner : loop) has_chosen |= Choose(*inner, dominators, chosen);
  // Only a loop of the guest's has a barrier.
  if (has_chosen || loop.getLoopLatch() == nullptr || llvm::none_of(*loop.getHeader(), IsBarrier)) return has_chosen;
  std::optional<LoopSpans> spans = FindSpans(loop, dominators);
  return spans && (chosen.emplace_back(loop, *std::move(spans)), true);
}

}  // namespace

llvm::PreservedAnalyses AddSteadyLoops::run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  std::deque<SteadyLoop> chosen;
  for (const llvm::Loop* loop : analyses.getResult<llvm::LoopAnalysis>(function))
    Choose(*loop, analyses.getResult<llvm::DominatorTreeAnalysis>(function), chosen);
  for (SteadyLoop& loop : chosen) loop.Write();
  return chosen.empty() ? llvm::PreservedAnalyses::all() : llvm::PreservedAnalyses::none();
}

}  // namespace hotforge::cpu::detail::regions
