#include "callees.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <hotforge/detail/base/stable_sort.hpp>

#include "base/frame_use.hpp"
#include "base/liveness.hpp"
#include "body.hpp"
#include "exchange/region_profile.hpp"
#include "fast_paths.hpp"
#include "specialize/merging.hpp"

namespace hotforge::cpu::detail::regions {
namespace {

// These are in instructions. The first has a number for each depth of calls, and bounds all copies of one callee.
constexpr std::array<std::size_t, 3> kMostOfOneCallee{600, 400, 200};
constexpr std::size_t kMostOfOneCalleesFastPaths = 1200;
constexpr std::size_t kLargestToSearch = 3000;
constexpr std::size_t kAlwaysSmall = 30;
constexpr std::size_t kMostAdded = 10'000;

constexpr std::uint64_t kScratchOfADepth = sizeof(LoopCall::scratch) / kMostOfOneCallee.size() / 16 * 16;

llvm::Function& WithScratch(llvm::Function& given) {
  llvm::SmallVector<llvm::Type*> types(given.getFunctionType()->params());
  types.push_back(given.getType());
  llvm::Function& body = *llvm::Function::Create(llvm::FunctionType::get(given.getReturnType(), types, false),
                                                 given.getLinkage(), "body", given.getParent());
  body.copyAttributesFrom(&given);
  body.splice(body.end(), &given);
  for (llvm::Argument& parameter : given.args()) parameter.replaceAllUsesWith(body.getArg(parameter.getArgNo()));
  given.eraseFromParent();
  return body;
}

/// Only the body's own handlers have numbers that hold in both the stepper and a region.
bool CanBeInlined(llvm::Function& callee, const llvm::Function& body) {
  return specializer::MayInline(callee, body) && !callee.isVarArg() && !callee.hasPersonalityFn() &&
         llvm::none_of(callee.args(), [](const llvm::Argument& one) { return one.hasPassPointeeByValueCopyAttr(); }) &&
         llvm::all_of(llvm::instructions(callee), CanRunElsewhere) && RoomForLocals(callee) <= kScratchOfADepth;
}

/// Puts the variables that inlining has added into the scratch memory, from `start` on.
void MoveLocals(llvm::Function& body, std::uint64_t start) {
  LayOutLocals(body, [&](llvm::AllocaInst& local, std::uint64_t offset) {
    RemakeAtUses(
        local, [](const llvm::Instruction& /*place*/) { return true; },
        [&](llvm::IRBuilder<>& builder) {
          return builder.CreatePtrAdd(body.getArg(2), builder.getInt64(start + offset));
        });
    local.eraseFromParent();
  });
}

}  // namespace

llvm::Function& InlineCallees(llvm::Function& given, HostCode& host) {
  llvm::Function& body = WithScratch(given);
  std::vector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(body)) {
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) calls.push_back(call);
  }
  llvm::DenseMap<llvm::Function*, llvm::Function*> copies;
  llvm::DenseMap<llvm::Function*, llvm::Function*> fast_paths;
  std::size_t left = kMostAdded;
  for (const auto& [depth, most] : llvm::enumerate(kMostOfOneCallee)) {
    llvm::MapVector<llvm::Function*, std::vector<llvm::CallBase*>> by_callee;
    for (llvm::CallBase* call : std::exchange(calls, {})) {
      llvm::Function* const callee = call->getCalledFunction();
      if (callee != nullptr && host.SizeOf(*callee) && !Body::IsOwnOperation(*call) && !call->doesNotReturn() &&
          !call->isNoInline() && !call->hasFnAttr(llvm::Attribute::Cold) && !call->hasOperandBundles()) {
        by_callee[callee].push_back(call);
      }
    }
    auto smallest_first = by_callee.takeVector();
    hotforge::detail::StableSortBy(smallest_first, [&](const auto& listed) { return host.SizeOf(*listed.first); });
    for (const auto& [callee, its_calls] : smallest_first) {
      if (host.SizeOf(*callee) > kLargestToSearch) continue;
      if (!copies.contains(callee)) copies[callee] = host.CopyOf(*callee);
      const auto fits = [&, count = its_calls.size()](llvm::Function* code, std::size_t limit) {
        const std::size_t size = code != nullptr ? code->getInstructionCount() : 0;
        return code != nullptr && (size <= kAlwaysSmall || size * count <= limit) && size * count <= left &&
               CanBeInlined(*code, body);
      };
      llvm::Function* code = copies[callee];
      if (code != nullptr && !fits(code, most)) {
        if (!fast_paths.contains(callee)) fast_paths[callee] = FastPathsOf(*code, *callee);
        code = fits(fast_paths[callee], kMostOfOneCalleesFastPaths) ? fast_paths[callee] : nullptr;
      }
      if (code == nullptr) continue;
      left -= code->getInstructionCount() * its_calls.size();
      for (llvm::CallBase* call : its_calls) {
        call->setCalledFunction(code);
        llvm::InlineFunctionInfo inlined;
        if (!llvm::InlineFunction(*call, inlined, /*MergeAttributes=*/true).isSuccess())
          call->setCalledFunction(callee);
        MoveLocals(body, depth * kScratchOfADepth);
        llvm::append_range(calls, inlined.InlinedCallSites);
      }
    }
  }
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(body))) {
    if (ForgetPlace(instruction)) instruction.eraseFromParent();
  }
  return body;
}

}  // namespace hotforge::cpu::detail::regions
