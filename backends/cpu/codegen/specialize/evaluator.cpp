#include "evaluator.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/KnownBits.h>

#include <numeric>

#include "live_objects.hpp"
#include "node_addresses.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

bool HasBase(const Known& value) {
  return value.kind == Kind::kNode || value.kind == Kind::kLocal || value.kind == Kind::kVtable;
}
bool HaveOneBase(const Known& a, const Known& b) { return HasBase(a) && a.kind == b.kind && a.index == b.index; }
bool IsAddressSized(const llvm::Type* type) { return type->isPointerTy() || type->isIntegerTy(64); }

/// Adds `bytes` to an address. No object needs an offset of more than 48 bits, and that bound rules out overflow.
Known Moved(Known address, const llvm::APInt& bytes) {
  constexpr unsigned kMostBits = 48;
  if (!bytes.isSignedIntN(kMostBits) || !llvm::isIntN(kMostBits, address.offset)) return address.Blurred(0, 1);
  address.offset += bytes.getSExtValue();
  return address;
}

Known FromBits(llvm::Type* type, const llvm::KnownBits& bits) {
  if (bits.isConstant()) return Known::Of(llvm::ConstantInt::get(type, bits.getConstant()));
  const std::uint64_t known_bits = (bits.Zero | bits.One).getZExtValue();
  Known partial{Kind::kPartial};
  for (unsigned byte = 0; byte < sizeof known_bits; ++byte) {
    const std::uint64_t mask = std::uint64_t{0xFF} << 8 * byte;
    if ((known_bits & mask) != mask) continue;
    partial.index |= 1U << byte;
    partial.offset |= static_cast<std::int64_t>(bits.One.getZExtValue() & mask);
  }
  return partial.index != 0 ? partial : Known();
}

/// Evaluates a cast, mask or shift of a kPartial, as when a padded struct is loaded as one integer and taken apart.
Known PartOf(const llvm::Instruction& instruction, llvm::ArrayRef<Known> operands) {
  llvm::Type* const type = instruction.getType();
  if (!type->isIntegerTy() || type->getIntegerBitWidth() > 64) return {};
  llvm::KnownBits bits(64);
  for (unsigned byte = 0; byte < 8; ++byte) {
    if ((operands[0].index >> byte & 1) == 0) continue;
    const llvm::APInt value(8, static_cast<std::uint64_t>(operands[0].offset) >> 8 * byte & 0xFF);
    bits.insertBits(llvm::KnownBits::makeConstant(value), 8 * byte);
  }
  bits = bits.anyextOrTrunc(instruction.getOperand(0)->getType()->getIntegerBitWidth());
  if (llvm::isa<llvm::TruncInst, llvm::ZExtInst>(instruction))
    return FromBits(type, bits.zextOrTrunc(type->getIntegerBitWidth()));
  if (!llvm::isa<llvm::BinaryOperator>(instruction) || operands[1].integer() == nullptr) return {};
  const llvm::KnownBits other = llvm::KnownBits::makeConstant(operands[1].integer()->getValue());
  if (instruction.isShift() && other.getConstant().uge(bits.getBitWidth())) return {};
  switch (instruction.getOpcode()) {
    case llvm::Instruction::And: return FromBits(type, bits & other);
    case llvm::Instruction::Shl: return FromBits(type, llvm::KnownBits::shl(bits, other));
    case llvm::Instruction::LShr: return FromBits(type, llvm::KnownBits::lshr(bits, other));
    case llvm::Instruction::AShr: return FromBits(type, llvm::KnownBits::ashr(bits, other));
    default: return {};
  }
}

Known Arithmetic(const llvm::BinaryOperator& operation, const Known& a, const Known& b) {
  llvm::Constant* const absorber = llvm::ConstantExpr::getBinOpAbsorber(operation.getOpcode(), operation.getType());
  if (absorber != nullptr && (a.constant == absorber || b.constant == absorber)) return Known::Of(absorber);
  if (operation.getOpcode() == llvm::Instruction::Sub) {
    // Nodes can overlap or touch, so a distance is known only between addresses with the same base.
    if (HaveOneBase(a, b)) return Known::Of(llvm::ConstantInt::getSigned(operation.getType(), a.offset - b.offset));
    if (HasBase(a) && b.integer() != nullptr) return Moved(a, -b.integer()->getValue());
  }
  if (operation.getOpcode() != llvm::Instruction::Add) return {};
  if (HasBase(a) && b.integer() != nullptr) return Moved(a, b.integer()->getValue());
  return HasBase(b) && a.integer() != nullptr ? Moved(b, a.integer()->getValue()) : Known();
}

}  // namespace

