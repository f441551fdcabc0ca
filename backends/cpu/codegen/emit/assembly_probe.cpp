#include "assembly_probe.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include <utility>

#include "base/assembly.hpp"
#include "emit.hpp"
#include "link.hpp"

namespace hotforge::cpu::detail {
namespace {

constexpr llvm::StringRef kAnySymbol = "hotforge.operand";

/// Returns a value of the probe's that the code generator will treat as it does `operand`.
llvm::Value* StandInFor(llvm::Value& operand, llvm::IRBuilder<>& builder) {
  if (llvm::isa<llvm::ConstantData>(operand)) return &operand;
  llvm::Function& probe = *builder.GetInsertBlock()->getParent();
  if (llvm::isa<llvm::Function>(operand))
    return probe.getParent()->getOrInsertFunction(kAnySymbol, builder.getVoidTy()).getCallee();
  return builder.CreateLoad(operand.getType(), probe.getArg(0), /*isVolatile=*/true);
}

void AddToProbe(const llvm::CallBase& statement, llvm::IRBuilder<>& builder) {
  llvm::SmallVector<llvm::Value*> operands;
  for (llvm::Value* operand : statement.args()) operands.push_back(StandInFor(*operand, builder));
  const llvm::FunctionCallee assembly(statement.getFunctionType(), statement.getCalledOperand());
  llvm::CallBase* added = nullptr;
  if (const auto* jump = llvm::dyn_cast<llvm::CallBrInst>(&statement)) {
    auto* const next = llvm::BasicBlock::Create(builder.getContext(), "", builder.GetInsertBlock()->getParent());
    added = builder.CreateCallBr(assembly, next,
                                 llvm::SmallVector<llvm::BasicBlock*>(jump->getNumIndirectDests(), next), operands);
    builder.SetInsertPoint(next);
  } else {
    added = builder.CreateCall(assembly, operands);
  }
  // Without the attributes of the call itself, the statement has effects, and is not dropped as dead.
  added->setAttributes(statement.getAttributes().removeFnAttributes(builder.getContext()));
  if (!added->getType()->isVoidTy())
    builder.CreateStore(added, builder.GetInsertBlock()->getParent()->getArg(0), /*isVolatile=*/true);
}

}  // namespace

bool AssemblyStandsAlone(Workspace& workspace, const llvm::Function& function) {
  if (llvm::none_of(llvm::instructions(function), IsAssembly)) return true;
  llvm::Module module("", workspace.context);
  module.setTargetTriple(workspace.module->getTargetTriple());
  module.setDataLayout(workspace.module->getDataLayout());
  llvm::IRBuilder<> builder(workspace.context);
  auto* const probe = llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false),
                                             llvm::Function::ExternalLinkage, "hotforge.probe", module);
  for (const char* name : {"target-cpu", "target-features", "frame-pointer", "min-legal-vector-width"}) {
    if (function.hasFnAttribute(name)) probe->addFnAttr(function.getFnAttribute(name));
  }
  builder.SetInsertPoint(llvm::BasicBlock::Create(workspace.context, "", probe));
  for (int round = 0; round < 2; ++round) {
    for (const llvm::Instruction& statement : llvm::make_filter_range(llvm::instructions(function), IsAssembly))
      AddToProbe(llvm::cast<llvm::CallBase>(statement), builder);
  }
  builder.CreateRetVoid();

  std::string earlier_errors = std::exchange(workspace.errors, {});
  const absl::StatusOr<std::string> object = EmitObject(workspace, module);
  workspace.errors = std::move(earlier_errors);
  if (!object.ok()) return false;
  const absl::StatusOr<Image> image = Link(*object, /*for_gdb=*/false);
  return image.ok() && llvm::all_of(image->imports, [](const Image::Import& used) { return used.name == kAnySymbol; });
}

}  // namespace hotforge::cpu::detail
