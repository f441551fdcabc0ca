#include <llvm/ADT/SmallString.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>

#include "copy_module.hpp"
#include "ir.hpp"

namespace hotforge::cpu::detail {
namespace {

absl::StatusOr<std::string> Generate(Ir& ir, llvm::Module& module, llvm::CodeGenFileType type) {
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
