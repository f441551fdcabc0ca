#include "loop_body.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <cstddef>
#include <set>

#include "base/frame_use.hpp"
#include "exchange/loop_records.hpp"

namespace hotforge::plugin {
namespace {

using cpu::detail::Gates;

/// Stands for what an address is computed from. Two loads of one member count as the same, since a `pc` may be kept in
/// memory.
using Root = std::pair<const void*, std::int64_t>;

std::set<Root> RootsOf(const llvm::Value* address, const llvm::DataLayout& layout) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(address, objects, nullptr, /*MaxLookup=*/0);
  std::set<Root> roots;
  for (const llvm::Value* object : objects) {
    std::int64_t offset = 0;
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(object);
    if (load != nullptr) object = llvm::GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, layout);
    const bool is_member = load != nullptr && !llvm::isa<llvm::AllocaInst, llvm::GlobalValue>(object);
    roots.emplace(is_member ? static_cast<const void*>(load->getMetadata(llvm::LLVMContext::MD_tbaa)) : object,
                  load != nullptr ? offset : -1);
  }
  return roots;
}

bool MayFetch(const llvm::Instruction& instruction, const std::set<Root>& roots_of_pcs) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  llvm::Type* const type = instruction.getType();
  return load != nullptr && load->isSimple() && (type->isIntegerTy() || type->isFloatTy() || type->isDoubleTy()) &&
         type->getScalarSizeInBits() <= 64 &&
         llvm::any_of(RootsOf(load->getPointerOperand(), load->getDataLayout()),
                      [&](const Root& root) { return roots_of_pcs.contains(root); });
}

/// A gate's own accesses race by design.
llvm::Instruction* Unchecked(llvm::Instruction* access) {
  access->setNoSanitizeMetadata();
  return access;
}

}  // namespace

LoopBody::LoopBody(llvm::Function& host) {
  llvm::Module& module = *host.getParent();
  llvm::LLVMContext& context = module.getContext();
  llvm::IRBuilder<> builder(context);
  llvm::Type* const pointer = builder.getPtrTy();
  llvm::Type* const number = builder.getInt32Ty();
  function_ = llvm::Function::Create(llvm::FunctionType::get(number, {number, pointer}, false),
                                     llvm::Function::InternalLinkage, host.getName() + ".loop", module);
  for (const llvm::Attribute attribute : host.getAttributes().getFnAttrs()) {
    const std::array kept{llvm::Attribute::UWTable, llvm::Attribute::SanitizeAddress, llvm::Attribute::SanitizeThread,
                          llvm::Attribute::StrictFP, llvm::Attribute::NullPointerIsValid};
    if (attribute.isStringAttribute() || llvm::is_contained(kept, attribute.getKindAsEnum()))
      function_->addFnAttr(attribute);
  }
  function_->setComdat(host.getComdat());
  // Each binary has its own copy of the runtime, which ends with that binary.
  enter_ = module.getOrInsertFunction(cpu::detail::kEnterLoopName, number, pointer, pointer, number, pointer, pointer);
  llvm::cast<llvm::Function>(enter_.getCallee())->setVisibility(llvm::GlobalValue::HiddenVisibility);

  const auto add = [&](llvm::Constant* contents, bool is_constant, const char* suffix) {
    auto* variable = new llvm::GlobalVariable(module, contents->getType(), is_constant,
                                              llvm::GlobalValue::InternalLinkage, contents, host.getName() + suffix);
    variable->setComdat(host.getComdat());
    variable->setAlignment(llvm::Align(alignof(Gates)));
    return variable;
  };
  gates_ = add(llvm::Constant::getNullValue(llvm::ArrayType::get(builder.getInt8Ty(), sizeof(Gates))), false, ".gates");
  llvm::Constant* const name = llvm::ConstantDataArray::getString(context, llvm::demangle(host.getName()));
  record_ = add(llvm::ConstantStruct::getAnon({function_, add(name, true, ".name"), gates_}), true, ".record");

  builder.SetInsertPoint(NewBlock());
  starts_ = builder.CreateSwitch(function_->getArg(0), NewBlock());
  llvm::IRBuilder<>(starts_->getDefaultDest()).CreateUnreachable();
}

llvm::AllocaInst* LoopBody::NewVariable(llvm::Type* type) {
  return variables_.emplace_back(llvm::IRBuilder<>(starts_).CreateAlloca(type));
}

llvm::BasicBlock* LoopBody::AddStart(unsigned marker) const {
  llvm::BasicBlock* const start = NewBlock();
  starts_->addCase(llvm::IRBuilder<>(start).getInt32(marker), start);
  return start;
}

