#include "lambdas.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "stored_values.hpp"

namespace hotforge::cpu::detail {
namespace {

constexpr int kMostCopies = 24;
constexpr int kMostLevels = 4;

/// Clang mangles a lambda with internal linkage as `$_` and a number.
bool BelongsToLambda(const llvm::GlobalValue& value) {
  const llvm::StringRef name = value.getName().take_until([](char c) { return c == '.' || c == ' '; });
  return name.starts_with("_Z") && (name.contains("$_") || llvm::StringRef(llvm::demangle(name)).contains("'lambda"));
}

/// Says whether `value` is a library's private invoker or vtable, whose address no program can name or compare.
bool IsPrivateToWrapper(const llvm::GlobalValue& value) {
  const llvm::StringRef name = value.getName();
  return (name.starts_with("_ZNSt17_Function_handlerI") && name.contains("9_M_invokeE")) ||
         name.starts_with("_ZTVNSt6thread11_State_implI") ||
         (name.starts_with("_ZN4absl") && name.contains("19functional_internal12InvokeObjectI")) ||
         (name.starts_with("_ZN4llvm12function_refI") && name.contains("11callback_fnI"));
}

/// On Arm, a wrapper that is passed in registers has its function's address as an integer.
llvm::Value* AsPointer(llvm::Value* value) {
  auto* cast = llvm::dyn_cast<llvm::PtrToIntOperator>(value);
  return cast != nullptr && llvm::isa<llvm::Constant>(value) && value->getType()->isIntegerTy(64)
             ? cast->getPointerOperand()
             : value;
}

bool HasEffect(const llvm::Instruction& instruction) {
  if (llvm::isAssumeLikeIntrinsic(&instruction)) return false;
  const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
  if (store != nullptr && store->isSimple())
    return !llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(store->getPointerOperand()));
  return instruction.mayHaveSideEffects();
}

/// Returns the loads that no side effect of the function precedes on any path.
llvm::SmallVector<llvm::LoadInst*> FirstLoads(llvm::Function& function) {
  llvm::df_iterator_default_set<llvm::BasicBlock*> after_effects;
  for (llvm::BasicBlock& block : function) {
    if (llvm::none_of(block, HasEffect)) continue;
    for (llvm::BasicBlock* next : llvm::successors(&block)) {
      llvm::for_each(llvm::depth_first_ext(next, after_effects), [](llvm::BasicBlock* /*visited*/) {});
    }
  }
  llvm::SmallVector<llvm::LoadInst*> loads;
  for (llvm::BasicBlock& block : function) {
    for (auto next = block.begin(); !after_effects.contains(&block) && next != block.end() && !HasEffect(*next);
         ++next) {
      if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&*next)) loads.push_back(load);
    }
  }
  return loads;
}

bool HasLoop(const llvm::Function& function) {
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
  llvm::FindFunctionBackedges(function, back_edges);
  return !back_edges.empty();
}

/// Replaces the uses of `load` by `expected`, behind a guard. If the guard fails, the function restarts as `original`.
void Guard(llvm::LoadInst& load, llvm::Constant& expected, llvm::Function& original) {
  llvm::Function& function = *load.getFunction();
  load.replaceAllUsesWith(&expected);
  llvm::IRBuilder<> builder(load.getNextNode());
  llvm::Type* bits = builder.getIntNTy(static_cast<unsigned>(load.getType()->getPrimitiveSizeInBits().getFixedValue()));
  llvm::Value* differs = builder.CreateICmpNE(builder.CreateBitCast(builder.CreateFreeze(&load), bits),
                                              builder.CreateBitCast(&expected, bits));
  llvm::Instruction* end = llvm::SplitBlockAndInsertIfThen(differs, builder.GetInsertPoint(), /*Unreachable=*/true);
  builder.SetInsertPoint(end);
  llvm::CallInst* call =
      builder.CreateCall(&original, llvm::to_vector_of<llvm::Value*>(llvm::make_pointer_range(function.args())));
  call->setCallingConv(original.getCallingConv());
  call->setAttributes(original.getAttributes().removeFnAttributes(function.getContext()));
  call->addFnAttr(llvm::Attribute::Cold);
  if (llvm::DISubprogram* scope = function.getSubprogram())
    call->setDebugLoc(llvm::DILocation::get(function.getContext(), 0, 0, scope));
  call->getType()->isVoidTy() ? builder.CreateRetVoid() : builder.CreateRet(call);
  end->eraseFromParent();
}

