#include "call_planning.hpp"

#include "boundary.hpp"
#include "import/literals.hpp"
#include "node_addresses.hpp"
#include "resume_function.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

// A function of this size may be planned only to see what it does with a local variable, as a constructor is.
constexpr std::size_t kMostInASmallFunction = 250;

/// Says how much a call passes that its callee could use. Each value implies those before it.
enum class Interest : std::uint8_t { kNone, kLocal, kSomething, kNode };

Interest InterestOf(const Known& value, bool is_in_cell) {
  if (value.kind == Kind::kNode) return Interest::kNode;
  const bool is_keyed = value.is_exact() && value.is_keyed && value.kind != Kind::kLocal;
  return is_keyed || value.kind == Kind::kInConstant || (is_in_cell && value.is_function()) ? Interest::kSomething
                                                                                            : Interest::kNone;
}

Interest InterestOf(llvm::ArrayRef<Known> arguments, const Locals& locals, const Context& context) {
  Interest interest = Interest::kNone;
  Objects passed = 0;
  for (const Known& argument : arguments) {
    interest = std::max(interest, InterestOf(argument, /*is_in_cell=*/false));
    passed |= argument.locals;
  }
  ForEachObject(locals.Reachable(passed), [&](std::uint32_t object) {
    const bool is_in_context = llvm::any_of(context.cells(), [object](CellId id) { return id.object == object; });
    interest = std::max(interest, is_in_context ? Interest::kSomething : Interest::kLocal);
    for (const Cell& cell : locals.CellsOf(object))
      interest = std::max(interest, InterestOf(cell.value, /*is_in_cell=*/true));
  });
  return interest;
}

bool IsWorthPlanning(const llvm::Function& function, Interest interest, bool is_final, Planner& planner) {
  if (interest == Interest::kNode) return true;
  if (interest == Interest::kNone || is_final) return false;
  const std::optional<std::size_t> size = planner.SizeOf(function);
  if (!size || (interest == Interest::kLocal && *size > kMostInASmallFunction)) return false;
  if (planner.HasCopied(function)) return true;
  std::size_t& left = planner.budget().imports;
  return std::exchange(left, left - std::min(left, *size)) > 0;
}

}  // namespace

bool IsFork(const llvm::Value& callee) {
  return llvm::isa<llvm::Function>(callee) &&
         (callee.getName() == "__kmpc_fork_call" || callee.getName() == "__kmpc_fork_teams");
}

std::optional<Known> PlanCall(llvm::CallBase& call, llvm::ArrayRef<Known> operands, const Original& caller,
                              BlockCopy& copy, Planner& planner, Context& context, Effects& effects) {
  const bool is_fork = IsFork(*call.getCalledOperand());
  auto* function = llvm::dyn_cast_or_null<llvm::Function>(
      operands[is_fork ? kRegionInFork : call.getCalledOperandUse().getOperandNo()].constant);
  if (function == nullptr || function->isIntrinsic() || function->doesNotReturn() || call.hasOperandBundles() ||
      NodeWhoseAddressIs(call) || IsResumeFunction(*function)) {
    return std::nullopt;
  }
  const unsigned first = is_fork ? 1 : 0;
  const llvm::ArrayRef<Known> given = operands.take_front(call.arg_size()).drop_front(first);
  std::vector<Known> arguments = given.take_front(function->arg_size());
  for (unsigned i = 0; i < arguments.size(); ++i) {
    arguments[i].is_keyed |= IsNewConstant(call, first + i);
    if (copy.is_cold) arguments[i] = arguments[i].WithoutConstants();
    if (is_fork && (i < 2 || call.getArgOperand(first + i)->getType() != function->getArg(i)->getType())) {
      effects.Escape(std::exchange(arguments[i], {}).locals);
    }
  }
  const Interest interest = InterestOf(arguments, effects.locals(), context);
  if (!IsWorthPlanning(*function, interest, caller.IsFinal(*call.getParent()), planner)) return std::nullopt;

  Lineage* const lineage = planner.LineageOf(*function);
  const llvm::Function* const body = lineage != nullptr ? &lineage->latest().function() : nullptr;
  // What a function does with its variable arguments is not followed.
  const bool fits =
      body != nullptr &&
      llvm::none_of(given.drop_front(arguments.size()),
                    [](const Known& more) { return more.locals != 0 || more.may_be_in_constant(); }) &&
      (is_fork ? body->arg_size() == given.size() && !body->isVarArg()
               : body->getFunctionType() == call.getFunctionType() && body->getCallingConv() == call.getCallingConv());
  if (!fits) {
    if (interest == Interest::kNode) copy.calls.push_back({&call, function, nullptr, false});
    return std::nullopt;
  }
  // A `musttail` call needs a callee with the caller's own prototype, which each inherited object would change.
  const bool inherits = !call.isMustTailCall() && !lineage->latest().has_musttail_call();
  for (;;) {
    Boundary boundary(call, first, arguments, inherits, effects);
    context.ShareRolesWith(lineage->latest(), boundary);
    Version* const version = planner.VersionOf(*lineage, boundary.inputs());
    if (version == nullptr) {
      copy.calls.push_back({&call, function, nullptr, true});
      return std::nullopt;
    }
    if (context.ShareRolesWith(lineage->latest(), boundary)) continue;
    // The threads of a region run at once, so none can know what another may write.
    const Objects unknown = boundary.ToCaller(!version->is_complete ? kInheritedObjects
                                              : is_fork             ? version->footprint.ChangedObjects()
                                                                    : 0);
    if (is_fork && unknown != 0) {
      effects.Escape(unknown);
      continue;
    }
    copy.calls.push_back({&call, function, version, true, boundary.bases()});
    context.ObserveCall(call, *version, boundary, effects.locals());
    for (unsigned i = is_fork ? 2 : 0; i < arguments.size(); ++i) {
      if (version->original->primary.test(i)) context.ObserveIndex(call.getArgOperandUse(first + i), arguments[i]);
    }
    if (is_fork) return effects.ForgetMembers(), Known();
    if (!version->is_complete) {
      effects.ForgetMembers();
      effects.Escape(unknown);
      return Known();
    }
    const Known result = boundary.Return(*version);
    // After a `musttail` call, the `ret` must use the call's own result.
    return call.isMustTailCall() ? result.Generalized() : result;
  }
}

}  // namespace hotforge::cpu::detail::specializer