Known Evaluator::Evaluate(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands) const {
  const std::optional<Known> seen = live_ != nullptr ? live_->Evaluate(instruction, operands) : std::nullopt;
  Known result = seen ? *seen : Compute(instruction, operands);
  if (live_ != nullptr && !seen && result.is_exact()) result.origin = live_->OriginOf(instruction, operands);
  const bool is_load = llvm::isa<llvm::LoadInst>(instruction);
  if (result.is_exact()) {
    // An operand that a `select` passes on stays what it is.
    const bool is_new = !llvm::isa<llvm::SelectInst>(instruction);
    result.is_guess |= is_new && llvm::any_of(operands, [](const Known& operand) { return operand.is_guess; });
    result.is_keyed |= llvm::any_of(operands, [](const Known& operand) {
      return operand.is_keyed || operand.kind == Kind::kNode || operand.kind == Kind::kVtable;
    });
    return result;
  }
  // An address keeps its object through any computation, apart from those that are known to give something else.
  const bool is_distance =
      instruction.getOpcode() == llvm::Instruction::Sub && operands[0].locals == operands[1].locals;
  if (is_load || is_distance || llvm::isa<llvm::CmpInst>(instruction) || instruction.isTerminator()) return result;
  if (llvm::isa<llvm::GetElementPtrInst>(instruction) && operands[0].constant == nullptr)
    operands = operands.take_front();
  for (const Known& operand : operands) result.locals |= operand.locals;
  return result;
}

bool Evaluator::MayBeListed(const Known& address, std::uint64_t bytes) const {
  return (live_ != nullptr && (address.types & ConstantMemory::kStableBit) != 0) || Survey(address, bytes).has_facts;
}

bool Evaluator::IsListed(const Known& address, std::uint64_t bytes) const {
  if (live_ != nullptr && memory_.IsStable(address.index)) return !live_->IsWritten(address, bytes);
  return !memory_.Overlapping(address.index, address.offset, bytes).empty();
}

bool Evaluator::has_profile() const { return memory_.has_profile() || (live_ != nullptr && live_->has_profile()); }

bool Evaluator::IsCold(const llvm::LoadInst& load, const Known& address) const {
  if (address.kind != Kind::kNode || !load.getType()->isIntOrPtrTy()) return false;
  if (live_ != nullptr && memory_.IsStable(address.index)) return live_->IsCold(address);
  return memory_.IsCold(address.index, address.offset, layout_.getTypeStoreSize(load.getType()));
}

Known Evaluator::AddressOf(std::uint32_t node) const {
  Known address = memory_.AddressOf(node);
  address.is_guess = suspects_.IsAdrift(node);
  return address;
}

Known Evaluator::Compute(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands) const {
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction))
    return load->isUnordered() ? Load(load->getType(), operands[0]) : Known();
  if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) return Call(*call, operands);
  if (instruction.mayReadOrWriteMemory() || instruction.isTerminator() || instruction.isEHPad()) return {};
  if (llvm::all_of(operands, [](const Known& operand) { return operand.constant != nullptr; })) {
    const auto constants = llvm::map_to_vector(operands, [](const Known& operand) { return operand.constant; });
    return Known::Of(llvm::ConstantFoldInstOperands(&instruction, constants, layout_));
  }
  if (operands[0].kind == Kind::kPartial) return PartOf(instruction, operands);
  if (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction)) return Offset(*step, operands);
  if (auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&instruction))
    return Compare(*comparison, operands[0], operands[1]);
  if (auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(&instruction))
    return Arithmetic(*operation, operands[0], operands[1]);
  if (llvm::isa<llvm::SelectInst>(instruction)) {
    const llvm::ConstantInt* condition = operands[0].integer();
    return condition != nullptr ? operands[condition->isOne() ? 1 : 2] : Meet(operands[1], operands[2]);
  }
  const bool keeps_address = llvm::isa<llvm::PtrToIntInst, llvm::IntToPtrInst, llvm::FreezeInst>(instruction) &&
                             IsAddressSized(instruction.getType()) &&
                             IsAddressSized(instruction.getOperand(0)->getType());
  return keeps_address ? operands[0] : Known();
}

Known Evaluator::Load(llvm::Type* type, const Known& address) const {
  if (type->isScalableTy()) return {};
  const std::uint64_t size = layout_.getTypeStoreSize(type);
  if (address.kind == Kind::kConstant)
    return Known::Of(llvm::ConstantFoldLoadFromConstPtr(address.constant, type, layout_));
  if (address.kind == Kind::kInConstant) return IsAddressSized(type) ? Survey(address, size).targets : Known();
  if (address.kind == Kind::kNode) {
    if (live_ != nullptr && memory_.IsStable(address.index))
      return live_->Load(type, address, LiveObjects::kSiteOfCopies);
    Known value = LoadFromNode(type, address);
    value.is_guess |= value.is_exact() && suspects_.HasAnyIn(address.index, address.offset, size);
    value.is_keyed = value.is_exact();
    return value;
  }
  return address.kind == Kind::kVtable && IsAddressSized(type)
             ? Convert(host_.InVtable(address.index, address.offset), type)
             : Known();
}

