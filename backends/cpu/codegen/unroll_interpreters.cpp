#include "unroll_interpreters.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include <algorithm>

#include "names.hpp"

namespace hotforge::cpu::detail {
namespace {

constexpr std::size_t kMostSteps = 256;
constexpr std::size_t kMostInstructionsBeforeFolding = 40'000;

/// A division by a constant becomes several instructions.
std::size_t WeightOf(const llvm::Instruction& instruction) { return instruction.isIntDivRem() ? 4 : 1; }

bool DecidesABranch(const llvm::Value& value, int depth = 3) {
  return llvm::any_of(value.users(), [depth](const llvm::User* user) {
    if (llvm::isa<llvm::SwitchInst, llvm::BranchInst, llvm::CmpInst>(user)) return true;
    return depth > 0 && llvm::isa<llvm::CastInst, llvm::BinaryOperator, llvm::FreezeInst>(user) &&
           user->getType()->isIntegerTy() &&
           (user->getNumOperands() == 1 || llvm::isa<llvm::Constant>(user->getOperand(1))) &&
           DecidesABranch(*user, depth - 1);
  });
}

/// Says whether this is a load that steps through a constant argument, and whose value decides a branch.
bool ReadsOpcode(llvm::Instruction& instruction, const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  if (load == nullptr || !DecidesABranch(*load)) return false;
  const llvm::SCEV* address = evolution.getSCEV(load->getPointerOperand());
  const auto* base = llvm::dyn_cast<llvm::SCEVUnknown>(evolution.getPointerBase(address));
  return base != nullptr && llvm::isa<llvm::GlobalVariable>(base->getValue()) &&
         base->getValue()->getName().starts_with(kConstantPrefix) &&
         evolution.hasComputableLoopEvolution(address, &loop);
}

/// Estimates the instructions that one step leaves once the loop is unrolled. What is computed from constants alone
/// will fold away. A branch on such a value keeps one of its arms, which are taken to be equally likely, and any other
/// branch keeps them all.
double InstructionsLeftByAStep(llvm::Loop& loop, llvm::LoopStandardAnalysisResults& analyses) {
  llvm::DenseSet<const llvm::Value*> folding;
  const auto is_known = [&](const llvm::Value* value) {
    return llvm::isa<llvm::Constant, llvm::BasicBlock>(value) || folding.contains(value);
  };
  const auto folds = [&](llvm::Instruction& instruction) {
    if (!llvm::isa<llvm::PHINode>(instruction)) {
      return !instruction.mayHaveSideEffects() && llvm::all_of(instruction.operand_values(), is_known);
    }
    return instruction.getParent() == loop.getHeader() && analyses.SE.isSCEVable(instruction.getType()) &&
           analyses.SE.hasComputableLoopEvolution(analyses.SE.getSCEV(&instruction), &loop);
  };
  llvm::DenseMap<const llvm::BasicBlock*, double> chance_of_staying{{loop.getHeader(), 1}};
  double total = 0;
  llvm::LoopBlocksRPO blocks(&loop);
  blocks.perform(&analyses.LI);
  for (llvm::BasicBlock* block : blocks) {
    const double chance = std::min(chance_of_staying.lookup(block), 1.0);
    for (llvm::Instruction& instruction : *block) {
      if (folds(instruction)) {
        folding.insert(&instruction);
      } else if (!llvm::isa<llvm::PHINode>(instruction)) {
        total += chance * static_cast<double>(WeightOf(instruction));
      }
    }
    const auto arms = llvm::count_if(llvm::successors(block), [&](const auto* next) { return loop.contains(next); });
    const bool picks_one = folding.contains(block->getTerminator()) && arms > 0;
    for (const llvm::BasicBlock* next : llvm::successors(block)) {
      chance_of_staying[next] += picks_one ? chance / static_cast<double>(arms) : chance;
    }
  }
  return total;
}

}  // namespace

std::size_t WeightedSize(const llvm::Module& module) {
  constexpr std::size_t kWeightOfALoop = 24;  // The vectorizer makes several copies of it.
  std::size_t size = 0;
  for (const llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    for (const llvm::Instruction& instruction : llvm::instructions(function)) size += WeightOf(instruction);
    llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
    llvm::FindFunctionBackedges(function, back_edges);
    size += kWeightOfALoop * back_edges.size();
  }
  return size;
}

llvm::PreservedAnalyses UnrollInterpreters::run(llvm::Loop& loop, llvm::LoopAnalysisManager& /*manager*/,
                                                llvm::LoopStandardAnalysisResults& analyses,
                                                llvm::LPMUpdater& /*updater*/) const {
  if (!loop.isInnermost() || llvm::hasUnrollTransformation(&loop) != llvm::TM_Unspecified) {
    return llvm::PreservedAnalyses::all();
  }
  const std::size_t steps = analyses.SE.getSmallConstantMaxTripCount(&loop);
  std::size_t size = 0;
  bool interprets = false;
  for (llvm::BasicBlock* block : loop.blocks()) {
    size += block->size();
    for (llvm::Instruction& instruction : *block) interprets |= ReadsOpcode(instruction, loop, analyses.SE);
  }
  if (!interprets || steps == 0 || steps > kMostSteps || steps * size > kMostInstructionsBeforeFolding) {
    return llvm::PreservedAnalyses::all();
  }
  const double growth = static_cast<double>(steps) * InstructionsLeftByAStep(loop, analyses);
  if (growth <= state_->instructions_left) {
    state_->instructions_left -= growth;
    state_->marked_a_loop = true;
    llvm::addStringMetadataToLoop(&loop, "llvm.loop.unroll.full", 1);
  }
  return llvm::PreservedAnalyses::all();
}

}  // namespace hotforge::cpu::detail
