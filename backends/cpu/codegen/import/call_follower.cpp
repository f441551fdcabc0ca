#include "call_follower.hpp"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <concepts>
#include <tuple>

#include "barriers.hpp"
#include "base/cleanup.hpp"
#include "frames.hpp"
#include "promises.hpp"
#include "retarget.hpp"
#include "slots.hpp"

namespace hotforge::cpu::detail {
namespace {

constexpr llvm::StringRef kKernelCall = "hotforge.kernel";
constexpr llvm::StringRef kLeftToHost = "hotforge.host";

// All sizes are in instructions.
constexpr std::int64_t kMostInAModule = 20'000;
constexpr std::uint32_t kMostInASmallFunction = 60;  // LLVM would not inline much more.
constexpr std::int64_t kMostInAChain = 160;
constexpr std::int64_t kCostOfAModule = 80;  // Reading a module takes as long as compiling about this many.

/// A large function may have a few versions. A small function may have many, as when its recursion is unrolled.
std::size_t MostVersionsOf(const llvm::Function& function) {
  return std::clamp<std::size_t>(1000 / function.getInstructionCount(), 4, 64);
}

/// A constant helps only if the callee uses the parameter. A `byval` parameter points to the callee's own copy instead.
std::vector<llvm::Constant*> UsefulConstants(const llvm::CallBase& call, const llvm::Function& callee) {
  std::vector<llvm::Constant*> constants(callee.arg_size());
  for (const llvm::Argument& parameter : callee.args()) {
    auto* constant = llvm::dyn_cast<llvm::Constant>(call.getArgOperand(parameter.getArgNo()));
    if (constant == nullptr || llvm::isa<llvm::UndefValue>(constant) || parameter.use_empty()) continue;
    if (!parameter.hasPassPointeeByValueCopyAttr()) constants[parameter.getArgNo()] = constant;
  }
  return constants;
}

/// The host's bitcode marks the adapter's call of the kernel `noinline`. Replaces that mark by `kKernelCall`.
void MarkKernelCalls(llvm::Function& adapter) {
  for (llvm::CallBase* call : UsualCalls(adapter)) {
    if (!call->getAttributes().hasFnAttr(llvm::Attribute::NoInline)) continue;
    call->removeFnAttr(llvm::Attribute::NoInline);
    call->addFnAttr(llvm::Attribute::get(adapter.getContext(), kKernelCall));
  }
}

/// Folds each `__builtin_constant_p` to false. Returns false if the function has inline assembly.
bool KeepToHostsPaths(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call != nullptr && call->isInlineAsm()) return false;
    if (call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::is_constant) {
      instruction.replaceAllUsesWith(llvm::ConstantInt::getFalse(call->getType()));
    }
  }
  return true;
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
                           bool cautious)
    : workspace_(workspace),
      graph_(graph),
      target_(target),
      options_(options),
      cautious_(cautious),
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
  for (llvm::Function& function : *workspace_.module) {
    if (!function.isDeclaration()) Enqueue(function, {});
  }
  instructions_left_ = kMostInAModule;  // The specializer has a budget of its own.
  VisitQueued();
  return workspace_.Diagnosed();
}

