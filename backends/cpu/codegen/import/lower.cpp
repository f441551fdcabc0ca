#include "lower.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>

#include <hotforge/cpu/detail/convention.hpp>
#include <hotforge/cpu/from_ir.hpp>
#include <hotforge/detail/base/text.hpp>

#include "exchange/names.hpp"
#include "parse.hpp"

namespace hotforge::cpu::detail {
namespace {

using Form = ValueType::Form;

llvm::Type* WireType(llvm::LLVMContext& context, const ValueType& type) {
  if (type.form == Form::kVoid) return llvm::Type::getVoidTy(context);
  if (type.form != Form::kScalar) return llvm::PointerType::get(context, 0);
  if (type.element == ElementType::kF32) return llvm::Type::getFloatTy(context);
  if (type.element == ElementType::kF64) return llvm::Type::getDoubleTy(context);
  const auto bits = static_cast<unsigned>(8 * SizeOf(type.element));
  return llvm::Type::getIntNTy(context, type.element == ElementType::kBool ? 1 : bits);
}

llvm::FunctionType* Prototype(llvm::LLVMContext& context, const Declaration& declaration) {
  const bool by_value = PassesByValue(declaration.result.form);
  std::vector<llvm::Type*> parameters;
  if (!by_value) parameters.push_back(WireType(context, declaration.result));
  for (const Parameter& parameter : declaration.parameters) parameters.push_back(WireType(context, parameter.type));
  return llvm::FunctionType::get(WireType(context, by_value ? declaration.result : ValueType{}), parameters, false);
}

std::string Printed(const llvm::Type& type) {
  std::string text;
  llvm::raw_string_ostream(text) << type;
  return text;
}

llvm::Constant* ScalarConstant(llvm::Type* type, std::uint64_t value) {
  const llvm::APInt bits(type->getScalarSizeInBits(), value);
  if (type->isIntegerTy()) return llvm::ConstantInt::get(type, bits);
  return llvm::ConstantFP::get(type, llvm::APFloat(type->getFltSemantics(), bits));
}

/// Adds an adapter that calls `body` with the scalar constants in place of the caller's.
void AddAdapter(llvm::Function& body, const Request& request) {
  llvm::Module& module = *body.getParent();
  if (llvm::GlobalValue* namesake = module.getNamedValue(kAdapterName))
    namesake->setName(namesake->getName() + ".user");
  auto* adapter = llvm::Function::Create(body.getFunctionType(), llvm::Function::ExternalLinkage, kAdapterName, module);
  // C++ callers may rely on a narrow result's upper bits.
  if (const ValueType result = request.declaration.result; result.form == Form::kScalar && SizeOf(result.element) < 4) {
    const bool is_signed = result.element == ElementType::kI8 || result.element == ElementType::kI16;
    adapter->addRetAttr(is_signed ? llvm::Attribute::SExt : llvm::Attribute::ZExt);
  }
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module.getContext(), "", adapter));
  std::vector<llvm::Value*> arguments;
  for (llvm::Argument& argument : adapter->args()) arguments.push_back(&argument);
  for (const auto& [argument, known] : llvm::zip(llvm::reverse(arguments), llvm::reverse(request.arguments))) {
    if (known.scalar) argument = ScalarConstant(argument->getType(), *known.scalar);
  }
  llvm::CallInst* call = builder.CreateCall(&body, arguments);
  call->setCallingConv(body.getCallingConv());
  call->setAttributes(body.getAttributes().removeFnAttributes(module.getContext()));
  call->getType()->isVoidTy() ? builder.CreateRetVoid() : builder.CreateRet(call);
}

absl::Status LowerModule(Workspace& workspace, const Request& request) {
  if (absl::Status status = Parse(workspace, std::string(request.code)); !status.ok()) return status;
  llvm::Function* body = workspace.module->getFunction(request.function);
  const std::string name = hotforge::detail::Quoted(request.function);
  if (body == nullptr || body->isDeclaration()) return absl::NotFoundError("the IR defines no function " + name);
  const llvm::FunctionType* declared = Prototype(workspace.context, request.declaration);
  if (body->getFunctionType() != declared) {
    return absl::InvalidArgumentError("the prototype of " + name + " is " + Printed(*body->getFunctionType()) +
                                      ", but the program's declaration needs " + Printed(*declared));
  }
  AddAdapter(*body, request);
  return absl::OkStatus();
}

}  // namespace

absl::Status LowerCode(Workspace& workspace, const Request& request) {
  if (request.kind == Request::Kind::kModule) return LowerModule(workspace, request);
  // What a callback wrote has been verified, so it can keep its debug information.
  llvm::Error error = llvm::parseBitcodeFile({request.code, ""}, workspace.context).moveInto(workspace.module);
  return error ? absl::InvalidArgumentError("the IR is invalid: " + llvm::toString(std::move(error)))
               : absl::OkStatus();
}

absl::Status LowerCallback(Workspace& workspace, const CallbackSource& source, const Specialization& spec,
                           const Request& request) {
  workspace.module = std::make_unique<llvm::Module>("", workspace.context);
  workspace.module->setDataLayout(workspace.machine->createDataLayout());
  auto* body = llvm::Function::Create(Prototype(workspace.context, spec.declaration()), llvm::Function::InternalLinkage,
                                      "hotforge.body", *workspace.module);
  FunctionBuilder builder(*body, spec);
  if (absl::Status status = source.emit(builder); !status.ok()) return status;
  if (absl::Status status = Verify(*workspace.module); !status.ok()) return status;
  AddAdapter(*body, request);
  return absl::OkStatus();
}

}  // namespace hotforge::cpu::detail
