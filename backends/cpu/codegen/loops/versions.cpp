#include "versions.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace hotforge::cpu::detail::loops {
namespace {

constexpr const char* kFallback = "hotforge.for_overlap";

}  // namespace

std::size_t SizeOf(const llvm::Loop& loop) {
  std::size_t size = 0;
  for (const llvm::BasicBlock* block : loop.blocks()) size += block->size();
  return size;
}

llvm::BranchInst& AddFallback(llvm::Loop& loop, llvm::DominatorTree& dominators, llvm::LoopInfo& loops) {
  llvm::BasicBlock* check = loop.getLoopPreheader();
  llvm::SmallVector<llvm::BasicBlock*> exits;
  loop.getUniqueExitBlocks(exits);
  llvm::BasicBlock* start = llvm::SplitBlock(check, check->getTerminator(), &dominators, &loops);

  llvm::ValueToValueMapTy copies;
  llvm::SmallVector<llvm::BasicBlock*> blocks;
  llvm::Loop& plain =
      *llvm::cloneLoopWithPreheader(start, check, &loop, copies, ".overlapping", &loops, &dominators, blocks);
  llvm::remapInstructionsInBlocks(blocks, copies);
  for (llvm::BasicBlock* exit : exits) {
    for (llvm::PHINode& result : exit->phis()) {
      for (const unsigned i : llvm::seq(result.getNumIncomingValues())) {
        llvm::Value* copy = copies.lookup(result.getIncomingValue(i));
        result.addIncoming(copy != nullptr ? copy : result.getIncomingValue(i),
                           llvm::cast<llvm::BasicBlock>(copies[result.getIncomingBlock(i)]));
      }
    }
  }
  auto* const choice =
      llvm::BranchInst::Create(start, plain.getLoopPreheader(), llvm::ConstantInt::getTrue(check->getContext()));
  llvm::ReplaceInstWithInst(check->getTerminator(), choice);
  dominators.recalculate(*check->getParent());
  for (llvm::Loop* version : {&loop, &plain})
    llvm::formDedicatedExitBlocks(version, &dominators, &loops, nullptr, /*PreserveLCSSA=*/true);
  for (llvm::Loop* inner : plain.getLoopsInPreorder()) llvm::addStringMetadataToLoop(inner, kFallback, 1);
  return *choice;
}

bool IsFallback(const llvm::Loop& loop) { return llvm::getBooleanLoopAttribute(&loop, kFallback); }

void MarkApart(const llvm::Loop& loop, llvm::ArrayRef<Accesses> groups,
               llvm::ArrayRef<std::pair<std::size_t, std::size_t>> pairs) {
  llvm::LLVMContext& context = loop.getHeader()->getContext();
  llvm::MDBuilder builder(context);
  llvm::MDNode* domain = builder.createAnonymousAliasScopeDomain();
  const auto scopes = llvm::map_to_vector(groups, [&](const Accesses& /*group*/) {
    return llvm::MDNode::get(context, builder.createAnonymousAliasScope(domain));
  });
  const auto add = [&](std::size_t group, unsigned kind, llvm::MDNode* scope) {
    for (llvm::Instruction* access : groups[group])
      access->setMetadata(kind, llvm::MDNode::concatenate(access->getMetadata(kind), scope));
  };
  for (std::size_t i = 0; i < scopes.size(); ++i) add(i, llvm::LLVMContext::MD_alias_scope, scopes[i]);
  for (const auto& [i, j] : pairs) {
    add(i, llvm::LLVMContext::MD_noalias, scopes[j]);
    add(j, llvm::LLVMContext::MD_noalias, scopes[i]);
  }
  // This emits no code, but keeps LLVM from applying the scopes across two runs.
  if (llvm::isPotentiallyReachable(loop.getHeader(), loop.getLoopPreheader())) {
    llvm::IRBuilder<>(loop.getLoopPreheader()->getTerminator())
        .CreateFence(llvm::AtomicOrdering::SequentiallyConsistent, llvm::SyncScope::SingleThread);
  }
}

}  // namespace hotforge::cpu::detail::loops
