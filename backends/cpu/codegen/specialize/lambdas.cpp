#include "lambdas.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include <optional>
#include <set>

#include "closures.hpp"
#include "constant_arguments.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

constexpr std::size_t kMostHandOvers = 24;

/// Clang mangles a lambda with internal linkage as `$_` and a number.
bool BelongsToLambda(const llvm::GlobalValue& value) {
  const llvm::StringRef name = value.getName().take_until([](char c) { return c == '.' || c == ' '; });
  return name.starts_with("_Z") && (name.contains("$_") || llvm::StringRef(llvm::demangle(name)).contains("'lambda"));
}

/// On Arm, a wrapper that is passed in registers has its function's address as an integer.
llvm::Value* AsPointer(llvm::Value* value) {
  auto* cast = llvm::dyn_cast<llvm::PtrToIntOperator>(value);
  return cast != nullptr && llvm::isa<llvm::Constant>(value) && value->getType()->isIntegerTy(64)
             ? cast->getPointerOperand()
             : value;
}

/// Recognizes a library's private invoker or vtable, whose address no program can name or compare.
std::optional<HandOver> AsHandOver(llvm::Use& use) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
  const bool leaves =
      call != nullptr ? call->isArgOperand(&use) : llvm::isa<llvm::StoreInst>(use.getUser()) && use.getOperandNo() == 0;
  const auto* named =
      leaves ? llvm::dyn_cast<llvm::GlobalObject>(AsPointer(use)->stripInBoundsConstantOffsets()) : nullptr;
  if (named == nullptr || !named->isDeclarationForLinker()) return std::nullopt;
  const llvm::StringRef name = named->getName();
  std::optional<HandOver> found;
  if (name.starts_with("_ZNSt17_Function_handlerI") && name.contains("9_M_invokeE")) found = {&use, -3, false};
  if (name.starts_with("_ZTVNSt6thread11_State_implI")) found = {&use, 0, false};
  if (name.starts_with("_ZN4absl") && name.contains("19functional_internal12InvokeObjectI")) found = {&use, -1, true};
  if (name.starts_with("_ZN4llvm12function_refI") && name.contains("11callback_fnI")) found = {&use, 1, true};
  return found && BelongsToLambda(*named) ? found : std::nullopt;
}

bool HasLoop(const llvm::Function& function) {
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
  llvm::FindFunctionBackedges(function, back_edges);
  return !back_edges.empty();
}

/// Specializes the invokers of one closure. It lives only within `FoldIntoLambdas`.
class ClosureFolder {
 public:
  ClosureFolder(const Workspace& workspace, const Options& options, HostCode& host, llvm::ArrayRef<std::uint64_t> facts)
      : workspace_(workspace), options_(options), host_(host), facts_(facts) {}

  /// Returns what to hand over in place of an invoker or a vtable, or null if nothing would be gained.
  llvm::Constant* ReplacementFor(llvm::Constant& address) const {
    auto* invoker = llvm::dyn_cast<llvm::Function>(&address);
    return invoker != nullptr ? Specialize(*invoker) : CopyVtable(address);
  }

 private:
  /// Returns the same address point in a copy of the vtable.
  llvm::Constant* CopyVtable(llvm::Constant& point) const {
    llvm::Module& module = *workspace_.module;
    llvm::APInt offset(64, 0);
    auto* table = llvm::dyn_cast<llvm::GlobalVariable>(
        point.stripAndAccumulateConstantOffsets(module.getDataLayout(), offset, true));
    if (table == nullptr || !table->hasInitializer() || table->getInitializer()->getNumOperands() != 1) return nullptr;
    auto* slots = llvm::dyn_cast<llvm::ConstantArray>(table->getInitializer()->getOperand(0));
    if (slots == nullptr) return nullptr;
    llvm::SmallVector<llvm::Constant*> entries;
    for (llvm::Value* slot : slots->operand_values()) {
      auto* function = llvm::dyn_cast<llvm::Function>(slot);
      const bool runs_lambda = function != nullptr && function->getName().contains("6_M_runE");
      llvm::Function* const specialized = runs_lambda ? Specialize(*function) : nullptr;
      entries.push_back(specialized != nullptr ? specialized : llvm::cast<llvm::Constant>(slot));
    }
    llvm::Constant* contents = llvm::ConstantArray::get(slots->getType(), entries);
    if (contents == slots) return nullptr;
    auto* copy = new llvm::GlobalVariable(module, contents->getType(), true, llvm::GlobalValue::PrivateLinkage,
                                          contents, "vtable");
    llvm::IRBuilder<> folder(module.getContext());
    return llvm::cast<llvm::Constant>(folder.CreatePtrAdd(copy, folder.getInt(offset)));
  }

  llvm::Function* Specialize(llvm::Function& invoker) const {
    const unsigned closure = invoker.hasParamAttribute(0, llvm::Attribute::StructRet) ? 1 : 0;
    llvm::Function* const adapter = closure < invoker.arg_size() ? AdapterFor(invoker) : nullptr;
    if (adapter == nullptr) return nullptr;
    const std::vector<std::uint64_t> facts = FactsWorthFolding(*adapter, closure);
    ConstantMemory memory;
    memory.AddClosure(closure, facts);
    const Request usual_guards;
    const Budget budget = BudgetFor(memory.size(), options_);
    if (!facts.empty() && Specializer(workspace_, usual_guards, std::move(memory), budget, host_).Rewrite(*adapter)) {
      adapter->setLinkage(llvm::GlobalValue::InternalLinkage);
      return adapter;
    }
    adapter->eraseFromParent();
    return nullptr;
  }