std::string CallFollower::WhyKernelIsNotCopied() const {
  for (const llvm::Function& function : *workspace_.module) {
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
      return cautious_ ? "its first compile failed, and it has assembly; move that assembly to a noinline function"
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

bool CallFollower::FollowAgain() {
  bool changed = false;
  for (llvm::Function* function : llvm::to_vector(llvm::make_pointer_range(*workspace_.module))) {
    if (function->isDeclaration()) continue;
    // The optimizer has moved the stores that were marked as literals, so no taint is computed here.
    for (llvm::CallBase* call : UsualCalls(*function)) changed |= Follow(*call, Taint());
  }
  return VisitQueued() || changed;
}

llvm::Function* CallFollower::Copy(std::uint32_t definition) {
  llvm::Function* copy = importer_.Copy(definition);
  if (copy == nullptr) return nullptr;
  if (cautious_ && !KeepToHostsPaths(*copy)) return nullptr;
  const Units& units = importer_.units();
  if (units.has_edges()) {
    WithdrawPromises(*copy);
    AddBarriers(*copy);
  }
  Retarget(*copy, target_, options_);
  KeepFrameAsInHost(*copy);
  // Its arithmetic must not be merged with that of a caller in another unit.
  if (units.has_edges() && units.ControlsEnvironment(definition)) ForbidInlining(*copy);
  MarkLiterals(*copy);
  return copy;
}

bool CallFollower::VisitQueued() {
  bool changed = false;
  for (; !queue_.empty(); queue_.pop_front()) {
    const Taint taint(*queue_.front(), tainted_parameters_[queue_.front()]);
    for (llvm::CallBase* call : UsualCalls(*queue_.front())) changed |= Follow(*call, taint);
  }
  copies_.clear();
  versions_.clear();
  tainted_parameters_.clear();
  allowances_.clear();
  RemoveUnreachable(*workspace_.module);
  return changed;
}

bool CallFollower::Follow(llvm::CallBase& call, const Taint& taint) {
  llvm::Function* const callee = call.getCalledFunction();
  if (callee == nullptr) return false;
  const auto is_new = [&call](unsigned position) { return IsNewConstant(call, position); };
  const llvm::SmallBitVector tainted = taint.TaintedArguments(call);
  const std::optional<Importer::Binding> binding = importer_.BindingOf(*callee);
  const bool is_kernel = call.getAttributes().hasFnAttr(kKernelCall);
  if (instructions_left_ <= 0 && !is_kernel) return false;

  llvm::Function* general = callee;
  std::int64_t allowance = kMostInAChain;
  if (callee->isDeclaration()) {
    if (!binding || !binding->definition) return false;
    if (!is_kernel && tainted.none() && llvm::none_of(llvm::seq(call.arg_size()), is_new)) {
      allowance = AllowanceAfter(call, graph_.definitions[*binding->definition]);
      if (allowance < 0) return false;
    }
    llvm::Function*& copy = copies_[*binding->definition];
    general = copy != nullptr ? copy : copy = Copy(*binding->definition);
    if (general == nullptr || !PassesAsExpected(call, *general)) return false;
  }

  const Constants constants = UsefulConstants(call, *general);
  const bool learns = llvm::any_of(llvm::seq(static_cast<unsigned>(constants.size())),
                                   [&](unsigned position) { return constants[position] && is_new(position); });
  llvm::Function* const chosen = learns ? VersionFor(*general, constants) : general;
  if (chosen != callee || tainted_parameters_.contains(chosen)) Enqueue(*chosen, tainted);
  allowances_.try_emplace(chosen, allowance);
  call.setCalledFunction(chosen);
  if (chosen != general) call.removeFnAttr(llvm::Attribute::Memory);
  if (is_kernel) InlineIfSafe(call, *workspace_.machine);
  return chosen != callee;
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

llvm::Function* CallFollower::VersionFor(llvm::Function& general, Constants constants) {
  Versions& versions = versions_[&general];
  if (const auto made = versions.by_constants.find(constants); made != versions.by_constants.end()) return made->second;
  if (versions.by_constants.empty()) versions.never_varied = constants;
  for (const auto& [so_far, now] : llvm::zip(versions.never_varied, constants)) {
    if (so_far != now) so_far = nullptr;
  }
  if (versions.by_constants.size() >= MostVersionsOf(general)) constants = versions.never_varied;
  if (llvm::all_of(constants, [](const llvm::Constant* constant) { return constant == nullptr; })) return &general;

  llvm::Function*& version = versions.by_constants[constants];
  if (version == nullptr) {
    // The parameters stay, so that calls need no other change. LLVM removes the dead parameters.
    llvm::ValueToValueMapTy values;
    version = llvm::CloneFunction(&general, values);
    // Memory that the function reached through a parameter, the version may reach through a global.
    version->removeFnAttr(llvm::Attribute::Memory);
    for (const auto& [parameter, constant] : llvm::zip(version->args(), constants)) {
      if (constant != nullptr) parameter.replaceAllUsesWith(constant);
    }
  }
  return version;
}

void CallFollower::Enqueue(llvm::Function& function, const llvm::SmallBitVector& tainted) {
  const auto [listed, is_first] = tainted_parameters_.try_emplace(&function);
  if (is_first) {
    FoldConstants(workspace_, function);
    instructions_left_ -= function.getInstructionCount();
  }
  if (is_first || tainted.test(listed->second)) queue_.push_back(&function);
  listed->second |= tainted;
}

}  // namespace hotforge::cpu::detail