Known Evaluator::LoadFromNode(llvm::Type* type, const Known& address) const {
  if (!type->isSingleValueType()) return {};
  const std::uint64_t size = layout_.getTypeStoreSize(type);
  const llvm::ArrayRef<Fact> facts = memory_.Overlapping(address.index, address.offset, size);
  if (facts.size() == 1 && !facts[0].is_data() && facts[0].offset() == address.offset && IsAddressSized(type)) {
    const std::uint64_t value = facts[0].value();
    if (facts[0].kind() == FactKind::kFunction) return Convert(host_.CodeAt(value), type);
    if (facts[0].kind() == FactKind::kVtable) return {Kind::kVtable, static_cast<std::uint32_t>(value)};
    Known target = memory_.TargetOf(address.index, facts[0]);
    target.is_guess = suspects_.IsAdrift(target.index);
    return memory_.CanBeFound(target.index) ? target : Known();
  }
  if (const std::string bytes = memory_.BytesAt(address.index, address.offset, size); bytes.size() == size) {
    llvm::Constant* contents = llvm::ConstantDataArray::getString(type->getContext(), bytes, /*AddNull=*/false);
    return Known::Of(llvm::ConstantFoldLoadFromConst(contents, type, layout_));
  }
  if (!type->isIntegerTy(static_cast<unsigned>(8 * size)) || size > 8) return {};
  llvm::KnownBits bits(type->getIntegerBitWidth());
  for (unsigned byte = 0; byte < size; ++byte) {
    const std::string value = memory_.BytesAt(address.index, address.offset + byte, 1);
    if (value.empty()) continue;
    bits.insertBits(llvm::KnownBits::makeConstant(llvm::APInt(8, static_cast<std::uint8_t>(value[0]))), 8 * byte);
  }
  return FromBits(type, bits);
}

const Evaluator::Surveyed& Evaluator::Survey(const Known& address, std::uint64_t bytes) const {
  const auto [listed, added] = surveys_.try_emplace({address, bytes});
  Surveyed& surveyed = listed->second;
  if (!added) return surveyed;
  memory_.ForEachFactAt(address, bytes, [&](std::uint32_t node, Fact fact) {
    surveyed.has_facts = true;
    if (fact.kind() == FactKind::kPointer) surveyed.targets = Meet(surveyed.targets, memory_.TargetOf(node, fact));
  });
  return surveyed;
}

Known Evaluator::Reinterpret(const Known& value, llvm::Type* type) const {
  if (value.kind == Kind::kPartial)
    return type->isIntegerTy() && layout_.typeSizeEqualsStoreSize(type) ? value : Known();
  if (value.kind != Kind::kConstant) return IsAddressSized(type) ? value : Known{.locals = value.locals};
  if (!type->isSingleValueType() || !layout_.typeSizeEqualsStoreSize(type) ||
      !layout_.typeSizeEqualsStoreSize(value.constant->getType())) {
    return {};
  }
  Known converted = Known::Of(llvm::ConstantFoldLoadFromConst(value.constant, type, layout_));
  if (converted.is_exact()) converted.Inherit(value);
  return converted;
}

Known Evaluator::Convert(llvm::Constant* number, llvm::Type* type) const {
  return Known::Of(number != nullptr ? llvm::ConstantFoldLoadThroughBitcast(number, type, layout_) : nullptr);
}

Known Evaluator::Offset(llvm::GetElementPtrInst& step, llvm::ArrayRef<Known> operands) const {
  if (!step.getType()->isPointerTy()) return {};
  std::uint64_t bytes = 0;
  std::uint64_t steps = 0;
  const Known* index = operands.begin();
  for (auto type = llvm::gep_type_begin(step); ++index != operands.end(); ++type) {
    if (llvm::StructType* record = type.getStructTypeOrNull()) {
      bytes += layout_.getStructLayout(record)
                   ->getElementOffset(static_cast<unsigned>(index->integer()->getZExtValue()))
                   .getKnownMinValue();
      continue;
    }
    const llvm::TypeSize size = type.getSequentialElementStride(layout_);
    if (index->integer() != nullptr && !size.isScalable()) {
      bytes += index->integer()->getValue().sextOrTrunc(64).getZExtValue() * size.getKnownMinValue();
    } else {
      steps = std::gcd(steps, std::max<std::uint64_t>(size.getKnownMinValue(), 1));
    }
  }
  if (steps == 0 && HasBase(operands[0])) return Moved(operands[0], llvm::APInt(64, bytes));
  return operands[0].Blurred(static_cast<std::int64_t>(bytes), steps);
}