void LoopBody::Copy(llvm::ArrayRef<llvm::BasicBlock*> blocks, llvm::ArrayRef<llvm::Value*> pcs,
                    llvm::ValueToValueMapTy& copies) const {
  llvm::Function& host = *blocks.front()->getParent();
  if (host.hasPersonalityFn()) function_->setPersonalityFn(host.getPersonalityFn());
  // The guest's code and the interpreter's tables hold the host's labels.
  for (llvm::BasicBlock& block : host) {
    if (llvm::BlockAddress* label = llvm::BlockAddress::lookup(&block)) copies[label] = label;
  }
  std::set<Root> roots;
  for (const llvm::Value* pc : pcs) roots.merge(RootsOf(pc, host.getDataLayout()));
  for (llvm::BasicBlock* block : blocks) {
    copies[block] = llvm::CloneBasicBlock(block, copies, "", function_);
    for (llvm::Instruction& instruction : *block) {
      if (MayFetch(instruction, roots)) {
        llvm::cast<llvm::Instruction>(copies[&instruction])
            ->setMetadata(cpu::detail::kFetchMetadata, llvm::MDNode::get(host.getContext(), {}));
      }
    }
  }
  const llvm::SmallPtrSet<llvm::BasicBlock*, 32> copied(blocks.begin(), blocks.end());
  for (llvm::BasicBlock* block : blocks) {
    auto& copy = *llvm::cast<llvm::BasicBlock>(copies[block]);
    for (llvm::PHINode& phi : copy.phis()) {
      phi.removeIncomingValueIf([&](unsigned i) { return !copied.contains(phi.getIncomingBlock(i)); },
                                /*DeletePHIIfEmpty=*/false);
    }
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(copy)) {
      instruction.dropDbgRecords();
      llvm::RemapInstruction(&instruction, copies, llvm::RF_NoModuleLevelChanges | llvm::RF_IgnoreMissingLocals);
      if (cpu::detail::ForgetPlace(instruction)) instruction.eraseFromParent();
    }
  }
  for (llvm::BasicBlock* block : blocks) {
    const auto* original = llvm::dyn_cast<llvm::IndirectBrInst>(block->getTerminator());
    if (original == nullptr) continue;
    llvm::Instruction& jump = *llvm::cast<llvm::Instruction>(copies[original]);
    llvm::SmallVector<llvm::Value*> labels;
    for (llvm::BasicBlock* next : llvm::successors(block)) labels.push_back(llvm::BlockAddress::get(next));
    llvm::IRBuilder<> builder(&jump);
    llvm::SwitchInst* const choice =
        builder.CreateSwitch(CreateChoice(builder, jump.getOperand(0), labels), starts_->getDefaultDest());
    for (unsigned i = 0; i < labels.size(); ++i) choice->addCase(builder.getInt32(i), jump.getSuccessor(i));
    jump.eraseFromParent();
  }
}

llvm::Value* LoopBody::CreateMarker(llvm::IRBuilder<>& builder, llvm::Value* base, std::int64_t offset,
                                    unsigned number) const {
  llvm::CallInst* const call =
      builder.CreateCall(llvm::FunctionType::get(builder.getInt1Ty(), true), llvm::FunctionCallee(enter_).getCallee(),
                         {base, llvm::ConstantInt::getSigned(builder.getInt64Ty(), offset), builder.getInt32(number)});
  call->addFnAttr(llvm::Attribute::get(call->getContext(), cpu::detail::kMarkerAttribute));
  return call;
}

llvm::Value* LoopBody::CreateChoice(llvm::IRBuilder<>& builder, llvm::Value* target,
                                    llvm::ArrayRef<llvm::Value*> options) const {
  llvm::SmallVector<llvm::Value*> arguments{target};
  llvm::append_range(arguments, options);
  llvm::CallInst* const call = builder.CreateCall(llvm::FunctionType::get(builder.getInt32Ty(), true),
                                                  llvm::FunctionCallee(enter_).getCallee(), arguments);
  call->addFnAttr(llvm::Attribute::get(call->getContext(), cpu::detail::kChoiceAttribute));
  return call;
}

void LoopBody::LeaveComdat() const {
  record_->setComdat(nullptr);
  for (llvm::Value* part : record_->getInitializer()->operand_values())
    llvm::cast<llvm::GlobalObject>(part)->setComdat(nullptr);
}

void LoopBody::Finish() {
  llvm::stripDebugInfo(*function_);
  llvm::EliminateUnreachableBlocks(*function_);
  Promote(variables_);
}

