#include "exit_writer.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/MDBuilder.h>

#include "base/host_code.hpp"
#include "exchange/names.hpp"

namespace hotforge::cpu::detail::specializer {

namespace {

/// Returns a function that passes the roots of the `Stable` arguments, as an array, to the program's ExitWatcher.
llvm::Function& ExitReporter(llvm::Module& module, unsigned roots) {
  constexpr llvm::StringRef kName = "hotforge.report_exit";
  if (llvm::Function* made = module.getFunction(kName)) return *made;
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Type* const word = builder.getInt64Ty();
  auto* const function = llvm::Function::Create(
      llvm::FunctionType::get(builder.getVoidTy(), llvm::SmallVector<llvm::Type*>(roots, word), false),
      llvm::Function::InternalLinkage, kName, module);
  for (const auto attribute : {llvm::Attribute::Cold, llvm::Attribute::NoInline, llvm::Attribute::NoUnwind})
    function->addFnAttr(attribute);
  function->setUWTableKind(llvm::UWTableKind::Default);
  function->addFnAttr(kCallsOnlyTheHost);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function));
  llvm::Value* const array = builder.CreateAlloca(llvm::ArrayType::get(word, roots));
  for (llvm::Argument& root : function->args())
    builder.CreateStore(&root, builder.CreateConstGEP1_32(word, array, root.getArgNo()));
  builder.CreateCall(
      module.getOrInsertFunction(kOnExitName, builder.getVoidTy(), builder.getPtrTy(), builder.getPtrTy()),
      {module.getOrInsertGlobal(kSpecializationName, llvm::ArrayType::get(word, 0)), array});
  builder.CreateRetVoid();
  return *function;
}

}  // namespace

void ExitWriter::Guard(llvm::Instruction& instruction, llvm::Value& actual, llvm::Value& expected) {
  llvm::Module& module = *builder_.GetInsertBlock()->getModule();
  const auto bits = static_cast<unsigned>(module.getDataLayout().getTypeSizeInBits(actual.getType()).getFixedValue());
  const auto as_bits = [&](llvm::Value* value) {
    if (value->getType()->isPtrOrPtrVectorTy())
      value = builder_.CreatePtrToInt(value, module.getDataLayout().getIntPtrType(value->getType()));
    return builder_.CreateBitCast(value, builder_.getIntNTy(bits));
  };
  // The original may load bytes that it never uses, and a branch on those would be undefined.
  llvm::Value* differs = builder_.CreateICmpNE(as_bits(builder_.CreateFreeze(&actual)), as_bits(&expected));
  if (writer_.counts_guards()) {
    llvm::Constant* const count = module.getOrInsertGlobal(kGuardCountName, builder_.getInt64Ty());
    llvm::Value* const left =
        builder_.CreateSub(builder_.CreateLoad(builder_.getInt64Ty(), count), builder_.getInt64(1));
    builder_.CreateStore(left, count);
    differs = builder_.CreateOr(differs, builder_.CreateIsNull(left));
  }
  ExitIf(differs, instruction, &actual, /*is_guard=*/true);
}

void ExitWriter::TellTheCache() const {
  llvm::SmallVector<llvm::Value*> roots;
  for (const auto& [position, graph] : llvm::enumerate(writer_.evaluator().memory().graphs())) {
    if (graph.is_closure) return;  // A lambda may outlive its kernel's code, and its cache.
    if (graph.is_stable()) roots.push_back(builder_.CreatePtrToInt(extras_ + position, builder_.getInt64Ty()));
  }
  builder_.CreateCall(&ExitReporter(*builder_.GetInsertBlock()->getModule(), static_cast<unsigned>(roots.size())),
                      roots);
}

void ExitWriter::ExitIfCalleeDid(llvm::Instruction& instruction, llvm::Value& actual) {
  ExitIf(builder_.CreateLoad(builder_.getInt1Ty(), Flag()), instruction, &actual, /*is_guard=*/false);
}

void ExitWriter::RepeatIfCalleeFailed(llvm::Instruction& call) {
  ExitIf(builder_.CreateLoad(builder_.getInt1Ty(), Flag()), call, nullptr, /*is_guard=*/false);
}

