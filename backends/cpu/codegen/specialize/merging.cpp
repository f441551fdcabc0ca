#include "merging.hpp"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <array>

namespace hotforge::cpu::detail::specializer {
namespace {

constexpr std::size_t kMostInOneFunction = 12'000;
// Siblings share stack slots, so these bound the local variables on each path of calls that is merged into one frame.
constexpr std::uint64_t kMostBytesOnAPath = 16 << 10;
constexpr std::uint64_t kMostBytesInARecursion = 64;
constexpr llvm::StringRef kMostBytesToInline = "inline-max-stacksize";

std::uint64_t BytesOfLocals(const llvm::Function& function) {
  std::uint64_t bytes = 0;
  for (const llvm::Instruction& instruction : function.getEntryBlock()) {
    const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    const auto size = local != nullptr ? local->getAllocationSize(function.getParent()->getDataLayout()) : std::nullopt;
    if (size) bytes += size->getKnownMinValue();
  }
  return bytes;
}

void LimitRecursiveFrames(llvm::Module& module) {
  llvm::CallGraph calls(module);
  for (auto cycle = llvm::scc_begin(&calls); !cycle.isAtEnd(); ++cycle) {
    for (const llvm::CallGraphNode* node : *cycle) {
      if (cycle.hasCycle() && node->getFunction() != nullptr)
        node->getFunction()->addFnAttr(kMostBytesToInline, std::to_string(kMostBytesInARecursion));
    }
  }
}

llvm::CallBase* OnlyCallOf(llvm::Function& function) {
  auto* call = function.hasOneUse() ? llvm::dyn_cast<llvm::CallBase>(function.user_back()) : nullptr;
  return call != nullptr && call->getCalledFunction() == &function ? call : nullptr;
}

/// Returns the versions that have one caller, and whose locals may go into the caller's frame.
std::vector<llvm::Function*> WithRoomInTheirCaller(llvm::ArrayRef<llvm::Function*> versions) {
  llvm::DenseMap<const llvm::Function*, std::uint64_t> room;
  std::vector<llvm::Function*> chosen;
  for (llvm::Function* version : versions) {
    const llvm::CallBase* const call = OnlyCallOf(*version);
    if (call == nullptr) continue;
    const llvm::Function* const caller = call->getFunction();
    const std::uint64_t whole = caller->hasFnAttribute(kMostBytesToInline) ? kMostBytesInARecursion : kMostBytesOnAPath;
    const std::uint64_t left = room.try_emplace(caller, whole).first->second;
    const std::uint64_t bytes = BytesOfLocals(*version);
    if (bytes > left) continue;
    room[version] = std::min(left - bytes, version->hasFnAttribute(kMostBytesToInline) ? kMostBytesInARecursion : left);
    chosen.push_back(version);
  }
  return chosen;
}

}  // namespace

bool MayInline(llvm::Function& callee, const llvm::Function& caller) {
  const auto is_same = [&](const char* name) { return caller.getFnAttribute(name) == callee.getFnAttribute(name); };
  return &caller != &callee && !callee.hasFnAttribute(llvm::Attribute::NoInline) &&
         llvm::all_of(std::array{"target-cpu", "target-features"}, is_same) &&
         llvm::AttributeFuncs::areInlineCompatible(caller, callee) && llvm::isInlineViable(callee).isSuccess();
}

void InlineFromTheRoot(llvm::ArrayRef<llvm::Function*> versions) {
  if (versions.empty()) return;
  LimitRecursiveFrames(*versions.front()->getParent());
  llvm::DenseMap<const llvm::Function*, std::size_t> added;
  for (llvm::Function* version : WithRoomInTheirCaller(versions)) {
    llvm::CallBase* const call = OnlyCallOf(*version);
    if (call == nullptr) continue;  // Inlining may have deleted the version's call as dead code.
    llvm::Function& caller = *call->getFunction();
    const std::size_t size = added[&caller] + version->getInstructionCount();
    if (size > kMostInOneFunction || !MayInline(*version, caller)) continue;
    llvm::InlineFunctionInfo unused;
    if (!llvm::InlineFunction(*call, unused, /*MergeAttributes=*/true).isSuccess()) continue;
    added[&caller] = size;
    version->eraseFromParent();
  }
}

}  // namespace hotforge::cpu::detail::specializer
