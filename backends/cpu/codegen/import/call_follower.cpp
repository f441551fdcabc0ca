#include "call_follower.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Target/TargetMachine.h>

#include <concepts>
#include <tuple>

#include "barriers.hpp"
#include "base/cleanup.hpp"
#include "frames.hpp"
#include "host_paths.hpp"
#include "literals.hpp"
#include "promises.hpp"
#include "retarget.hpp"
#include "slots.hpp"
#include "wipes.hpp"

namespace hotforge::cpu::detail {
namespace {

constexpr llvm::StringRef kLeftToHost = "hotforge.host";

// All sizes are in instructions.
constexpr std::int64_t kMostInAModule = 20'000;
constexpr std::uint32_t kMostInASmallFunction = 60;  // LLVM would not inline much more.
constexpr std::int64_t kMostInAChain = 160;
constexpr std::int64_t kCostOfAModule = 80;  // Reading a module takes as long as compiling about this many.

/// Returns the calls on a function's non-exceptional paths to a return. The other calls throw, abort or clean up.
llvm::SmallVector<llvm::CallBase*> UsualCalls(llvm::Function& function) {
  // A walk skips the blocks that are already in its set, so seeding `reached` keeps the forward walk out of handlers.
  llvm::df_iterator_default_set<llvm::BasicBlock*> reached;
  for (llvm::BasicBlock& block : function) {
    if (block.isEHPad()) reached.insert(&block);
  }
  llvm::df_iterator_default_set<llvm::BasicBlock*> returning;
  for (llvm::BasicBlock& block : function) {
    if (llvm::isa<llvm::ReturnInst>(block.getTerminator())) {
      llvm::for_each(llvm::inverse_depth_first_ext(&block, returning), [](llvm::BasicBlock* /*visited*/) {});
    }
  }
  llvm::SmallVector<llvm::CallBase*> calls;
  for (llvm::BasicBlock* block : llvm::depth_first_ext(&function, reached)) {
    // In a function that never returns, such as a server's loop, every block outside the handlers counts.
    if (!returning.empty() && !returning.contains(block)) continue;
    for (llvm::Instruction& instruction : *block) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call != nullptr && !llvm::isa<llvm::IntrinsicInst>(call)) calls.push_back(call);
    }
  }
  return calls;
}

/// The host's bitcode marks the adapter's call of the kernel `noinline`. Replaces that mark by `kKernelCall`.
void MarkKernelCalls(llvm::Function& adapter) {
  for (llvm::CallBase* call : UsualCalls(adapter)) {
    if (!call->getAttributes().hasFnAttr(llvm::Attribute::NoInline)) continue;
    call->removeFnAttr(llvm::Attribute::NoInline);
    call->addFnAttr(llvm::Attribute::get(adapter.getContext(), kKernelCall));
  }
}

/// A file may declare a function in another way than its definition does. The result then depends on what the
/// registers hold, so only the host's own call gives it.
template <class Caller>
  requires std::same_as<Caller, llvm::CallBase> || std::same_as<Caller, llvm::Function>
bool PassesAsExpected(const Caller& caller, const llvm::Function& callee) {
  if (caller.getFunctionType() != callee.getFunctionType() || caller.getCallingConv() != callee.getCallingConv()) {
    return false;
  }
  const auto way_of = [&layout = callee.getParent()->getDataLayout()](llvm::AttributeSet set) {
    llvm::Type* const copied = set.getByValType();
    return std::tuple(set.hasAttribute(llvm::Attribute::SExt), set.hasAttribute(llvm::Attribute::ZExt),
                      set.hasAttribute(llvm::Attribute::StructRet),
                      copied != nullptr ? layout.getTypeAllocSize(copied).getFixedValue() : 0);
  };
  const llvm::AttributeList given = caller.getAttributes();
  const llvm::AttributeList expected = callee.getAttributes();
  return way_of(given.getRetAttrs()) == way_of(expected.getRetAttrs()) &&
         llvm::all_of(llvm::seq(static_cast<unsigned>(callee.arg_size())),
                      [&](unsigned i) { return way_of(given.getParamAttrs(i)) == way_of(expected.getParamAttrs(i)); });
}

