#include "openmp_locks.hpp"

#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/raw_ostream.h>

#include "run.hpp"
#include "tool_config.hpp"

namespace hotforge::tools {

llvm::Expected<std::vector<std::string>> UseLockLayoutOfGcc(const std::string& scratch_file) {
  const std::string header =
      llvm::StringRef(OutputOf({kClang, "-print-file-name=include/omp.h"}).value_or("")).trim().str();
  const auto original = llvm::MemoryBuffer::getFile(header);
  if (!original) return std::vector<std::string>();  // If the kernel includes it, Clang says that it is missing.
  std::string text = (*original)->getBuffer().str();
  text = llvm::Regex("struct omp_lock_t *[{][^}]*[}]").sub("struct omp_lock_t { int _lk; }", text);
  text = llvm::Regex("struct omp_nest_lock_t *[{][^}]*[}]")
             .sub("struct omp_nest_lock_t { int _lk[2]; void* _owner; }", text);
  const auto write = [&text](llvm::raw_ostream& out) { return out << text, llvm::Error::success(); };
  if (llvm::Error error = llvm::writeToOutput(scratch_file, write)) return error;
  return std::vector<std::string>{"-Xclang", "-remap-file", "-Xclang", header + ';' + scratch_file};
}

bool UsesOpenMp(const std::vector<std::string>& flags) {
  return llvm::any_of(flags, [](const std::string& flag) { return flag.starts_with("-fopenmp"); });
}

}  // namespace hotforge::tools
