#include "library_reads.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace hotforge::cpu::detail::specializer {
namespace {

/// A longer copy would only take room.
constexpr std::uint64_t kMostBytesCopied = 256;

std::optional<std::uint64_t> LengthOf(const llvm::CallBase& call, KnownOf known_of) {
  const llvm::ConstantInt* length = call.arg_size() > 2 ? known_of(call.getArgOperand(2)).integer() : nullptr;
  return length != nullptr ? std::optional(length->getLimitedValue()) : std::nullopt;
}

}  // namespace

std::optional<std::string> BytesReadThrough(const llvm::Use& use, KnownOf known_of, const Evaluator& evaluator) {
  const ConstantMemory& memory = evaluator.memory();
  const Known address = known_of(use);
  const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
  if (address.kind != Known::Kind::kNode || call == nullptr || use.getOperandNo() > 1) return std::nullopt;
  if (evaluator.suspects().HasAnyOf(address.index)) return std::nullopt;
  const llvm::Function* callee = call->getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration() || call->isNoBuiltin() || call->isVolatile()) return std::nullopt;
  const llvm::StringRef name = callee->getName();
  if (name == "strcmp" || name == "strncmp") {
    const std::string bytes = memory.BytesAt(address.index, address.offset, kMostBytesCopied);
    const std::size_t end = bytes.find('\0');
    return end != std::string::npos ? std::optional(bytes.substr(0, end + 1)) : std::nullopt;
  }
  const bool reads =
      name == "memcmp" || name == "bcmp" || (llvm::isa<llvm::MemTransferInst>(call) && use.getOperandNo() == 1);
  const std::uint64_t length = reads ? LengthOf(*call, known_of).value_or(0) : 0;
  if (length == 0 || length > kMostBytesCopied) return std::nullopt;
  std::string bytes = memory.BytesAt(address.index, address.offset, length);
  return bytes.size() == length ? std::optional(std::move(bytes)) : std::nullopt;
}

}  // namespace hotforge::cpu::detail::specializer
