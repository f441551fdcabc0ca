#include "run.hpp"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>

namespace hotforge::tools {

std::optional<std::string> OutputOf(const std::vector<std::string>& command) {
  const llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName(command.front());
  llvm::SmallString<128> output;
  if (!program || llvm::sys::fs::createTemporaryFile("hotforge", "txt", output)) return std::nullopt;
  const llvm::FileRemover remover(output);
  const std::vector<llvm::StringRef> words(command.begin(), command.end());
  const llvm::StringRef nowhere;
  if (llvm::sys::ExecuteAndWait(*program, words, std::nullopt, {nowhere, output.str(), nowhere}) != 0)
    return std::nullopt;
  const auto text = llvm::MemoryBuffer::getFile(output);
  return text ? std::optional((*text)->getBuffer().str()) : std::nullopt;
}

}  // namespace hotforge::tools