/// Replaces the invokers of lambdas in one module. Only the compiling thread uses this class.
class LambdaFolder {
 public:
  LambdaFolder(llvm::Module& module, HostCode& host) : module_(module), host_(host), values_(module) {}

  /// `use` stores or passes the address of an invoker or of a vtable. Returns whether a copy took its place.
  bool Replace(llvm::Use& use) {
    const std::vector<ObjectOffset> closures = PlacesBeside(use);
    llvm::Constant* replacement = nullptr;
    if (auto* function = llvm::dyn_cast<llvm::Function>(AsPointer(use.get()))) {
      replacement = CopyForAny(*function, closures);
    } else if (!closures.empty() && llvm::isa<llvm::StoreInst>(use.getUser())) {
      replacement = CopyVtable(*llvm::cast<llvm::Constant>(AsPointer(use.get())), closures.front());
    }
    if (replacement != nullptr) use.set(llvm::ConstantExpr::getPointerCast(replacement, use->getType()));
    return replacement != nullptr;
  }

 private:
  /// The places that a function's parameters point to, by position.
  using Arguments = llvm::SmallVector<std::optional<ObjectOffset>>;

  /// Lists where the closure may be: in the object that holds the invoker's address, or behind a pointer that is stored
  /// or passed next to that address.
  [[nodiscard]] std::vector<ObjectOffset> PlacesBeside(const llvm::Use& use) const {
    std::vector<ObjectOffset> places;
    for (const llvm::Value* operand : use.getUser()->operand_values()) {
      if (const std::optional<ObjectOffset> place = values_.PlaceOf(*operand)) places.push_back(*place);
    }
    if (places.empty() || !llvm::isa<llvm::StoreInst>(use.getUser())) return places;
    const ObjectOffset holder = places.front();
    if (holder.offset != 0) places.push_back({holder.object, 0});
    llvm::append_range(places, values_.PointeesOf(*holder.object));
    return places;
  }

  llvm::Function* CopyForAny(llvm::Function& function, llvm::ArrayRef<ObjectOffset> closures) {
    for (const ObjectOffset closure : closures) {
      Arguments arguments(function.arg_size());
      for (const llvm::Argument& parameter : function.args()) {
        if (parameter.getType()->isPointerTy() || parameter.getType()->isIntegerTy(64))
          arguments[parameter.getArgNo()] = closure;
        if (arguments[parameter.getArgNo()] && !parameter.hasStructRetAttr()) break;
      }
      if (llvm::Function* copy = CopyFor(function, arguments, kMostLevels)) return copy;
    }
    return nullptr;
  }

  /// Returns the same address point in a copy of the vtable, or null if no virtual function gains from a copy.
  llvm::Constant* CopyVtable(llvm::Constant& point, ObjectOffset object) {
    llvm::APInt offset(64, 0);
    auto* table = llvm::dyn_cast<llvm::GlobalVariable>(
        point.stripAndAccumulateConstantOffsets(module_.getDataLayout(), offset, true));
    if (table == nullptr || !table->getName().starts_with("_ZTV") || !table->hasInitializer() ||
        table->getInitializer()->getNumOperands() != 1)
      return nullptr;
    auto* slots = llvm::dyn_cast<llvm::ConstantArray>(table->getInitializer()->getOperand(0));
    if (slots == nullptr) return nullptr;
    llvm::SmallVector<llvm::Constant*> entries;
    for (llvm::Value* slot : slots->operand_values()) {
      auto* function = llvm::dyn_cast<llvm::Function>(slot);
      llvm::Function* copy = function != nullptr ? CopyForAny(*function, object) : nullptr;
      entries.push_back(copy != nullptr ? copy : llvm::cast<llvm::Constant>(slot));
    }
    llvm::Constant* contents = llvm::ConstantArray::get(slots->getType(), entries);
    if (contents == slots) return nullptr;
    auto* copy = new llvm::GlobalVariable(module_, contents->getType(), true, llvm::GlobalValue::PrivateLinkage,
                                          contents, "vtable");
    llvm::IRBuilder<> folder(module_.getContext());
    return llvm::cast<llvm::Constant>(folder.CreatePtrAdd(copy, folder.getInt(offset)));
  }

