#include "slots.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "exchange/names.hpp"

namespace hotforge::cpu::detail {
namespace {

llvm::Constant* SlotConstant(llvm::Module& module, llvm::StructType* type, const SlotValue& slot) {
  llvm::Constant* data = llvm::Constant::getNullValue(type->getElementType(0));
  if (slot.bytes) {
    llvm::Constant* bytes = llvm::ConstantDataArray::getString(module.getContext(), *slot.bytes, /*AddNull=*/false);
    auto* global =
        new llvm::GlobalVariable(module, bytes->getType(), true, llvm::GlobalValue::PrivateLinkage, bytes, "numbers");
    global->setAlignment(llvm::Align(sizeof(std::int64_t)));
    data = global;
  }
  return llvm::ConstantStruct::get(type, {data, llvm::ConstantInt::getSigned(type->getElementType(1), slot.count)});
}

/// The lambda's object is imported, since its address and its contents differ from one process to the next.
llvm::Constant* CallableSlot(llvm::Module& module, llvm::StructType* type) {
  llvm::Type* unknown = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), 0);
  return llvm::ConstantStruct::get(type, {module.getOrInsertGlobal(kCallableName, unknown),
                                          llvm::ConstantInt::getSigned(type->getElementType(1), -1)});
}

llvm::Attribute NotCaptured(llvm::LLVMContext& context) {
#if LLVM_VERSION_MAJOR >= 21
  return llvm::Attribute::getWithCaptureInfo(context, llvm::CaptureInfo::none());
#else
  return llvm::Attribute::get(context, llvm::Attribute::NoCapture);
#endif
}

llvm::Constant* SlotTable(llvm::Module& module, llvm::ArrayRef<SlotValue> slots, bool has_callable) {
  llvm::LLVMContext& context = module.getContext();
  auto* slot_type = llvm::StructType::get(llvm::PointerType::get(context, 0), llvm::Type::getInt64Ty(context));
  std::vector<llvm::Constant*> rows;
  rows.reserve(slots.size() + 1);
  for (const SlotValue& slot : slots) rows.push_back(SlotConstant(module, slot_type, slot));
  if (has_callable) rows.push_back(CallableSlot(module, slot_type));
  llvm::Constant* contents = llvm::ConstantArray::get(llvm::ArrayType::get(slot_type, rows.size()), rows);
  auto* table =
      new llvm::GlobalVariable(module, contents->getType(), true, llvm::GlobalValue::PrivateLinkage, contents, "slots");
  table->setAlignment(llvm::Align(16));
  return table;
}

}  // namespace

void CallHostAdapter(llvm::IRBuilder<>& builder, const Request& request) {
  llvm::Function& adapter = *builder.GetInsertBlock()->getParent();
  llvm::Module& module = *adapter.getParent();
  llvm::LLVMContext& context = module.getContext();
  llvm::SmallVector<llvm::Value*> arguments{
      SlotTable(module, std::vector<SlotValue>(request.slots.size()), request.has_callable)};
  llvm::SmallVector<llvm::Type*> types{builder.getPtrTy()};
  // Of what LLVM has inferred for the folded code, only the calling convention holds for the host's.
  const auto convention = [&](llvm::AttributeSet set) {
    llvm::AttrBuilder kept(context);
    for (const auto extension : {llvm::Attribute::SExt, llvm::Attribute::ZExt}) {
      if (set.hasAttribute(extension)) kept.addAttribute(extension);
    }
    return llvm::AttributeSet::get(context, kept);
  };
  const llvm::AttributeList inferred = adapter.getAttributes();
  llvm::SmallVector<llvm::AttributeSet> of_arguments(1);
  for (llvm::Argument& argument : adapter.args()) {
    types.push_back(arguments.emplace_back(&argument)->getType());
    of_arguments.push_back(convention(inferred.getParamAttrs(argument.getArgNo())));
  }
  const llvm::AttributeSet of_result = convention(inferred.getRetAttrs());
  adapter.setAttributes(
      llvm::AttributeList::get(context, inferred.getFnAttrs().removeAttribute(context, llvm::Attribute::Memory),
                               of_result, llvm::ArrayRef(of_arguments).drop_front()));

  llvm::CallInst* const call = builder.CreateCall(
      module.getOrInsertFunction(kHostAdapterName, llvm::FunctionType::get(adapter.getReturnType(), types, false)),
      arguments);
  call->setAttributes(llvm::AttributeList::get(context, {}, of_result, of_arguments));
  call->setTailCall();
  // The table is unloaded with this code, and the host keeps no pointer to it.
  call->addParamAttr(0, NotCaptured(context));
  if (adapter.doesNotThrow()) call->setDoesNotThrow();
  call->getType()->isVoidTy() ? builder.CreateRetVoid() : builder.CreateRet(call);
}

llvm::Function& BindSlots(llvm::Function& adapter, const Request& request) {
  llvm::ValueToValueMapTy values;
  values[adapter.getArg(0)] = SlotTable(*adapter.getParent(), request.slots, request.has_callable);
  llvm::Function& bound = *llvm::CloneFunction(&adapter, values);
  adapter.eraseFromParent();
  bound.setName(kAdapterName);
  bound.setLinkage(llvm::GlobalValue::ExternalLinkage);
  // What was inferred of the memory behind that parameter is now true of other memory.
  bound.removeFnAttr(llvm::Attribute::Memory);
  return bound;
}

}  // namespace hotforge::cpu::detail
