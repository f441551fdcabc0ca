#pragma once

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/MemoryBufferRef.h>

#include <memory>
#include <string>

namespace hotforge::cpu::detail {

/// Copies a valid module into a context, which may be its own.
///
/// `llvm::CloneModule` will not do: in its copy, a table of labels still refers to the original's blocks.
inline std::unique_ptr<llvm::Module> CopyModule(const llvm::Module& module, llvm::LLVMContext& context) {
  std::string bitcode;
  llvm::raw_string_ostream out(bitcode);
  llvm::WriteBitcodeToFile(module, out);
  return llvm::cantFail(llvm::parseBitcodeFile(llvm::MemoryBufferRef(bitcode, module.getModuleIdentifier()), context));
}

}  // namespace hotforge::cpu::detail
