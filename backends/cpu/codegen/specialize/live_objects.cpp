#include "live_objects.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/xxhash.h>

#include <array>

namespace hotforge::cpu::detail::specializer {
namespace {

constexpr llvm::StringRef kSiteMetadata = "hotforge.site";

/// These names are stored, so the hash must be the same in every process.
std::uint64_t NameFrom(std::uint64_t name, std::int64_t number) {
  const std::array words{name, static_cast<std::uint64_t>(number)};
  return llvm::xxh3_64bits({reinterpret_cast<const std::uint8_t*>(words.data()), sizeof words});
}

std::uint64_t SiteOf(const llvm::Instruction& load) {
  const llvm::MDNode* site = load.getMetadata(kSiteMetadata);
  return site != nullptr ? llvm::mdconst::extract<llvm::ConstantInt>(site->getOperand(0))->getZExtValue()
                         : LiveObjects::kSiteOfCopies;
}

/// A small struct is loaded as one word, and taken apart. This returns the bytes that one such step keeps, so that an
/// instruction's operands, and its padding, do not become facts along with its code.
std::optional<Origin::Read> PartKept(const llvm::Instruction& step, llvm::ArrayRef<Known> operands) {
  const std::optional<Origin::Read> whole = operands[0].origin != nullptr ? operands[0].origin->read : std::nullopt;
  if (!whole || operands[0].integer() == nullptr) return std::nullopt;
  Origin::Read part = *whole;
  if (part.is_address || !step.getOperand(0)->getType()->isIntegerTy(64)) return std::nullopt;
  std::uint64_t bits = llvm::isa<llvm::TruncInst>(step) ? step.getType()->getIntegerBitWidth() : 0;
  if (operands.size() == 2 && operands[1].integer() != nullptr && operands[1].origin == nullptr) {
    const std::uint64_t number = operands[1].integer()->getLimitedValue();
    if (step.getOpcode() == llvm::Instruction::And) bits = std::bit_width(number);
    if (step.getOpcode() == llvm::Instruction::LShr && number % 8 == 0 && number / 8 < part.size) {
      part.offset += static_cast<std::int64_t>(number / 8);
      part.size -= static_cast<std::uint32_t>(number / 8);
      return part;
    }
  }
  part.size = std::min(part.size, static_cast<std::uint32_t>((bits + 7) / 8));
  return bits != 0 ? std::optional(part) : std::nullopt;
}

}  // namespace

void NameLoads(llvm::Function& copy, llvm::StringRef name) {
  std::int64_t count = 0;
  for (llvm::Instruction& instruction : llvm::instructions(copy)) {
    if (!llvm::isa<llvm::LoadInst>(instruction)) continue;
    llvm::Constant* const site =
        llvm::ConstantInt::get(llvm::Type::getInt64Ty(copy.getContext()), NameFrom(llvm::xxh3_64bits(name), count++));
    instruction.setMetadata(kSiteMetadata, llvm::MDNode::get(copy.getContext(), llvm::ConstantAsMetadata::get(site)));
  }
}

LiveObjects::LiveObjects(const Exploration& exploration, ConstantMemory& memory, HostCode& host)
    : exploration_(exploration),
      memory_(memory),
      host_(host),
      bytes_(exploration.read_page),
      varying_{{exploration.varying.begin(), exploration.varying.end()}} {
  auto root = exploration.roots.begin();
  for (const ConstantMemory::Graph& graph : memory.graphs()) {
    if (!graph.is_stable()) continue;
    const std::uint64_t name = NameFrom(0, graph.argument);
    Describe(graph.first_node, bytes_.Read(*root, 1) ? *root : 0, name, name);
    ++root;
  }
}

std::uint64_t LiveObjects::CellOf(const Node& node, std::int64_t offset) { return NameFrom(node.cell, offset); }

std::uint64_t LiveObjects::BitsOf(const Origin::Read& read) {
  return bytes_.Read(AddressOf(read), read.size).value_or(0);
}

std::optional<Known> LiveObjects::Evaluate(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands) {
  if (operands.empty() || !IsLive(operands[0])) return std::nullopt;
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    return load->isSimple() ? Load(load->getType(), operands[0], SiteOf(*load)) : Known();
  }
  if (node(operands[0].index).address == 0) return Known();
  const bool relates = llvm::isa<llvm::ICmpInst>(instruction) || instruction.getOpcode() == llvm::Instruction::Sub;
  if (!relates || !IsLive(operands[1]) || operands[0].index == operands[1].index) return std::nullopt;
  return Relate(instruction, operands[0], operands[1]);
}

