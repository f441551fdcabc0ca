#include "host.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Constants.h>
#include <llvm/Support/Compression.h>

#include <cstring>

namespace hotforge::cpu::detail {
namespace {

/// Returns an item's position in a list, after adding the item if it is new.
std::uint64_t NumberIn(auto& list, auto* item) {
  if (!llvm::is_contained(list, item)) list.emplace_back(item);
  return static_cast<std::uint64_t>(llvm::find(list, item) - list.begin());
}

}  // namespace

HostGraph HostGraphOf(const llvm::Function& adapter) {
  const llvm::Module& module = *adapter.getParent();
  HostGraph graph;
  graph.definitions.emplace_back();
  std::vector<HostGraph::Reference> references;
  const auto add = [&](const llvm::GlobalObject& object, bool has_bitcode, std::uint32_t instructions) {
    const auto value = static_cast<std::uint32_t>(graph.symbols.size());
    graph.symbols.push_back(&object);  // No code runs, so any address will do.
    if (&object == &adapter) graph.definitions[0] = {0, value, instructions, {}};
    if (&object == &adapter || object.getName().starts_with("llvm.")) return;
    references.push_back({value, value, 0, std::nullopt});
    if (!has_bitcode) return;
    references.back().definition = static_cast<std::uint32_t>(graph.definitions.size());
    graph.definitions.push_back({0, value, instructions, {}});
  };
  for (const auto& variable : module.globals()) add(variable, variable.isConstant() && variable.hasInitializer(), 0);
  for (const auto& function : module) add(function, !function.isDeclaration(), function.getInstructionCount());
  // Each definition is said to mention everything, which only adds declarations that are not used.
  for (HostGraph::Definition& definition : graph.definitions) definition.references = references;

  std::string bitcode;
  llvm::raw_string_ostream out(bitcode);
  llvm::WriteBitcodeToFile(module, out);
  llvm::SmallVector<std::uint8_t, 0> compressed;
  llvm::compression::zstd::compress(llvm::arrayRefFromStringRef(bitcode), compressed);
  graph.modules.push_back({"", bitcode.size()});
  graph.fetch_module = [bytes = llvm::toStringRef(compressed).str()](std::uint32_t /*module*/) { return bytes; };
  return graph;
}

absl::StatusOr<SlotValue> GlobalsAsNodes::Describe(llvm::GlobalVariable& root) {
  layout_ = &root.getParent()->getDataLayout();
  nodes_ = {&root};
  SlotValue slot;
  for (std::uint32_t number = 0; number < nodes_.size(); ++number) {
    llvm::GlobalVariable& node = *nodes_[number];
    slot.notes.type_names.push_back(node.getName().str());
    slot.notes.type_of_node.push_back(number);
    slot.notes.element_bytes.push_back(static_cast<std::uint32_t>(layout_->getTypeAllocSize(node.getValueType())));
    llvm::append_values(slot.facts, hotforge::detail::Fact::Head(hotforge::detail::FactKind::kNode, 0), 1U);
    if (node.hasInitializer() && !AddFacts(*node.getInitializer(), 0, slot.facts)) {
      return absl::InvalidArgumentError("no fact can describe a member of @" + node.getName().str());
    }
  }
  return slot;
}

bool GlobalsAsNodes::AddFacts(llvm::Constant& value, std::uint64_t offset, std::vector<std::uint64_t>& words) {
  using hotforge::detail::FactKind;
  const auto add = [&](FactKind kind, std::uint64_t content) {
    llvm::append_values(words, hotforge::detail::Fact::Head(kind, static_cast<std::ptrdiff_t>(offset)), content);
    return true;
  };
  if (llvm::isa<llvm::UndefValue>(value)) return true;
  if (const auto* array = llvm::dyn_cast<llvm::ConstantDataSequential>(&value)) {
    const llvm::StringRef bytes = array->getRawDataValues();
    add(FactKind::kBytes, bytes.size());
    const std::size_t first = words.size();
    words.resize(first + (bytes.size() + 7) / 8);
    std::memcpy(&words[first], bytes.data(), bytes.size());
    return true;
  }
  if (auto* type = value.getType(); type->isAggregateType()) {
    for (unsigned i = 0; llvm::Constant* member = value.getAggregateElement(i); ++i) {
      const std::uint64_t inside =
          type->isStructTy() ? layout_->getStructLayout(llvm::cast<llvm::StructType>(type))->getElementOffset(i)
                             : layout_->getTypeAllocSize(member->getType()) * i;
      if (!AddFacts(*member, offset + inside, words)) return false;
    }
    return true;
  }
  const std::uint64_t size = layout_->getTypeStoreSize(value.getType());
  if (!llvm::isPowerOf2_64(size) || size > 8) return false;
  const auto number = static_cast<FactKind>(size);
  if (value.isNullValue()) return add(number, 0);
  if (auto* integer = llvm::dyn_cast<llvm::ConstantInt>(&value)) return add(number, integer->getZExtValue());
  if (auto* real = llvm::dyn_cast<llvm::ConstantFP>(&value))
    return add(number, real->getValue().bitcastToAPInt().getZExtValue());
  if (llvm::isa<llvm::Function, llvm::BlockAddress>(value))
    return add(FactKind::kFunction, NumberIn(addresses_, &value));
  llvm::APInt inside(64, 0);
  auto* target = llvm::dyn_cast<llvm::GlobalVariable>(value.stripAndAccumulateConstantOffsets(*layout_, inside, true));
  if (target == nullptr || !inside.isIntN(32)) return false;
  return target->getName().starts_with("_ZTV")
             ? add(FactKind::kVtable, NumberIn(addresses_, &value))
             : add(FactKind::kPointer, NumberIn(nodes_, target) << 32 | inside.getZExtValue());
}

llvm::Constant* GlobalsAsNodes::CodeAt(std::uint64_t rank) {
  return llvm::cast_or_null<llvm::Constant>(addresses_[rank]);
}

llvm::Constant* GlobalsAsNodes::InVtable(std::uint64_t rank, std::int64_t offset) {
  llvm::Constant* table = CodeAt(rank);
  const llvm::APInt bytes(64, static_cast<std::uint64_t>(offset));
  return table != nullptr ? llvm::ConstantFoldLoadFromConstPtr(table, table->getType(), bytes, *layout_) : nullptr;
}

}  // namespace hotforge::cpu::detail
