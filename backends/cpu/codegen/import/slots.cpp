#include "slots.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "exchange/names.hpp"

namespace hotforge::cpu::detail {
namespace {

llvm::Constant* SlotConstant(llvm::Module& module, llvm::StructType* type, const SlotValue& slot, std::size_t index) {
  llvm::Constant* data = llvm::Constant::getNullValue(type->getElementType(0));
  if (slot.bytes) {
    // The NUL is for kernels that take a string view's data as a C string.
    llvm::Constant* bytes = llvm::ConstantDataArray::getString(module.getContext(), *slot.bytes, /*AddNull=*/true);
    auto* global = new llvm::GlobalVariable(module, bytes->getType(), true, llvm::GlobalValue::PrivateLinkage, bytes,
                                            std::string(kConstantPrefix) + std::to_string(index));
    // The caller's data may take its place later, so the code must not assume more alignment than that has. LLVM does
    // not raise the alignment of a global that has a section.
    global->setAlignment(llvm::Align(slot.alignment));
    global->setSection(".rodata");
    // Nor may LLVM take it that its address differs from any other constant's.
    global->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Global);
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

}  // namespace

llvm::Function& BindSlots(llvm::Function& adapter, const Request& request) {
  llvm::Module& module = *adapter.getParent();
  auto* slot_type = llvm::StructType::get(adapter.getArg(0)->getType(), llvm::Type::getInt64Ty(module.getContext()));
  std::vector<llvm::Constant*> rows;
  rows.reserve(request.slots.size() + 1);
  for (const SlotValue& slot : request.slots) rows.push_back(SlotConstant(module, slot_type, slot, rows.size()));
  if (request.has_callable) rows.push_back(CallableSlot(module, slot_type));
  llvm::Constant* contents = llvm::ConstantArray::get(llvm::ArrayType::get(slot_type, rows.size()), rows);
  auto* table =
      new llvm::GlobalVariable(module, contents->getType(), true, llvm::GlobalValue::PrivateLinkage, contents, "slots");
  table->setAlignment(llvm::Align(16));

  llvm::ValueToValueMapTy values;
  values[adapter.getArg(0)] = table;
  llvm::Function& bound = *llvm::CloneFunction(&adapter, values);
  adapter.eraseFromParent();
  bound.setName(kAdapterName);
  bound.setLinkage(llvm::GlobalValue::ExternalLinkage);
  // What was inferred of the memory behind that parameter is now true of other memory.
  bound.removeFnAttr(llvm::Attribute::Memory);
  return bound;
}

}  // namespace hotforge::cpu::detail
