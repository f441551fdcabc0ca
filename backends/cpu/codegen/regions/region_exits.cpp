#include "region_exits.hpp"

#include <llvm/IR/Module.h>

#include <cstddef>

#include "exchange/region_profile.hpp"

namespace hotforge::cpu::detail::regions {

void RegionExits::Write(llvm::IRBuilder<>& builder, const llvm::BasicBlock& block, llvm::ArrayRef<llvm::Value*> inputs,
                        llvm::Value* tally) {
  llvm::SmallVector<llvm::Value*> arguments{builder.GetInsertBlock()->getParent()->getArg(1), tally};
  llvm::append_range(arguments, inputs);
  llvm::CallInst* const call = builder.CreateCall(&FunctionFor(block), arguments);
  call->setTailCallKind(llvm::CallInst::TCK_NoTail);  // Each would have its own copy of the epilogue.
  builder.CreateRet(call);
}

llvm::Function& RegionExits::FunctionFor(const llvm::BasicBlock& block) {
  llvm::Function*& function = functions_[&block];
  if (function != nullptr) return *function;
  llvm::IRBuilder<> builder(block.getContext());
  llvm::SmallVector<llvm::Type*> types{builder.getPtrTy(), builder.getInt64Ty()};
  for (const llvm::Value* input : body_.InputsOf(block)) types.push_back(input->getType());
  function = &body_.AddFunction(llvm::FunctionType::get(builder.getInt32Ty(), types, false), "exit");
  for (const auto attribute : {llvm::Attribute::Cold, llvm::Attribute::NoInline, llvm::Attribute::OptimizeNone})
    function->addFnAttr(attribute);

  builder.SetInsertPoint(llvm::BasicBlock::Create(block.getContext(), "", function));
  llvm::Value* const call = function->getArg(0);
  llvm::Value* const slots = body_.CreateSlots(builder);
  for (const auto& [input, given] : llvm::zip(body_.InputsOf(block), llvm::drop_begin(function->args(), 2)))
    builder.CreateAlignedStore(&given, body_.CreateSlotAddress(builder, slots, *input),
                               llvm::Align(Body::kBytesOfASlot));
  builder.CreateStore(builder.getInt32(body_.NumberOf(block)), MemberOf(builder, call, offsetof(LoopCall, start)));
  builder.CreateStore(slots, MemberOf(builder, call, offsetof(LoopCall, slots)));
  builder.CreateStore(function->getArg(1), MemberOf(builder, call, offsetof(LoopCall, tally)));
  llvm::Module& module = *function->getParent();
  builder.CreateRet(builder.CreateCall(
      module.getOrInsertFunction(kResumeName, builder.getInt32Ty(), builder.getPtrTy(), builder.getPtrTy()),
      {call, module.getOrInsertGlobal(kRegionName, llvm::ArrayType::get(builder.getInt8Ty(), 0))}));
  return *function;
}

}  // namespace hotforge::cpu::detail::regions