std::pair<llvm::Value*, llvm::Value*> LoopBody::AddFrame(llvm::Function& host, std::uint64_t bytes) const {
  for (const auto attribute : {llvm::Attribute::Memory, llvm::Attribute::NoSync, llvm::Attribute::NoFree})
    host.removeFnAttr(attribute);
  llvm::IRBuilder<> builder(&*host.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  llvm::AllocaInst* const frame = builder.CreateAlloca(llvm::ArrayType::get(builder.getInt64Ty(), bytes / 8));
  frame->setAlignment(llvm::Align(cpu::detail::kAlignmentOfLocals));
  constexpr unsigned kBitsWithinAStack = 16;
  llvm::Value* const stack =
      builder.CreateLShr(builder.CreatePtrToInt(builder.CreateStackSave(), builder.getInt64Ty()), kBitsWithinAStack);
  llvm::Value* const stripe =
      builder.CreateLShr(builder.CreateMul(stack, builder.getInt64(0x9E3779B97F4A7C15)), 64 - Gates::kStripeBits);
  return {frame, builder.CreateGEP(llvm::ArrayType::get(builder.getInt8Ty(), sizeof(Gates::Stripe)),
                                   builder.CreatePtrAdd(gates_, builder.getInt64(offsetof(Gates, stripes))), stripe)};
}

void LoopBody::CreateGate(llvm::IRBuilder<>& builder, llvm::Value* pc, llvm::Value* countdown,
                          llvm::BasicBlock& next) const {
  llvm::LLVMContext& context = builder.getContext();
  auto* const count = llvm::BasicBlock::Create(context, "", next.getParent());
  auto* const trip = llvm::BasicBlock::Create(context, "", next.getParent());
  llvm::MDNode* const rarely = llvm::MDBuilder(context).createUnlikelyBranchWeights();
  const auto load = [&](llvm::Type* type, llvm::Value* address) {
    return builder.CreateFreeze(Unchecked(builder.CreateLoad(type, address)));
  };
  llvm::Value* const low_bits = builder.CreateAnd(
      builder.CreatePtrToInt(builder.CreateFreeze(pc), builder.getInt64Ty()), sizeof(Gates::is_entry) - 1);
  builder.CreateCondBr(builder.CreateIsNotNull(load(builder.getInt8Ty(), builder.CreatePtrAdd(gates_, low_bits))), trip,
                       count, rarely);
  builder.SetInsertPoint(count);
  llvm::Value* const left = builder.CreateSub(load(builder.getInt32Ty(), countdown), builder.getInt32(1));
  Unchecked(builder.CreateStore(left, countdown));
  builder.CreateCondBr(builder.CreateIsNeg(left), trip, &next, rarely);
  builder.SetInsertPoint(trip);
}

llvm::Value* LoopBody::CreateEnter(llvm::IRBuilder<>& builder, llvm::Value* pc, llvm::Value* marker, llvm::Value* frame,
                                   llvm::Value* countdown) const {
  return builder.CreateCall(enter_, {record_, pc, marker, frame, countdown});
}

void LoopBody::DropCode() const {
  for (llvm::BasicBlock& block : *function_) block.dropAllReferences();
  function_->erase(function_->begin(), function_->end());
  llvm::IRBuilder<> builder(NewBlock());
  builder.CreateRet(function_->getArg(0));
}

void NumberCaughtTypes(llvm::Function& function) {
  llvm::MapVector<llvm::Value*, llvm::Function*> types;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call == nullptr || call->getIntrinsicID() != llvm::Intrinsic::eh_typeid_for) continue;
    const auto listed = types.insert({call->getArgOperand(0), call->getCalledFunction()}).first;
    call->replaceAllUsesWith(llvm::ConstantInt::getSigned(call->getType(), listed - types.begin() + 1));
    call->eraseFromParent();
  }
  for (llvm::BasicBlock& block : function) {
    llvm::LandingPadInst* const pad = block.getLandingPadInst();
    if (pad == nullptr) continue;
    const auto uses = llvm::to_vector(llvm::make_pointer_range(pad->uses()));
    llvm::IRBuilder<> builder(pad->getNextNode());
    llvm::Value* const own = builder.CreateExtractValue(pad, 1);
    // A negative number stands for a broken exception specification.
    llvm::Value* number = builder.CreateSExt(builder.CreateIsNeg(own), own->getType());
    for (std::uint32_t next = 1; const auto& [type, number_of] : types) {
      number = builder.CreateSelect(builder.CreateICmpEQ(own, builder.CreateCall(number_of, type)),
                                    builder.getInt32(next++), number);
    }
    llvm::Value* const renumbered = builder.CreateInsertValue(pad, number, 1);
    for (llvm::Use* use : uses) use->set(renumbered);
    block.splitBasicBlock(builder.GetInsertPoint());
  }
}

void Promote(llvm::ArrayRef<llvm::AllocaInst*> variables) {
  if (variables.empty()) return;
  llvm::DominatorTree dominators(*variables.front()->getFunction());
  llvm::PromoteMemToReg(variables, dominators);
}

void FrameCursor::Skip(llvm::Type* type) {
  offset_ += llvm::alignTo(builder_.GetInsertBlock()->getDataLayout().getTypeAllocSize(type).getFixedValue(), kWord);
}

llvm::Value* FrameCursor::Next(llvm::Type* type) {
  llvm::Value* const place = builder_.CreatePtrAdd(frame_, builder_.getInt64(offset_));
  Skip(type);
  return place;
}

}  // namespace hotforge::plugin
