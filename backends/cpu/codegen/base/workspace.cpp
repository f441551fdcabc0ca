#include "workspace.hpp"

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>

namespace hotforge::cpu::detail {
namespace {

/// Collects the errors that LLVM reports during one compile. LLVM's default handler would exit the process.
struct ErrorRecorder : llvm::DiagnosticHandler {
  explicit ErrorRecorder(std::string& into) : errors(into) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo& diagnostic) override {
    if (diagnostic.getSeverity() == llvm::DS_Error) {
      llvm::raw_string_ostream out(errors);
      llvm::DiagnosticPrinterRawOStream printer(out);
      diagnostic.print(printer);
      out << '\n';
    }
    return true;
  }

  std::string& errors;
};

}  // namespace

Workspace::Workspace() { context.setDiagnosticHandler(std::make_unique<ErrorRecorder>(errors)); }

Workspace::Workspace(const Target& target, const Options& options) : Workspace() {
  machine = NewMachine(target, options);
}

absl::Status Workspace::Diagnosed() const {
  return errors.empty() ? absl::OkStatus() : absl::InvalidArgumentError(llvm::StringRef(errors).trim().str());
}

void Workspace::SetTarget() const {
  if (llvm::Triple(module->getTargetTriple()).str().empty()) {
#if LLVM_VERSION_MAJOR >= 21
    module->setTargetTriple(machine->getTargetTriple());
#else
    module->setTargetTriple(machine->getTargetTriple().str());
#endif
  }
  module->setDataLayout(machine->createDataLayout());
}

}  // namespace hotforge::cpu::detail
