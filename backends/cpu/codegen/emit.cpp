#include <llvm/ADT/SmallString.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>

#include "copy_module.hpp"
#include "ir.hpp"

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

absl::StatusOr<std::string> Generate(Ir& ir, llvm::Module& module, llvm::CodeGenFileType type) {
  for (llvm::Function& function : module) {
    for (llvm::BasicBlock& block : llvm::make_early_inc_range(function)) SplitLongBlock(block);
  }
  // The code generator would take a variable that it adds itself, such as Arm's guard for the stack, to be nearby.
  module.setModuleFlag(
      llvm::Module::Max, "direct-access-external-data",
      llvm::ConstantAsMetadata::get(llvm::ConstantInt::get(llvm::Type::getInt32Ty(module.getContext()), 0)));
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream out(bytes);
  llvm::legacy::PassManager passes;
  // Without this, the code generator knows no function of the C library, and calls `sqrt` for every number.
  passes.add(new llvm::TargetLibraryInfoWrapperPass(ir.machine->getTargetTriple()));
  if (ir.machine->addPassesToEmitFile(passes, out, nullptr, type)) {
    return absl::InternalError("LLVM cannot emit code for this target");
  }
  passes.run(module);
  if (absl::Status status = ir.Diagnosed(); !status.ok()) return status;
  return std::string(bytes);
}

}  // namespace

absl::StatusOr<std::string> EmitObject(Ir& ir, llvm::Module& module) {
  return Generate(ir, module, llvm::CodeGenFileType::ObjectFile);
}

absl::StatusOr<std::string> EmitAssembly(Ir& ir) {
  // Generating code changes the module.
  return Generate(ir, *CopyModule(*ir.module, ir.context), llvm::CodeGenFileType::AssemblyFile);
}

}  // namespace hotforge::cpu::detail
