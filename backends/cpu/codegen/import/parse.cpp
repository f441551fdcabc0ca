#include "parse.hpp"

#include <llvm/AsmParser/LLParser.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>

// LLVM's usual readers verify a module that has debug information, and abort if it is invalid. These do not.
namespace hotforge::cpu::detail {
namespace {

absl::Status Unreadable(llvm::Error error) {
  return absl::InvalidArgumentError("the bitcode is damaged or cut off: " + llvm::toString(std::move(error)));
}

absl::Status ParseText(Workspace& workspace, llvm::StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  if (text.contains('\0')) {
    return absl::InvalidArgumentError("the IR is neither bitcode nor UTF-8 text: it has NUL bytes, as UTF-16 does");
  }
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text, "IR"), {});
  llvm::SMDiagnostic diagnostic;
  workspace.module = std::make_unique<llvm::Module>("", workspace.context);
  llvm::LLParser parser(text, sources, diagnostic, workspace.module.get(), nullptr, workspace.context);
  if (!parser.Run(/*UpgradeDebugInfo=*/false)) return absl::OkStatus();
  constexpr std::size_t kMostShown = 200;
  return absl::InvalidArgumentError("the IR does not parse: line " + std::to_string(diagnostic.getLineNo()) +
                                    ", column " + std::to_string(diagnostic.getColumnNo() + 1) + ": " +
                                    diagnostic.getMessage().str() + ": " +
                                    diagnostic.getLineContents().trim().take_front(kMostShown).str());
}

/// An older LLVM may read newer bitcode without complaint, and misunderstand it.
absl::Status CheckProducer(llvm::MemoryBufferRef buffer) {
  llvm::Expected<std::string> producer = llvm::getBitcodeProducerString(buffer);
  if (!producer) return Unreadable(producer.takeError());
  llvm::StringRef version = *producer;
  unsigned major = 0;
  if (!version.consume_front("LLVM") || version.consumeInteger(10, major) || major <= LLVM_VERSION_MAJOR) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("the bitcode is from " + *producer +
                                    ", which is newer than this backend's LLVM " LLVM_VERSION_STRING
                                    "; produce it with that version");
}

void DropDebugInfoVersion(llvm::Module& module) {
  llvm::NamedMDNode* flags = module.getModuleFlagsMetadata();
  if (flags == nullptr) return;
  const llvm::SmallVector<llvm::MDNode*> all(flags->operands());
  flags->clearOperands();
  for (llvm::MDNode* flag : all) {
    const auto* name =
        flag->getNumOperands() > 1 ? llvm::dyn_cast_or_null<llvm::MDString>(flag->getOperand(1)) : nullptr;
    if (name == nullptr || name->getString() != "Debug Info Version") flags->addOperand(flag);
  }
}

absl::Status ParseBitcode(Workspace& workspace, llvm::MemoryBufferRef buffer) {
  if (absl::Status status = CheckProducer(buffer); !status.ok()) return status;
  auto module = llvm::getLazyBitcodeModule(buffer, workspace.context);
  if (!module) return Unreadable(module.takeError());
  workspace.module = std::move(*module);
  if (llvm::Error error = workspace.module->materializeMetadata()) return Unreadable(std::move(error));
  DropDebugInfoVersion(*workspace.module);
  if (llvm::Error error = workspace.module->materializeAll()) return Unreadable(std::move(error));
  return absl::OkStatus();
}

}  // namespace

absl::Status Parse(Workspace& workspace, const std::string& text_or_bitcode) {
  const auto* begin = reinterpret_cast<const unsigned char*>(text_or_bitcode.data());
  const bool is_bitcode = text_or_bitcode.size() >= 4 && llvm::isBitcode(begin, begin + text_or_bitcode.size());
  const absl::Status status =
      is_bitcode ? ParseBitcode(workspace, {text_or_bitcode, ""}) : ParseText(workspace, text_or_bitcode);
  return status.ok() ? Verify(*workspace.module) : status;
}

absl::Status Verify(llvm::Module& module) {
  std::string report;
  llvm::raw_string_ostream out(report);
  bool broken_debug_info = false;
  if (llvm::verifyModule(module, &out, &broken_debug_info)) {
    return absl::InvalidArgumentError("the IR is invalid: " + llvm::StringRef(report).trim().str());
  }
  if (broken_debug_info) llvm::StripDebugInfo(module);
  return absl::OkStatus();
}

}  // namespace hotforge::cpu::detail