const char* Explain(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::kAssembly:
      return "its assembly adds to a section, as a trace point's does, or names a symbol; move that assembly to a "
             "noinline function";
    case Obstacle::kNaked: return "it is naked, and so has only assembly";
    case Obstacle::kCoroutine: return "it is a coroutine; specialize a function that it calls";
    case Obstacle::kSanitizer: return "its file has -fsanitize=memory, hwaddress, memtag or safe-stack";
    case Obstacle::kLoweredByTheBuild:
      return "it uses a matrix type, or with -flto an ifunc or a checked virtual call; move that to a noinline "
             "function";
    case Obstacle::kNone: break;
  }
  return "it has no bitcode; define it in a file that a driver builds, with no section of its own";
}

/// Forcing a call inline skips LLVM's own checks, and code for another processor may then fail to compile.
void InlineIfSafe(llvm::CallBase& call, const llvm::TargetMachine& machine) {
  const llvm::Function& caller = *call.getFunction();
  const llvm::Function& callee = *call.getCalledFunction();
  if (!callee.hasFnAttribute(llvm::Attribute::NoInline) && llvm::AttributeFuncs::areInlineCompatible(caller, callee) &&
      machine.getTargetTransformInfo(caller).areInlineCompatible(&caller, &callee)) {
    call.addFnAttr(llvm::Attribute::AlwaysInline);
  }
}

}  // namespace

CallFollower::CallFollower(Workspace& workspace, const HostGraph& graph, const Target& target, const Options& options,
                           AssemblyCheck can_emit)
    : workspace_(workspace),
      graph_(graph),
      target_(target),
      options_(options),
      can_emit_(can_emit),
      importer_(workspace, graph),
      instructions_left_(kMostInAModule) {}

llvm::Function* CallFollower::ImportAdapter(const Request& request) {
  llvm::Function* unbound = Copy(0);
  if (unbound == nullptr) return nullptr;
  MarkKernelCalls(*unbound);
  return &BindSlots(*unbound, request);
}

absl::Status CallFollower::FollowCalls() {
  if (!options_.register_with_gdb && !options_.register_with_perf) importer_.DropLines();
  FollowAgain();
  return workspace_.Diagnosed();
}

std::string CallFollower::WhyKernelIsNotCopied() const {
  for (const llvm::Function& function : *workspace_.module) {
    if (function.hasFnAttribute(kCallsOnlyTheHost)) continue;
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call == nullptr || !call->getAttributes().hasFnAttr(kKernelCall)) continue;
      const auto* kernel = llvm::dyn_cast<llvm::Function>(call->getCalledOperand());
      if (kernel == nullptr) return "it is virtual, or is called through a pointer; name the function itself";
      const std::optional<Importer::Binding> binding = importer_.BindingOf(*kernel);
      if (!binding) continue;
      if (!binding->definition) {
        const auto listed = graph_.obstacles.find(binding->symbol);
        return Explain(listed != graph_.obstacles.end() ? listed->second : Obstacle::kNone);
      }
      return with_bound_assembly_.contains(*binding->definition)
                 ? "its assembly needs the rest of its file, or cannot be repeated; move that assembly to a noinline "
                   "function"
                 : "its declaration and its definition differ; give them one prototype";
    }
  }
  return "";
}

llvm::Function* CallFollower::CopyOf(const llvm::Function& declared) {
  const std::optional<Importer::Binding> binding = importer_.BindingOf(declared);
  llvm::Function* copy = binding && binding->definition ? Copy(*binding->definition) : nullptr;
  if (copy == nullptr || !PassesAsExpected(declared, *copy)) return nullptr;
  FoldConstants(workspace_, *copy);
  return copy;
}

llvm::Constant* CallFollower::InVtable(std::uint64_t rank, std::int64_t offset) {
  const auto found = graph_.targets.find({rank, offset});
  return found != graph_.targets.end() ? importer_.Declare(found->second) : nullptr;
}

std::optional<std::uint32_t> CallFollower::SizeOf(const llvm::Function& declared) const {
  const std::optional<Importer::Binding> binding = importer_.BindingOf(declared);
  if (!binding || !binding->definition) return std::nullopt;
  return graph_.definitions[*binding->definition].instructions;
}