/// Two pointers into one array, such as a vector's ends, are at first taken for two nodes.
Known LiveObjects::Relate(llvm::Instruction& instruction, const Known& a, const Known& b) {
  const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&instruction);
  const llvm::APInt first(64, AddressOf(a));
  const llvm::APInt second(64, AddressOf(b));
  const bool is_one_object = comparison == nullptr || !comparison->isEquality() || first == second;
  if (memory_.node(a.index).graph != memory_.node(b.index).graph) return {};
  if (is_one_object && (!(first - second).isSignedIntN(30) || node(a.index).is_fixed != node(b.index).is_fixed))
    return {};
  Known result =
      Known::Of(comparison != nullptr
                    ? llvm::ConstantInt::getBool(instruction.getType(),
                                                 llvm::ICmpInst::compare(first, second, comparison->getPredicate()))
                    : llvm::ConstantInt::get(instruction.getType(), first - second));
  result.origin = &origins_.emplace_back(Origin{.is_structural = true});
  for (const Known& operand : {a, b}) {
    if (operand.origin != nullptr) result.origin->inputs.push_back(operand.origin);
  }
  if (is_one_object) result.origin->distance = {a.index, b.index};
  return result;
}

Known LiveObjects::Load(llvm::Type* type, const Known& address, std::uint64_t site) {
  Node& from = nodes_.at(address.index);
  const bool is_plain = type->isIntOrPtrTy() || (from.is_fixed && (type->isFloatTy() || type->isDoubleTy()));
  if (!is_plain || from.address == 0) return {};
  if (!from.is_fixed && varying_.Has({{}, site, CellOf(from, address.offset)}, exploration_.place)) return {};
  const std::uint32_t size = type->isPointerTy() ? sizeof(void*) : (type->getScalarSizeInBits() + 7) / 8;
  const std::uintptr_t place = AddressOf(address);
  if (size > sizeof(void*) || (from.is_fixed ? !exploration_.read_only.Has(place, size) : IsWritten(address, size)))
    return {};
  const std::optional<std::uint64_t> bits = bytes_.Read(place, size);
  if (!bits) return {};
  for (std::uint32_t byte = 0; byte < size; ++byte) read_.insert(place + byte);
  from.end = std::max(from.end, place + size);

  Origin::Read read{address.index, address.offset, size, site, type->isPointerTy()};
  Known value;
  if (size == sizeof(void*) && type->isIntOrPtrTy()) {
    if (!targets_.contains(KeyOf(read))) targets_[KeyOf(read)] = FindTarget(*bits, read);
    value = TargetOf(read);
  }
  read.is_address |= value.is_exact();
  if (value.constant != nullptr && !type->isPointerTy())
    value.constant = llvm::ConstantExpr::getPtrToInt(value.constant, type);
  if (!value.is_exact()) {
    const llvm::APInt number = llvm::APInt(64, *bits).trunc(type->isPointerTy() ? 64 : type->getScalarSizeInBits());
    llvm::Constant* const integer = llvm::ConstantInt::get(type->getContext(), number);
    value = Known::Of(type->isPointerTy() ? llvm::ConstantExpr::getIntToPtr(integer, type)
                                          : llvm::ConstantExpr::getBitCast(integer, type));
  }
  value.is_keyed = true;
  value.origin = &origins_.emplace_back(Origin{.read = read, .address = address.origin, .may_change = !from.is_fixed});
  return value;
}

