#include "callees.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "base/frame_use.hpp"
#include "body.hpp"
#include "specialize/merging.hpp"

namespace hotforge::cpu::detail::regions {
namespace {

// These are in instructions. The first has a number for each depth of calls, and bounds all copies of one callee.
constexpr std::array<std::size_t, 2> kMostOfOneCallee{500, 100};
constexpr std::size_t kAlwaysSmall = 30;
constexpr std::size_t kMostAdded = 8000;

/// Compiled code has no frame of its own that would outlast an exit, and only the body's handlers are numbered.
bool CanBeInlined(llvm::Function& callee, const llvm::Function& body) {
  return specializer::MayInline(callee, body) && !callee.isVarArg() && !callee.hasPersonalityFn() &&
         llvm::none_of(callee.args(), [](const llvm::Argument& one) { return one.hasPassPointeeByValueCopyAttr(); }) &&
         llvm::all_of(llvm::instructions(callee), [](const llvm::Instruction& instruction) {
           return CanRunElsewhere(instruction) && !llvm::isa<llvm::AllocaInst>(instruction);
         });
}

}  // namespace

void InlineCallees(llvm::Function& body, HostCode& host) {
  std::vector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(body)) {
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) calls.push_back(call);
  }
  llvm::DenseMap<llvm::Function*, llvm::Function*> copies;
  std::size_t left = kMostAdded;
  for (const std::size_t most : kMostOfOneCallee) {
    llvm::MapVector<llvm::Function*, std::vector<llvm::CallBase*>> by_callee;
    for (llvm::CallBase* call : std::exchange(calls, {})) {
      llvm::Function* const callee = call->getCalledFunction();
      if (callee != nullptr && host.SizeOf(*callee) && !Body::IsOwnOperation(*call) && !call->doesNotReturn() &&
          !call->isNoInline() && !call->hasFnAttr(llvm::Attribute::Cold) && !call->hasOperandBundles()) {
        by_callee[callee].push_back(call);
      }
    }
    auto smallest_first = by_callee.takeVector();
    llvm::stable_sort(smallest_first,
                      [&](const auto& a, const auto& b) { return host.SizeOf(*a.first) < host.SizeOf(*b.first); });
    for (const auto& [callee, its_calls] : smallest_first) {
      const std::size_t size = host.SizeOf(*callee).value_or(0);
      const std::size_t total = size * its_calls.size();
      if ((size > kAlwaysSmall && total > most) || total > left) continue;
      const auto [listed, added] = copies.try_emplace(callee);
      if (added) listed->second = host.CopyOf(*callee);
      if (listed->second == nullptr || !CanBeInlined(*listed->second, body)) continue;
      left -= total;
      for (llvm::CallBase* call : its_calls) {
        call->setCalledFunction(listed->second);
        llvm::InlineFunctionInfo inlined;
        if (!llvm::InlineFunction(*call, inlined, /*MergeAttributes=*/true).isSuccess()) call->setCalledFunction(callee);
        llvm::append_range(calls, inlined.InlinedCallSites);
      }
    }
  }
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(body))) {
    if (ForgetPlace(instruction)) instruction.eraseFromParent();
  }
}

}  // namespace hotforge::cpu::detail::regions