Known Evaluator::Compare(llvm::ICmpInst& comparison, const Known& a, const Known& b) const {
  const auto answer = [&comparison](bool holds) {
    return Known::Of(llvm::ConstantInt::getBool(comparison.getType(), holds));
  };
  const auto as_bits = [](std::int64_t offset) { return llvm::APInt(64, static_cast<std::uint64_t>(offset)); };
  // An empty node may be at null, where a negative offset would wrap round.
  if (HaveOneBase(a, b) && (comparison.isEquality() || a.kind != Kind::kNode || memory_.node(a.index).count != 0 ||
                            std::min(a.offset, b.offset) >= 0)) {
    return answer(llvm::ICmpInst::compare(as_bits(a.offset), as_bits(b.offset), comparison.getSignedPredicate()));
  }
  // An outline has one node for addresses that were seen to be equal.
  if (comparison.isEquality() && a.kind == Kind::kNode && b.kind == Kind::kNode && memory_.IsStable(a.index) &&
      memory_.IsStable(b.index)) {
    Known guess = answer(comparison.getPredicate() == llvm::ICmpInst::ICMP_NE);
    guess.is_guess = true;
    return memory_.node(a.index).graph == memory_.node(b.index).graph ? guess : Known();
  }
  const auto is_null = [](const Known& value) { return value.constant != nullptr && value.constant->isNullValue(); };
  const auto is_object = [this](const Known& value) {
    return value.kind == Kind::kNode ? memory_.node(value.index).count != 0 : HasBase(value);
  };
  if (comparison.isEquality() && ((is_object(a) && is_null(b)) || (is_null(a) && is_object(b)))) {
    return answer(comparison.getPredicate() == llvm::ICmpInst::ICMP_NE);
  }
  return {};
}

/// Evaluates `strlen`, `strchr` and `memchr`, with which interpreters scan their programs.
Known Evaluator::Search(llvm::CallBase& call, llvm::ArrayRef<Known> operands) const {
  constexpr std::uint64_t kLongest = 4096;
  const llvm::StringRef name = call.getCalledFunction()->getName();
  const unsigned count = name == "strlen" ? 1 : name == "strchr" ? 2 : name == "memchr" ? 3 : 0;
  if (count == 0 || call.arg_size() != count || call.getType()->isPointerTy() != (count > 1) ||
      !IsAddressSized(call.getType()) ||
      llvm::any_of(operands.slice(1, count - 1), [](const Known& number) { return number.integer() == nullptr; })) {
    return {};
  }
  const Known& start = operands[0];
  std::string bytes = start.kind == Kind::kNode ? memory_.BytesAt(start.index, start.offset, kLongest) : "";
  if (llvm::StringRef text;
      start.constant != nullptr && llvm::getConstantStringInfo(start.constant, text, /*TrimAtNul=*/false)) {
    bytes = text.take_front(kLongest);
  }
  const std::size_t end = bytes.find('\0');
  if (count == 1) return end != std::string::npos ? Known::Of(llvm::ConstantInt::get(call.getType(), end)) : Known();
  const std::uint64_t length = count == 3                 ? operands[2].integer()->getLimitedValue()
                               : end != std::string::npos ? end + 1
                                                          : UINT64_MAX;
  const std::size_t found = bytes.find(static_cast<char>(operands[1].integer()->getLimitedValue()));
  if (found >= length)
    return length <= bytes.size() ? Known::Of(llvm::Constant::getNullValue(call.getType())) : Known();
  if (start.kind == Kind::kNode) return Moved(start, llvm::APInt(64, found));
  llvm::IRBuilder<> folder(call.getContext());
  return Known::Of(llvm::ConstantFoldConstant(
      llvm::cast<llvm::Constant>(folder.CreatePtrAdd(start.constant, folder.getInt64(found))), layout_));
}

Known Evaluator::Call(llvm::CallBase& call, llvm::ArrayRef<Known> operands) const {
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr) return {};
  if (const std::optional<std::uint32_t> node = NodeWhoseAddressIs(call)) return AddressOf(*node);
  if (callee->isDeclaration() && !callee->isIntrinsic()) {
    Known found = call.isNoBuiltin() ? Known() : Search(call, operands);
    found.is_guess |= found.is_exact() && operands[0].kind == Kind::kNode && suspects_.HasAnyOf(operands[0].index);
    return found;
  }
  if (!callee->isIntrinsic() || call.mayHaveSideEffects() ||
      llvm::any_of(operands, [](const Known& operand) { return operand.constant == nullptr; })) {
    return {};
  }
  const auto constants = llvm::map_to_vector(operands, [](const Known& operand) { return operand.constant; });
  return Known::Of(llvm::ConstantFoldInstOperands(&call, constants, layout_));
}

}  // namespace hotforge::cpu::detail::specializer
