#include "sampling.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "base/cleanup.hpp"
#include "call_planning.hpp"
#include "exchange/names.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

constexpr llvm::StringRef kTwinName = "hotforge.twin";
constexpr std::size_t kMostInATwin = 10'000;  // It is in instructions.

using Twins = llvm::MapVector<llvm::Function*, llvm::Function*>;

llvm::Constant* ImportNamed(llvm::Module& module, std::string_view name) {
  return module.getOrInsertGlobal(name, llvm::ArrayType::get(llvm::Type::getInt64Ty(module.getContext()), 0));
}

/// Drops what LLVM has inferred of a function that is about to get calls of the sampler.
template <class Code>
  requires std::same_as<Code, llvm::Function> || std::derived_from<Code, llvm::CallBase>
void AllowSampling(Code& code) {
  for (const auto attribute :
       {llvm::Attribute::Memory, llvm::Attribute::NoSync, llvm::Attribute::NoFree, llvm::Attribute::Speculatable})
    code.removeFnAttr(attribute);
}

void NoteAddress(llvm::LoadInst& load) {
  if (!load.getType()->isIntOrPtrTy() || load.getPointerAddressSpace() != 0 ||
      llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(load.getPointerOperand())))
    return;
  llvm::Module& module = *load.getModule();
  llvm::IRBuilder<> builder(&load);
  llvm::CallInst* const call = builder.CreateCall(
      module.getOrInsertFunction(kNoteReadName, builder.getVoidTy(), builder.getPtrTy(), builder.getInt64Ty()),
      {ImportNamed(module, kSamplerName), builder.CreatePtrToInt(load.getPointerOperand(), builder.getInt64Ty())});
  call->setDoesNotThrow();
  call->setOnlyAccessesInaccessibleMemory();
}

/// A call through a pointer picks the twin at run time, so every address that the code can keep is still the host's.
void CallTwin(llvm::CallBase& call, const Twins& twins) {
  const bool is_fork = IsFork(*call.getCalledOperand());
  llvm::Use& callee = is_fork ? call.getArgOperandUse(kRegionInFork) : call.getCalledOperandUse();
  llvm::Value* const given = callee;
  llvm::IRBuilder<> builder(&call);
  for (const auto& [function, twin] : twins) {
    if (!is_fork &&
        (twin->getFunctionType() != call.getFunctionType() || twin->getCallingConv() != call.getCallingConv()))
      continue;
    if (given == function) callee.set(twin);
    if (!llvm::isa<llvm::Constant, llvm::InlineAsm>(given))
      callee.set(builder.CreateSelect(builder.CreateICmpEQ(given, function), twin, callee));
  }
  if (callee != given) AllowSampling(call);
}

llvm::Function* CopyForTwin(llvm::Function& function, HostCode& host) {
  llvm::ValueToValueMapTy unused;
  llvm::Function* const copy =
      function.isDeclaration() ? host.CopyOf(function) : llvm::CloneFunction(&function, unused);
  if (copy == nullptr) return nullptr;
  copy->setLinkage(llvm::GlobalValue::InternalLinkage);
  copy->addFnAttr(kCallsOnlyTheHost);
  AllowSampling(*copy);
  return copy;
}

/// Returns the block with the entry's code, apart from its local variables. The entry is left with no terminator.
llvm::BasicBlock* SplitOffBody(llvm::BasicBlock& entry) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::drop_begin(entry))) {
    auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (local != nullptr && local->isStaticAlloca()) local->moveBefore(entry, entry.begin());
  }
  llvm::BasicBlock* const body = entry.splitBasicBlock(entry.getFirstNonPHIOrDbgOrAlloca());
  entry.getTerminator()->eraseFromParent();
  return body;
}

}  // namespace