void ExitWriter::ExitIf(llvm::Value* condition, llvm::Instruction& instruction, llvm::Value* actual, bool is_guard) {
  llvm::Function& function = *builder_.GetInsertBlock()->getParent();
  llvm::LLVMContext& context = function.getContext();
  auto* const exit = llvm::BasicBlock::Create(context, "exit", &function);
  auto* const next = llvm::BasicBlock::Create(context, "", &function);
  builder_.CreateCondBr(condition, exit, next, llvm::MDBuilder(context).createUnlikelyBranchWeights());
  builder_.SetInsertPoint(exit);
  const llvm::DebugLoc place = builder_.getCurrentDebugLocation();
  if (llvm::DISubprogram* scope = function.getSubprogram())
    builder_.SetCurrentDebugLocation(llvm::DILocation::get(context, 0, 0, scope));

  const ResumeFunction::Landing* const landing = version_.restarts ? nullptr : &PassLiveValues(instruction, actual);
  SetFlag();
  if (is_guard) TellTheCache();
  llvm::Type* const type = function.getReturnType();
  llvm::Value* result = type->isVoidTy() ? nullptr : llvm::Constant::getNullValue(type);
  if (landing != nullptr) {
    llvm::CallInst* const call = builder_.CreateCall(&writer_.ResumeFunctionOf(*version_.original).function(),
                                                     {builder_.getInt32(landing->number), values_});
    call->addFnAttr(llvm::Attribute::Cold);
    result = call;
  }
  type->isVoidTy() ? builder_.CreateRetVoid() : builder_.CreateRet(result);
  builder_.SetInsertPoint(next);
  builder_.SetCurrentDebugLocation(place);
}

const ResumeFunction::Landing& ExitWriter::PassLiveValues(llvm::Instruction& instruction, llvm::Value* actual) {
  const llvm::DataLayout& layout = instruction.getModule()->getDataLayout();
  const ResumeFunction::Landing& landing =
      writer_.ResumeFunctionOf(*version_.original)
          .LandingAt(instruction, actual != nullptr ? ResumeFunction::Side::kAfter : ResumeFunction::Side::kBefore);
  if (values_ == nullptr) {
    values_ = NewLocal(landing.type, nullptr, llvm::Align(1));
    for (llvm::AllocaInst* local : version_.original->own_objects()) locals_.insert(value_of_(local));
  }
  if (layout.getTypeAllocSize(landing.type) > layout.getTypeAllocSize(values_->getAllocatedType()))
    values_->setAllocatedType(landing.type);
  values_->setAlignment(std::max(values_->getAlign(), layout.getABITypeAlign(landing.type)));

  const Objects copied = ObjectsToCopy(landing);
  ForEachObject(copied, [&](std::uint32_t object) {
    auto& local = *llvm::cast<llvm::AllocaInst>(value_of_(version_.original->own_objects()[object - kFirstOwnObject]));
    llvm::AllocaInst*& copy = copies_[object];
    if (copy == nullptr) copy = NewLocal(local.getAllocatedType(), local.getArraySize(), local.getAlign());
    const std::uint64_t bytes =
        local.getAllocationSize(layout).value_or(llvm::TypeSize::getFixed(0)).getKnownMinValue();
    builder_.CreateMemCpy(copy, local.getAlign(), &local, local.getAlign(), bytes);
  });
  for (const auto& [i, live] : llvm::enumerate(landing.live)) {
    const Known known = known_of_(live);
    llvm::Value* value = actual;
    if (live != &instruction && (known.locals & copied) != 0) {
      value = builder_.CreatePtrAdd(copies_[known.index],
                                    llvm::ConstantInt::getSigned(builder_.getInt64Ty(), known.offset));
      value = builder_.CreateBitOrPointerCast(value, live->getType());
    } else if (live != &instruction) {
      value = value_of_(live);
    }
    builder_.CreateStore(value, builder_.CreateStructGEP(landing.type, values_, static_cast<unsigned>(i)));
  }
  return landing;
}

/// Returns the version's own objects that only exact live values point into.
Objects ExitWriter::ObjectsToCopy(const ResumeFunction::Landing& landing) const {
  Objects exact = 0;
  Objects pinned = kInheritedObjects | version_.footprint.escaped | version_.footprint.shared;
  for (llvm::Value* live : landing.live) (known_of_(live).is_exact() ? exact : pinned) |= known_of_(live).locals;
  return exact & ~pinned;
}

llvm::AllocaInst* ExitWriter::NewLocal(llvm::Type* type, llvm::Value* count, llvm::Align alignment) const {
  llvm::BasicBlock& entry = builder_.GetInsertBlock()->getParent()->getEntryBlock();
  llvm::AllocaInst* const local = llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type, count);
  local->setAlignment(alignment);
  return local;
}

void ExitWriter::Finish() {
  // The resume function may use a variable whose lifetime the residual code has not started.
  for (llvm::Value* local : locals_) {
    for (llvm::User* user : llvm::make_early_inc_range(local->users())) {
      if (llvm::cast<llvm::Instruction>(user)->isLifetimeStartOrEnd())
        llvm::cast<llvm::Instruction>(user)->eraseFromParent();
    }
  }
}

}  // namespace hotforge::cpu::detail::specializer
