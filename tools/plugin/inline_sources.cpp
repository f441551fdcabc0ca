#include "inline_sources.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/StructuralHash.h>

#include "select.hpp"

namespace hotforge::plugin {
namespace {

constexpr llvm::StringRef kSourceDigest = "hotforge.source";

}  // namespace

void DigestInlineSources(llvm::Module& module) {
  llvm::LLVMContext& context = module.getContext();
  for (llvm::Function& function : module) {
    // Clang writes other IR for the same source when it is not to optimize.
    if (!IsInline(function) || function.hasOptNone() || function.hasMetadata(kSourceDigest)) continue;
    const auto digest = static_cast<std::uint32_t>(llvm::StructuralHash(function, /*DetailedHash=*/true));
    llvm::Constant* const number = llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), digest);
    function.setMetadata(kSourceDigest, llvm::MDNode::get(context, llvm::ConstantAsMetadata::get(number)));
  }
}

std::uint32_t DigestOfSource(const llvm::Function& function) {
  const llvm::MDNode* noted = function.getMetadata(kSourceDigest);
  if (noted == nullptr) return 0;
  return static_cast<std::uint32_t>(llvm::mdconst::extract<llvm::ConstantInt>(noted->getOperand(0))->getZExtValue());
}

}  // namespace hotforge::plugin