bool CallFollower::FollowAgain() {
  for (llvm::Function& function : *workspace_.module) {
    if (!function.isDeclaration() && !function.hasFnAttribute(kCallsOnlyTheHost)) queue_.push_back(&function);
  }
  bool changed = false;
  for (; !queue_.empty(); queue_.pop_front()) {
    for (llvm::CallBase* call : UsualCalls(*queue_.front())) changed |= Follow(*call);
  }
  copies_.clear();
  allowances_.clear();
  RemoveUnreachable(*workspace_.module);
  return changed;
}

llvm::Function* CallFollower::Copy(std::uint32_t definition) {
  llvm::Function* copy = with_bound_assembly_.contains(definition) ? nullptr : importer_.Copy(definition);
  if (copy == nullptr) return nullptr;
  KeepToHostsPaths(*copy, [this](const llvm::GlobalObject& object) { return importer_.MayBeMissing(object); });
  const Units& units = importer_.units();
  if (units.has_edges()) {
    WithdrawPromises(*copy);
    AddBarriers(*copy);
    MarkFillsOfResult(*copy);
  }
  Retarget(*copy, target_, options_);
  // The first definition is the code to compile, so no call of it could go to the host instead.
  if (definition != 0 && !can_emit_(workspace_, *copy)) {
    with_bound_assembly_.insert(definition);
    copy->eraseFromParent();
    return nullptr;
  }
  KeepFrameAsInHost(*copy);
  // Its arithmetic must not be merged with that of a caller in another unit.
  if (units.has_edges() && units.ControlsEnvironment(definition)) ForbidInlining(*copy);
  MarkLiterals(*copy);
  return copy;
}

bool CallFollower::Follow(llvm::CallBase& call) {
  llvm::Function* const callee = call.getCalledFunction();
  if (callee == nullptr) return false;
  const bool is_kernel = call.getAttributes().hasFnAttr(kKernelCall);
  const std::optional<Importer::Binding> binding = importer_.BindingOf(*callee);
  if (!binding || !binding->definition) {
    if (is_kernel && !callee->isDeclaration()) InlineIfSafe(call, *workspace_.machine);
    return false;
  }
  if (instructions_left_ <= 0 && !is_kernel) return false;

  std::int64_t allowance = kMostInAChain;
  const auto is_new = [&call](unsigned position) { return IsNewConstant(call, position); };
  if (!is_kernel && llvm::none_of(llvm::seq(call.arg_size()), is_new)) {
    allowance = AllowanceAfter(call, graph_.definitions[*binding->definition]);
    if (allowance < 0) return false;
  }
  llvm::Function*& copy = copies_[*binding->definition];
  if (copy == nullptr) copy = Copy(*binding->definition);
  if (copy == nullptr || !PassesAsExpected(call, *copy)) return false;
  if (allowances_.try_emplace(copy, allowance).second) {
    FoldConstants(workspace_, *copy);
    instructions_left_ -= copy->getInstructionCount();
    queue_.push_back(copy);
  }
  call.setCalledFunction(copy);
  if (is_kernel) InlineIfSafe(call, *workspace_.machine);
  return true;
}

/// Returns the instructions left to a chain of calls after copying `callee`, or a negative number if the call is to go
/// to the host. A callee that gets no constant is copied only for LLVM to inline, and small functions call one another
/// without end, so each chain has a bound.
std::int64_t CallFollower::AllowanceAfter(llvm::CallBase& call, const HostGraph::Definition& callee) {
  const auto listed = allowances_.find(call.getFunction());
  const std::int64_t left = (listed != allowances_.end() ? listed->second : kMostInAChain) - callee.instructions -
                            (importer_.HasRead(callee.module) ? 0 : kCostOfAModule);
  if (left >= 0 && callee.instructions <= kMostInASmallFunction && !call.getAttributes().hasFnAttr(kLeftToHost))
    return left;
  call.addFnAttr(llvm::Attribute::get(call.getContext(), kLeftToHost));  // The next round must not restart the chain.
  return -1;
}

}  // namespace hotforge::cpu::detail