void AddTwin(llvm::Function& adapter, const Version& root, HostCode& host) {
  Twins twins;
  std::size_t size = 0;
  for (const Version* version : VersionsFrom(root)) {
    for (const BlockCopy* copy : version->reached) {
      for (const BlockCopy::Call& call : copy->calls) {
        if (call.callee != nullptr && twins.insert({const_cast<llvm::Function*>(call.function), nullptr}).second)
          size += call.callee->original->size();
      }
    }
  }
  if (size > kMostInATwin) return;
  for (auto& [function, twin] : twins) twin = CopyForTwin(*function, host);
  twins.remove_if([](const auto& listed) { return listed.second == nullptr; });

  llvm::Function& entry = *CopyForTwin(adapter, host);
  entry.setName(kTwinName);
  entry.setLinkage(llvm::GlobalValue::ExternalLinkage);  // Nothing calls it until the adapter is finished.
  ForbidInlining(entry);
  std::vector<llvm::Function*> copies{&entry};
  llvm::append_range(copies, llvm::make_second_range(twins));
  for (llvm::Function* copy : copies) {
    for (llvm::Instruction& instruction : llvm::instructions(*copy)) {
      if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) NoteAddress(*load);
      if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) CallTwin(*call, twins);
    }
  }
}

void AskSamplerAtEntry(llvm::Function& adapter, const Request& request, const ConstantMemory& memory) {
  llvm::Module& module = *adapter.getParent();
  llvm::Function* const twin = module.getFunction(kTwinName);
  if (twin == nullptr) return;
  twin->setLinkage(llvm::GlobalValue::InternalLinkage);
  AllowSampling(adapter);
  llvm::LLVMContext& context = module.getContext();
  llvm::BasicBlock& entry = adapter.getEntryBlock();
  llvm::BasicBlock* const own_code = SplitOffBody(entry);
  auto* const ask = llvm::BasicBlock::Create(context, "ask", &adapter);
  llvm::IRBuilder<> builder(&entry);
  if (llvm::DISubprogram* scope = adapter.getSubprogram())
    builder.SetCurrentDebugLocation(llvm::DILocation::get(context, 0, 0, scope));
  const std::size_t parameters = request.declaration.parameters.size();
  llvm::Type* const word = builder.getInt64Ty();
  llvm::Value* const roots = builder.CreateAlloca(llvm::ArrayType::get(word, parameters));
  llvm::LoadInst* const is_sampling = builder.CreateLoad(builder.getInt8Ty(), ImportNamed(module, kIsSamplingName));
  is_sampling->setAtomic(llvm::AtomicOrdering::Monotonic);
  builder.CreateCondBr(builder.CreateIsNotNull(is_sampling), ask, own_code,
                       llvm::MDBuilder(context).createUnlikelyBranchWeights());

  builder.SetInsertPoint(ask);
  for (unsigned parameter = 0; parameter < parameters; ++parameter) {
    llvm::Argument& given = *adapter.getArg(static_cast<unsigned>(adapter.arg_size() - parameters) + parameter);
    const bool is_root =
        llvm::any_of(memory.graphs(), [&](const auto& graph) { return graph.argument == given.getArgNo(); });
    if (is_root) given.removeAttrs(llvm::AttributeMask(adapter.getAttributes().getParamAttrs(given.getArgNo())));
    builder.CreateStore(is_root ? builder.CreatePtrToInt(&given, word) : builder.getInt64(0),
                        builder.CreateConstGEP1_32(word, roots, parameter));
  }
  llvm::CallInst* const choice =
      builder.CreateCall(module.getOrInsertFunction(kChooseCodeName, word, builder.getPtrTy(), builder.getPtrTy()),
                         {ImportNamed(module, kSamplerName), roots});
  choice->setDoesNotThrow();
  const auto pass_on = [&](llvm::Value* code) {
    const llvm::IRBuilderBase::InsertPointGuard guard(builder);
    builder.SetInsertPoint(llvm::BasicBlock::Create(context, "", &adapter));
    llvm::CallInst* const call =
        builder.CreateCall(adapter.getFunctionType(), builder.CreateBitOrPointerCast(code, builder.getPtrTy()),
                           llvm::to_vector_of<llvm::Value*>(llvm::make_pointer_range(adapter.args())));
    call->setAttributes(twin->getAttributes().removeFnAttributes(context));
    call->getType()->isVoidTy() ? builder.CreateRetVoid() : builder.CreateRet(call);
    return call->getParent();
  };
  llvm::SwitchInst* const dispatch = builder.CreateSwitch(choice, pass_on(choice));
  dispatch->addCase(builder.getInt64(kRunOwnCode), own_code);
  dispatch->addCase(builder.getInt64(kRunTwin), pass_on(twin));
}

}  // namespace hotforge::cpu::detail::specializer
