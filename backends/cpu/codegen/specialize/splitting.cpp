#include "splitting.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>

#include <vector>

#include "base/cleanup.hpp"
#include "resume_function.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

// All of these are in instructions.
constexpr std::size_t kLongFunction = 4000;
constexpr std::size_t kPart = 400;
constexpr std::size_t kLongBlock = 100;

using Part = std::vector<llvm::BasicBlock*>;

void SplitLongBlocks(llvm::Function& function) {
  for (llvm::BasicBlock* block : llvm::to_vector(llvm::make_pointer_range(function))) {
    llvm::SmallVector<llvm::Instruction*> cuts;
    std::size_t length = 0;
    for (llvm::Instruction& instruction : *block) {
      // Phis and local variables must stay at the start, and a `musttail` call next to its `ret`.
      if (llvm::isa<llvm::PHINode, llvm::AllocaInst>(instruction) || instruction.isEHPad()) cuts.clear(), length = 0;
      if (++length % kLongBlock == 0 && !instruction.isTerminator()) cuts.push_back(&instruction);
    }
    for (llvm::Instruction* cut : llvm::reverse(cuts)) block->splitBasicBlock(cut);
  }
}

/// Returns the blocks that `first` dominates and `end` does not, or none if they have another way in.
Part PartBetween(llvm::DomTreeNode& first, const llvm::DomTreeNode& end) {
  llvm::SetVector<llvm::BasicBlock*, Part> blocks;
  for (auto node = llvm::df_begin(&first); node != llvm::df_end(&first);) {
    if (*node == &end) {
      node.skipChildren();
      continue;
    }
    if (!llvm::isa<llvm::ReturnInst, llvm::ResumeInst>(node->getBlock()->getTerminator()))
      blocks.insert(node->getBlock());
    ++node;
  }
  const auto is_closed = [&](llvm::BasicBlock* block) {
    return llvm::all_of(llvm::predecessors(block), [&](llvm::BasicBlock* before) { return blocks.contains(before); });
  };
  return llvm::all_of(llvm::drop_begin(blocks), is_closed) ? blocks.takeVector() : Part();
}

std::vector<Part> PartsOf(llvm::Function& function) {
  llvm::DominatorTree dominators(function);
  llvm::DenseMap<const llvm::DomTreeNode*, std::size_t> sizes;
  for (const llvm::DomTreeNode* node : llvm::post_order(dominators.getRootNode())) {
    const std::size_t size = sizes[node] += node->getBlock()->size();
    sizes[node->getIDom()] += size;
  }
  std::vector<llvm::DomTreeNode*> spine{dominators.getRootNode()};
  while (!spine.back()->isLeaf()) {
    spine.push_back(
        *llvm::max_element(spine.back()->children(), [&](auto* a, auto* b) { return sizes[a] < sizes[b]; }));
  }
  std::vector<Part> parts;
  for (std::size_t first = 1, end = 1; first < spine.size(); ++first) {
    while (end < spine.size() && sizes[spine[first]] < sizes[spine[end]] + kPart) ++end;
    if (end == spine.size() || sizes[spine[end]] < kPart / 2) break;
    Part part = PartBetween(*spine[first], *spine[end]);
    if (part.empty()) continue;
    parts.push_back(std::move(part));
    first = end - 1;
  }
  return parts;
}

}  // namespace

void SplitLongFunctions(const Workspace& workspace) {
  const auto is_long = [](const llvm::Function& function) { return function.getInstructionCount() > kLongFunction; };
  // This loop also visits the parts, which are added at the end.
  for (llvm::Function& function : *workspace.module) {
    if (!is_long(function) || IsResumeFunction(function)) continue;
    // Local variables must be in registers before their uses are spread over several functions.
    FoldConstants(workspace, function);
    if (!is_long(function)) continue;
    SplitLongBlocks(function);
    const llvm::CodeExtractorAnalysisCache cache(function);
    for (const Part& part : PartsOf(function)) {
      llvm::CodeExtractor extractor(part);
      if (llvm::Function* made = extractor.isEligible() ? extractor.extractCodeRegion(cache) : nullptr)
        ForbidInlining(*made);
    }
  }
}

}  // namespace hotforge::cpu::detail::specializer
