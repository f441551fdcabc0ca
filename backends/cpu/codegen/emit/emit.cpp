#include "emit.hpp"

#include <llvm/ADT/SmallString.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>

#include "base/copy_module.hpp"
#include "idle_lanes.hpp"

namespace hotforge::cpu::detail {
namespace {

/// Several passes of the code generator take quadratic time in a block's length, so a long one is cut into pieces.
void SplitLongBlock(llvm::BasicBlock& block) {
  constexpr std::ptrdiff_t kPiece = 1000;
  for (auto left = std::distance(block.getFirstNonPHIOrDbgOrAlloca(), block.end()); left > 2 * kPiece; left -= kPiece) {
    // The code generator would join the pieces again, unless their addresses have been taken.
    llvm::BlockAddress::get(block.splitBasicBlock(std::prev(block.end(), kPiece)));
  }
}

llvm::Module& PrepareForCpu(const Workspace& workspace, llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) FillIdleLanes(function, workspace.machine->getTargetTransformInfo(function));
    for (llvm::BasicBlock& block : llvm::make_early_inc_range(function)) SplitLongBlock(block);
  }
  // The code generator would take a variable that it adds itself, such as Arm's guard for the stack, to be nearby.
  module.setModuleFlag(
      llvm::Module::Max, "direct-access-external-data",
      llvm::ConstantAsMetadata::get(llvm::ConstantInt::get(llvm::Type::getInt32Ty(module.getContext()), 0)));
  return module;
}

absl::StatusOr<std::string> Generate(Workspace& workspace, llvm::Module& module, llvm::CodeGenFileType type) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream out(bytes);
  llvm::legacy::PassManager passes;
  // Without this, the code generator knows no function of the C library, and calls `sqrt` for every number.
  passes.add(new llvm::TargetLibraryInfoWrapperPass(workspace.machine->getTargetTriple()));
  if (workspace.machine->addPassesToEmitFile(passes, out, nullptr, type)) {
    return absl::InternalError("LLVM cannot emit code for this target");
  }
  passes.run(module);
  if (absl::Status status = workspace.Diagnosed(); !status.ok()) return status;
  return std::string(bytes);
}

}  // namespace

absl::StatusOr<std::string> EmitObject(Workspace& workspace, llvm::Module& module) {
  return Generate(workspace, PrepareForCpu(workspace, module), llvm::CodeGenFileType::ObjectFile);
}

absl::StatusOr<std::string> EmitAssembly(Workspace& workspace) {
  // Generating code changes the module.
  return Generate(workspace, PrepareForCpu(workspace, *CopyModule(*workspace.module, workspace.context)),
                  llvm::CodeGenFileType::AssemblyFile);
}

absl::StatusOr<std::string> EmitPtx(Workspace& workspace) {
  return Generate(workspace, *workspace.module, llvm::CodeGenFileType::AssemblyFile);
}

}  // namespace hotforge::cpu::detail