Known LiveObjects::FindTarget(std::uintptr_t pointer, const Origin::Read& read) {
  if (exploration_.code.Has(pointer, 1)) {
    const auto [listed, added] = functions_.try_emplace(pointer);
    if (added) listed->second = host_.CodeAt(exploration_.add_function(pointer));
    if (listed->second != nullptr) return Known::Of(listed->second);
  }
  const std::uint32_t graph = memory_.node(read.node).graph;
  // A pointer into what has been read of a node, such as the target of a backward jump, belongs to that node.
  if (auto next = nodes_by_address_.upper_bound({graph, pointer}); next != nodes_by_address_.begin()) {
    const auto& [key, number] = *std::prev(next);
    if (key.first == graph && key.second != 0 && (key.second == pointer || pointer < node(number).end) &&
        llvm::isInt<30>(static_cast<std::int64_t>(pointer - key.second))) {
      return memory_.AddressOf(number, static_cast<std::int64_t>(pointer - key.second));
    }
  }
  if (!bytes_.MayBePointer(pointer)) return {};
  const std::uint32_t number = memory_.AddNode(graph);
  Describe(number, pointer, NameFrom(read.site, 0), CellOf(node(read.node), read.offset));
  return memory_.AddressOf(number);
}

void LiveObjects::Describe(std::uint32_t number, std::uintptr_t address, std::uint64_t site, std::uint64_t cell) {
  const bool is_fixed = exploration_.read_only.Has(address, 1) && !varying_.Has({{}, site, ~cell}, exploration_.place);
  nodes_[number] = {address, is_fixed, site, cell, address};
  nodes_by_address_[{memory_.node(number).graph, address}] = number;
}

Origin* LiveObjects::OriginOf(const llvm::Instruction& instruction, llvm::ArrayRef<Known> operands) {
  if (operands.empty()) return nullptr;
  if (const std::optional<Origin::Read> part = PartKept(instruction, operands)) {
    const Origin& whole = *operands[0].origin;
    return &origins_.emplace_back(Origin{whole.inputs, part, whole.address, {}, whole.may_change});
  }
  Origin made;
  const llvm::ConstantInt* const choice = llvm::isa<llvm::SelectInst>(instruction) ? operands[0].integer() : nullptr;
  for (const auto& [position, operand] : llvm::enumerate(operands)) {
    if (operand.origin == nullptr || (choice != nullptr && position == (choice->isOne() ? 2U : 1U))) continue;
    made.inputs.push_back(operand.origin);
    made.may_change |= operand.origin->may_change && operand.kind != Kind::kNode;
    made.is_structural |= operand.origin->is_structural;
  }
  return made.inputs.empty() ? nullptr : &origins_.emplace_back(std::move(made));
}

bool LiveObjects::NoteWrite(const Write& write) {
  constexpr std::uint64_t kMostBytes = 4096;
  if (write.address.stride != 0 || !nodes_.contains(write.address.index) || write.bytes > kMostBytes) return false;
  bool was_read = false;
  for (std::uint64_t byte = 0; byte < write.bytes; ++byte) {
    const std::uintptr_t place = AddressOf(write.address) + byte;
    was_read |= llvm::isUInt<60>(place) && written_.insert(place).second && read_.contains(place);
  }
  return was_read;
}

bool LiveObjects::IsWritten(const Known& address, std::uint64_t bytes) const {
  const std::uintptr_t place = AddressOf(address);
  return llvm::isUInt<60>(place) &&
         llvm::any_of(llvm::seq(bytes), [&](std::uint64_t byte) { return written_.contains(place + byte); });
}

bool LiveObjects::Varies(const llvm::Instruction& load, const Known& address) const {
  if (!IsLive(address)) return varying_.names.contains(SiteOf(load));
  const Node& from = node(address.index);
  return !from.is_fixed && varying_.Has({{}, SiteOf(load), CellOf(from, address.offset)}, exploration_.place);
}

}  // namespace hotforge::cpu::detail::specializer