  /// Returns a copy of a host function that speculates on the memory behind `arguments`, or null if nothing would fold.
  llvm::Function* CopyFor(llvm::Function& original, const Arguments& arguments, int levels) {
    if (!original.isDeclaration() || original.isVarArg() || levels == 0 || !BelongsToLambda(original) ||
        copies_ == kMostCopies)
      return nullptr;
    llvm::Function* copy = host_.CopyOf(original);
    if (copy == nullptr) return nullptr;
    ++copies_;
    bool gains = false;
    if (copy->getFunctionType() == original.getFunctionType()) {
      for (const auto& [parameter, place] : llvm::zip(copy->args(), arguments)) {
        if (place) values_.Suppose(parameter, *place);
      }
      gains = ReplaceCallees(*copy, levels - 1);
      gains |= HasLoop(*copy) && GuardConstants(*copy, original);
      values_.Forget(*copy);
    }
    if (!gains) copy->eraseFromParent();
    return gains ? copy : nullptr;
  }

  bool ReplaceCallees(llvm::Function& function, int levels) {
    bool changed = false;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call == nullptr || call->getCalledFunction() == nullptr) continue;
      Arguments arguments;
      for (const llvm::Value* argument : call->args()) arguments.push_back(values_.PlaceOf(*argument));
      if (llvm::none_of(arguments, [](const std::optional<ObjectOffset>& place) { return place.has_value(); }))
        continue;
      if (llvm::Function* copy = CopyFor(*call->getCalledFunction(), arguments, levels)) {
        call->setCalledFunction(copy);
        changed = true;
      }
    }
    return changed;
  }

  bool GuardConstants(llvm::Function& copy, llvm::Function& original) const {
    llvm::SmallVector<std::pair<llvm::LoadInst*, llvm::Constant*>> expected;
    for (llvm::LoadInst* load : FirstLoads(copy)) {
      llvm::Constant* constant = values_.ConstantFor(*load);
      if (llvm::isa_and_nonnull<llvm::ConstantInt, llvm::ConstantFP>(constant)) expected.emplace_back(load, constant);
    }
    for (const auto& [load, constant] : expected) Guard(*load, *constant, original);
    return !expected.empty();
  }

  llvm::Module& module_;
  HostCode& host_;
  StoredValues values_;
  int copies_ = 0;
};

}  // namespace

bool FoldIntoLambdas(llvm::Module& module, HostCode& host) {
  llvm::SmallVector<llvm::Use*> handed_over;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      for (llvm::Use& use : instruction.operands()) {
        const bool leaves = call != nullptr ? call->isArgOperand(&use)
                                            : llvm::isa<llvm::StoreInst>(instruction) && use.getOperandNo() == 0;
        const auto* named =
            leaves ? llvm::dyn_cast<llvm::GlobalObject>(AsPointer(use)->stripInBoundsConstantOffsets()) : nullptr;
        if (named != nullptr && named->isDeclarationForLinker() && IsPrivateToWrapper(*named) &&
            BelongsToLambda(*named))
          handed_over.push_back(&use);
      }
    }
  }
  if (handed_over.empty()) return false;
  LambdaFolder folder(module, host);
  bool changed = false;
  for (llvm::Use* use : handed_over) {
    llvm::Value* const original = AsPointer(*use);
    if (!folder.Replace(*use)) continue;
    changed = true;
    // The thread that hands a loop over often runs a part of the loop too, so its direct calls get the copy as well.
    // The call of the original after a failed guard must stay.
    original->replaceUsesWithIf(AsPointer(*use), [&](llvm::Use& other) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(other.getUser());
      return call != nullptr && call->isCallee(&other) &&
             call->getFunction() == llvm::cast<llvm::Instruction>(use->getUser())->getFunction();
    });
  }
  return changed;
}

}  // namespace hotforge::cpu::detail