  /// Returns a function that only calls the host's invoker. So a guard that fails before any effect calls that too.
  llvm::Function* AdapterFor(llvm::Function& invoker) const {
    llvm::Function* const adapter = invoker.isDeclaration() && !invoker.isVarArg() ? host_.CopyOf(invoker) : nullptr;
    if (adapter == nullptr) return nullptr;
    llvm::LLVMContext& context = invoker.getContext();
    llvm::DISubprogram* const scope = adapter->getSubprogram();
    adapter->deleteBody();
    adapter->setSubprogram(scope);
    llvm::IRBuilder<> builder(llvm::BasicBlock::Create(context, "", adapter));
    if (scope != nullptr) builder.SetCurrentDebugLocation(llvm::DILocation::get(context, 0, 0, scope));
    llvm::CallInst* const call =
        builder.CreateCall(&invoker, llvm::to_vector_of<llvm::Value*>(llvm::make_pointer_range(adapter->args())));
    call->setCallingConv(invoker.getCallingConv());
    call->setAttributes(invoker.getAttributes().removeFnAttributes(context));
    call->getType()->isVoidTy() ? builder.CreateRetVoid() : builder.CreateRet(call);
    return adapter;
  }

  /// Leaves out the numbers that the lambda itself writes. It returns nothing if no number reaches a loop.
  std::vector<std::uint64_t> FactsWorthFolding(llvm::Function& adapter, unsigned closure) const {
    ConstantMemory memory;
    memory.AddClosure(closure, facts_);
    Suspects suspects(memory);
    suspects.AddStableNodes();
    const Evaluator evaluator(workspace_.module->getDataLayout(), memory, suspects, host_);
    Planner planner(evaluator, host_, /*is_first_run=*/true);
    std::vector<Known> arguments(adapter.arg_size());
    arguments[closure] = evaluator.AddressOf(0);
    const Version* const root = planner.PlanUntilSettled(adapter, arguments, BudgetFor(memory.size(), options_),
                                                         [](const Version& /*planned*/) { return false; });
    if (root == nullptr || !root->may_exit) return {};
    bool has_loop = false;
    std::set<const std::uint64_t*> written;
    for (const Version* version : VersionsFrom(*root)) {
      has_loop |= version->is_useful && HasLoop(version->original->function());
      for (const BlockCopy* copy : version->reached) {
        for (const Write& write : copy->writes) {
          if (write.reaches_children) continue;
          memory.ForEachFactAt(write.address, write.bytes,
                               [&](std::uint32_t /*node*/, Fact fact) { written.insert(fact.begin()); });
        }
      }
    }
    std::vector<std::uint64_t> kept;
    hotforge::detail::ForEachFact(facts_, [&](std::size_t /*node*/, Fact fact) {
      if (has_loop && !written.contains(fact.begin())) llvm::append_range(kept, fact);
    });
    return kept;
  }

  const Workspace& workspace_;
  const Options& options_;
  HostCode& host_;
  const llvm::ArrayRef<std::uint64_t> facts_;
};

std::vector<HandOver> HandOversIn(llvm::Module& module) {
  std::vector<HandOver> hand_overs;
  for (llvm::Function& function : module) {
    if (function.hasFnAttribute(kCallsOnlyTheHost)) continue;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      for (llvm::Use& use : instruction.operands()) {
        const std::optional<HandOver> found = AsHandOver(use);
        if (found && hand_overs.size() < kMostHandOvers) hand_overs.push_back(*found);
      }
    }
  }
  return hand_overs;
}

}  // namespace
}  // namespace hotforge::cpu::detail::specializer

bool hotforge::cpu::detail::FoldIntoLambdas(const Workspace& workspace, const Options& options, HostCode& host) {
  const std::vector<specializer::HandOver> hand_overs = specializer::HandOversIn(*workspace.module);
  if (hand_overs.empty()) return false;
  const auto closures = specializer::GuessClosures(*workspace.module, hand_overs, BudgetFor(0, options));
  bool changed = false;
  for (const auto& [hand_over, facts] : llvm::zip(hand_overs, closures)) {
    llvm::Use& use = *hand_over.use;
    auto& original = *llvm::cast<llvm::Constant>(specializer::AsPointer(use));
    llvm::Constant* const replacement =
        !facts.empty() ? specializer::ClosureFolder(workspace, options, host, facts).ReplacementFor(original) : nullptr;
    if (replacement == nullptr) continue;
    changed = true;
    use.set(llvm::ConstantExpr::getPointerCast(replacement, use->getType()));
    // The thread that hands a loop over often runs a part of the loop too, so its direct calls are replaced as well.
    original.replaceUsesWithIf(replacement, [&use](llvm::Use& other) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(other.getUser());
      return call != nullptr && call->isCallee(&other) &&
             call->getFunction() == llvm::cast<llvm::Instruction>(use.getUser())->getFunction();
    });
  }
  return changed;
}
