#include "register_pairs.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace hotforge::cpu::detail {
namespace {

bool IsOneWord(const llvm::Type& type) { return type.isPointerTy() || type.isIntegerTy(64); }

/// Describes one prototype with its pairs split. It is a local variable.
class SplitPrototype {
 public:
  SplitPrototype(llvm::FunctionType& original, llvm::CallingConv::ID convention) : original_(original) {
    constexpr unsigned kRegisters = 8;
    if (convention != llvm::CallingConv::C && convention != llvm::CallingConv::Fast) return;
    unsigned taken = 0;
    for (unsigned i = 0; i < original.getNumParams(); ++i) {
      const llvm::Type& type = *original.getParamType(i);
      const llvm::Type& element = type.isArrayTy() ? *type.getArrayElementType() : type;
      if (element.isFloatingPointTy() || element.isVectorTy()) continue;  // These have registers of their own.
      const bool is_pair = type.isArrayTy() && type.getArrayNumElements() == 2 && IsOneWord(element);
      const bool is_single = type.isPointerTy() || (type.isIntegerTy() && type.getIntegerBitWidth() <= 64);
      taken += is_pair ? 2 : 1;
      // A pair that finds one register left goes to the stack whole, which two words would not.
      if (taken > kRegisters || !(is_pair || is_single)) break;
      if (is_pair) pairs_.push_back(i);
    }
  }

  [[nodiscard]] bool is_unchanged() const { return pairs_.empty(); }
  [[nodiscard]] bool IsPair(unsigned position) const { return llvm::is_contained(pairs_, position); }

  [[nodiscard]] llvm::FunctionType* Type() const {
    llvm::SmallVector<llvm::Type*> parameters;
    for (unsigned i = 0; i < original_.getNumParams(); ++i) {
      llvm::Type* const type = original_.getParamType(i);
      parameters.append(IsPair(i) ? 2 : 1, IsPair(i) ? type->getArrayElementType() : type);
    }
    return llvm::FunctionType::get(original_.getReturnType(), parameters, original_.isVarArg());
  }

  [[nodiscard]] llvm::AttributeList Attributes(llvm::AttributeList given, std::size_t arguments) const {
    llvm::SmallVector<llvm::AttributeSet> each;
    for (unsigned i = 0; i < arguments; ++i) {
      each.append(IsPair(i) ? 2 : 1, IsPair(i) ? llvm::AttributeSet() : given.getParamAttrs(i));
    }
    llvm::LLVMContext& context = original_.getContext();
    // This attribute names parameters by their positions.
    const llvm::AttributeSet of_function = given.getFnAttrs().removeAttribute(context, llvm::Attribute::AllocSize);
    return llvm::AttributeList::get(context, of_function, given.getRetAttrs(), each);
  }

 private:
  llvm::FunctionType& original_;
  llvm::SmallVector<unsigned> pairs_;
};

void SplitPairsOfCall(llvm::CallBase& call) {
  const SplitPrototype split(*call.getFunctionType(), call.getCallingConv());
  if (split.is_unchanged() || call.isInlineAsm() || llvm::isa<llvm::IntrinsicInst>(call)) return;
  llvm::IRBuilder<> builder(&call);
  llvm::SmallVector<llvm::Value*> arguments;
  for (unsigned i = 0; i < call.arg_size(); ++i) {
    llvm::Value* const argument = call.getArgOperand(i);
    if (!split.IsPair(i)) {
      arguments.push_back(argument);
    } else {
      for (const unsigned word : {0U, 1U}) {
        // A word that is a literal must show as one now. Later it would be taken for a constant from the key.
        llvm::Value* const inserted = llvm::FindInsertedValue(argument, word);
        arguments.push_back(inserted != nullptr ? inserted : builder.CreateExtractValue(argument, word));
      }
    }
  }
  llvm::SmallVector<llvm::OperandBundleDef> bundles;
  call.getOperandBundlesAsDefs(bundles);
  llvm::CallBase* replacement = nullptr;
  if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&call)) {
    replacement = builder.CreateInvoke(split.Type(), call.getCalledOperand(), invoke->getNormalDest(),
                                       invoke->getUnwindDest(), arguments, bundles);
  } else {
    llvm::CallInst* const plain = builder.CreateCall(split.Type(), call.getCalledOperand(), arguments, bundles);
    plain->setTailCallKind(llvm::cast<llvm::CallInst>(call).getTailCallKind());
    replacement = plain;
  }
  replacement->setCallingConv(call.getCallingConv());
  replacement->setAttributes(split.Attributes(call.getAttributes(), call.arg_size()));
  replacement->copyMetadata(call);
  replacement->copyIRFlags(&call);
  call.replaceAllUsesWith(replacement);
  call.eraseFromParent();
}

/// Moves the body, and has it start by putting each pair together again. The optimizer then removes that.
void MoveBodyToSplit(llvm::Function& from, llvm::Function& to, const SplitPrototype& split) {
  to.splice(to.begin(), &from);
  llvm::IRBuilder<> builder(&to.front(), to.front().getFirstNonPHIOrDbgOrAlloca());
  unsigned next = 0;
  for (llvm::Argument& parameter : from.args()) {
    llvm::Value* whole = to.getArg(next++);
    if (split.IsPair(parameter.getArgNo())) {
      whole = builder.CreateInsertValue(llvm::PoisonValue::get(parameter.getType()), whole, 0);
      whole = builder.CreateInsertValue(whole, to.getArg(next++), 1);
    }
    parameter.replaceAllUsesWith(whole);
  }
}

}  // namespace

llvm::Function& SplitRegisterPairs(llvm::Function& function) {
  if (function.isIntrinsic() || !llvm::Triple(function.getParent()->getTargetTriple()).isAArch64()) return function;
  // In a block that cannot be reached, a value may be made of itself, and the search for a pair's words would not end.
  if (!function.isDeclaration()) llvm::EliminateUnreachableBlocks(function);
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) SplitPairsOfCall(*call);
  }
  const SplitPrototype split(*function.getFunctionType(), function.getCallingConv());
  if (split.is_unchanged()) return function;

  auto* replacement = llvm::Function::Create(split.Type(), function.getLinkage(), "", function.getParent());
  replacement->copyAttributesFrom(&function);
  replacement->setAttributes(split.Attributes(function.getAttributes(), function.arg_size()));
  replacement->copyMetadata(&function, 0);
  replacement->setMetadata(llvm::LLVMContext::MD_callback, nullptr);  // It names parameters by their positions.
  replacement->takeName(&function);
  if (!function.isDeclaration()) MoveBodyToSplit(function, *replacement, split);
  function.replaceAllUsesWith(replacement);
  function.eraseFromParent();
  return *replacement;
}

}  // namespace hotforge::cpu::detail
