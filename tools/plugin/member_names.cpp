#include "member_names.hpp"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Instructions.h>

#include "exchange/names.hpp"

namespace hotforge::plugin {
namespace {

/// Returns the member, or else the base, that has the bit at that offset. Either may lie in an earlier base's padding.
const llvm::DIDerivedType* MemberAt(const llvm::DICompositeType& type, std::uint64_t bit) {
  const llvm::DIDerivedType* base = nullptr;
  for (const llvm::DINode* element : type.getElements()) {
    const auto* member = llvm::dyn_cast_or_null<llvm::DIDerivedType>(element);
    if (member == nullptr || member->isStaticMember()) continue;
    const bool is_base = member->getTag() == llvm::dwarf::DW_TAG_inheritance;
    const std::uint64_t size = is_base ? member->getBaseType()->getSizeInBits() : member->getSizeInBits();
    if (bit - member->getOffsetInBits() >= size) continue;
    if (!is_base) return member;
    if (size > 8) base = member;
  }
  return base;
}

}  // namespace

MemberNames::MemberNames(const llvm::Module& host) {
  llvm::DebugInfoFinder finder;
  finder.processModule(host);
  for (const llvm::DIType* type : finder.types()) {
    const auto* record = llvm::dyn_cast<llvm::DICompositeType>(type);
    if (record == nullptr || record->isForwardDecl()) continue;
    structs_.try_emplace(record->getIdentifier().empty() ? record->getName() : record->getIdentifier(), record);
  }
}

void MemberNames::Name(llvm::Instruction& instruction) {
  const llvm::MDNode* const tag = instruction.getMetadata(llvm::LLVMContext::MD_tbaa);
  if (structs_.empty() || tag == nullptr || !llvm::isa<llvm::LoadInst>(instruction)) return;
  const auto [listed, added] = names_.try_emplace(tag);
  if (const std::string name = added ? NameFor(*tag) : ""; !name.empty()) {
    listed->second = llvm::MDNode::get(tag->getContext(), llvm::MDString::get(tag->getContext(), name));
  }
  instruction.setMetadata(cpu::detail::kMemberMetadata, listed->second);
}

std::string MemberNames::NameFor(const llvm::MDNode& tag) const {
  const auto* const base = llvm::dyn_cast<llvm::MDNode>(tag.getOperand(0));
  const auto* const name = base != nullptr ? llvm::dyn_cast<llvm::MDString>(base->getOperand(0)) : nullptr;
  const llvm::DICompositeType* type = name != nullptr ? structs_.lookup(name->getString()) : nullptr;
  std::uint64_t bit =
      type != nullptr ? 8 * llvm::mdconst::extract<llvm::ConstantInt>(tag.getOperand(2))->getZExtValue() : 0;
  while (const llvm::DIDerivedType* member = type != nullptr ? MemberAt(*type, bit) : nullptr) {
    if (!member->getName().empty()) return (type->getName() + "::" + member->getName()).str();
    // It is a base, or a struct or union with no name.
    bit -= member->getOffsetInBits();
    type = llvm::dyn_cast_or_null<llvm::DICompositeType>(member->getBaseType());
  }
  return "";
}

}  // namespace hotforge::plugin
