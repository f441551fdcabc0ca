#include "collectives.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/UniformityAnalysis.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <array>
#include <map>

#include "base/cleanup.hpp"
#include "base/pass_runner.hpp"

namespace hotforge::cpu::detail::gpu {
namespace {

constexpr llvm::StringRef kNumber = "hotforge.collective";

/// Clang marks every call and all assembly as convergent, so assembly is judged by its text.
bool IsCollective(const llvm::CallBase& call) {
  constexpr std::array kSigns{".sync", ".aligned", "bar", "vote", "shfl", "activemask"};
  const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand());
  if (assembly == nullptr) return llvm::isa<llvm::IntrinsicInst>(call) && call.getCalledFunction()->isConvergent();
  return llvm::any_of(kSigns,
                      [&](const char* sign) { return llvm::StringRef(assembly->getAsmString()).contains(sign); });
}

void ForEachCall(llvm::Module& module, llvm::function_ref<void(llvm::CallBase&)> visit) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) visit(*call);
    }
  }
}

using Calls = llvm::SetVector<const llvm::CallBase*>;

/// Returns each collective's copies. A call of a function that leads to a copy counts as one.
std::map<llvm::StringRef, Calls> CopiesByNumber(llvm::Module& module) {
  std::map<llvm::StringRef, Calls> copies;
  ForEachCall(module, [&](llvm::CallBase& call) {
    if (call.hasFnAttr(kNumber)) copies[call.getFnAttr(kNumber).getValueAsString()].insert(&call);
  });
  for (auto& [number, calls] : copies) {
    for (std::size_t i = 0; i < calls.size(); ++i) {
      for (const llvm::User* user : calls[i]->getFunction()->users()) {
        if (const auto* call = llvm::dyn_cast<llvm::CallBase>(user)) calls.insert(call);
      }
    }
  }
  return copies;
}

/// Says which copy of one collective a thread meets first, from the start of each block of one function.
class FirstCopies {
 public:
  explicit FirstCopies(llvm::ArrayRef<const llvm::BasicBlock*> with_copy)
      : with_copy_(with_copy.begin(), with_copy.end()) {
    llvm::SmallVector<const llvm::BasicBlock*> pending(with_copy);
    for (const llvm::BasicBlock* block : with_copy) first_[block] = block;
    while (!pending.empty()) {
      const llvm::BasicBlock* const block = pending.pop_back_val();
      const llvm::BasicBlock* const found = first_[block];
      for (const llvm::BasicBlock* before : llvm::predecessors(block)) {
        if (with_copy_.contains(before)) continue;
        const auto [place, is_new] = first_.try_emplace(before, found);
        const bool has_several_now = !is_new && place->second != found && place->second != nullptr;
        if (has_several_now) place->second = nullptr;
        if (is_new || has_several_now) pending.push_back(before);
      }
    }
  }

  /// Threads that part at the end of `branch` are together again at `join`, which may be null.
  [[nodiscard]] bool MayDifferAfter(const llvm::BasicBlock& branch, const llvm::BasicBlock* join) const {
    llvm::SmallPtrSet<const llvm::BasicBlock*, 4> arms;
    llvm::SmallPtrSet<const llvm::BasicBlock*, 4> firsts;
    for (const llvm::BasicBlock* arm : llvm::successors(&branch)) {
      if (first_.contains(arm)) arms.insert(arm), firsts.insert(first_.at(arm));
    }
    if (arms.size() < 2 || (firsts.size() == 1 && !firsts.contains(nullptr))) return false;
    llvm::df_iterator_default_set<const llvm::BasicBlock*> seen;
    if (join != nullptr) seen.insert(join);
    return llvm::any_of(arms, [&](const llvm::BasicBlock* arm) {
      return llvm::any_of(llvm::depth_first_ext(arm, seen), [&](auto* block) { return with_copy_.contains(block); });
    });
  }

 private:
  llvm::DenseSet<const llvm::BasicBlock*> with_copy_;
  // The value is the block of that copy, or null if there are several. A block that leads to none is not listed.
  llvm::DenseMap<const llvm::BasicBlock*, const llvm::BasicBlock*> first_;
};

}  // namespace

void NumberCollectives(llvm::Module& module) {
  std::size_t count = 0;
  ForEachCall(module, [&](llvm::CallBase& call) {
    if (IsCollective(call)) call.addFnAttr(llvm::Attribute::get(call.getContext(), kNumber, std::to_string(count++)));
  });
}

bool MayMissEachOther(const Workspace& workspace) {
  llvm::Module& module = *workspace.module;
  if (CopiesByNumber(module).empty()) return false;
  // LLVM takes whatever is loaded from a local variable to differ between threads.
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) FoldConstants(workspace, function);
  }
  PassRunner runner(workspace);
  for (const auto& [number, calls] : CopiesByNumber(module)) {
    llvm::DenseMap<llvm::Function*, llvm::SmallVector<const llvm::BasicBlock*>> blocks;
    for (const llvm::CallBase* call : calls)
      blocks[const_cast<llvm::Function*>(call->getFunction())].push_back(call->getParent());
    for (const auto& [function, with_copy] : blocks) {
      if (with_copy.size() < 2) continue;
      const FirstCopies first(with_copy);
      auto& uniformity = runner.function_analyses().getResult<llvm::UniformityInfoAnalysis>(*function);
      const auto& joins = runner.function_analyses().getResult<llvm::PostDominatorTreeAnalysis>(*function);
      for (const llvm::BasicBlock& block : *function) {
        if (uniformity.hasDivergentTerminator(block) &&
            first.MayDifferAfter(block, joins.getNode(&block)->getIDom()->getBlock()))
          return true;
      }
    }
  }
  return false;
}

void RemoveNumbers(llvm::Module& module) {
  ForEachCall(module, [](llvm::CallBase& call) { call.removeFnAttr(kNumber); });
}

}  // namespace hotforge::cpu::detail::gpu
