#include "tables.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "base/expander.hpp"
#include "node_addresses.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

// Every entry would have its own copy, so larger arrays are read from the caller.
constexpr std::int64_t kMostBytesInATable = 1 << 20;

/// One operand through which an instruction reads a known number of bytes.
struct Read {
  llvm::Use* address;
  std::uint64_t bytes;
};

/// Returns the reads whose address may be computed from a placeholder.
llvm::SmallVector<Read> ReadsFrom(llvm::Instruction& placeholder) {
  llvm::SmallVector<Read> reads;
  llvm::SmallSetVector<llvm::Value*, 8> addresses;
  addresses.insert(&placeholder);
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    for (llvm::Use& use : addresses[i]->uses()) {
      const auto* load = llvm::dyn_cast<llvm::LoadInst>(use.getUser());
      const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(use.getUser());
      if (llvm::isa<llvm::GetElementPtrInst, llvm::PHINode>(use.getUser())) addresses.insert(use.getUser());
      if (load != nullptr && load->isSimple() && !load->getType()->isScalableTy()) {
        reads.push_back({&use, load->getModule()->getDataLayout().getTypeStoreSize(load->getType())});
      } else if (copy != nullptr && !copy->isVolatile() && &use == &copy->getRawSourceUse() &&
                 llvm::isa<llvm::ConstantInt>(copy->getLength())) {
        reads.push_back({&use, llvm::cast<llvm::ConstantInt>(copy->getLength())->getLimitedValue()});
      }
    }
  }
  return reads;
}

std::int64_t EndOfFacts(const ConstantMemory::Node& node) {
  return node.facts.empty() ? 0 : node.facts.back().offset() + static_cast<std::int64_t>(node.facts.back().size());
}

/// Says whether a read at any value of `offset` gets only listed numbers.
bool StaysInNumbers(const llvm::SCEV& offset, std::uint64_t bytes, std::uint32_t node, const ConstantMemory& memory,
                    llvm::ScalarEvolution& evolution) {
  const llvm::ConstantRange range = evolution.getSignedRange(&offset);
  if (range.isEmptySet() || range.getSignedMin().isNegative() ||
      range.getSignedMax().sge(EndOfFacts(memory.node(node))))
    return false;
  const std::int64_t first = range.getSignedMin().getSExtValue();
  const std::int64_t last = range.getSignedMax().getSExtValue();
  const auto is_listed = [&](std::int64_t start, std::uint64_t size) {
    return memory.BytesAt(node, start, size).size() == size;
  };
  if (is_listed(first, static_cast<std::uint64_t>(last - first) + bytes)) return true;
  // The elements of an array of structs may have padding, or other members, between those that are read.
  const llvm::APInt stride =
      evolution.getConstantMultiple(evolution.getMinusSCEV(&offset, evolution.getConstant(range.getSignedMin())));
  if (stride.isZero() || stride.ugt(kMostBytesInATable)) return false;
  for (std::int64_t start = first; start <= last; start += stride.getSExtValue()) {
    if (!is_listed(start, bytes)) return false;
  }
  return true;
}

llvm::GlobalVariable& TableOf(std::uint32_t node, const ConstantMemory& memory, llvm::Module& module) {
  std::string bytes(static_cast<std::size_t>(EndOfFacts(memory.node(node))), '\0');
  for (const Fact fact : memory.node(node).facts) {
    if (fact.is_data() && fact.offset() >= 0) std::copy_n(fact.data(), fact.size(), bytes.begin() + fact.offset());
  }
  llvm::Constant* const contents = llvm::ConstantDataArray::getString(module.getContext(), bytes, /*AddNull=*/false);
  const std::string name = "hotforge.table." + std::to_string(node);
  if (llvm::GlobalVariable* made = module.getNamedGlobal(name); made != nullptr && made->getInitializer() == contents)
    return *made;
  auto* table =
      new llvm::GlobalVariable(module, contents->getType(), true, llvm::GlobalValue::PrivateLinkage, contents, name);
  table->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Global);
  table->setAlignment(llvm::Align(bytes.size() >= 64 ? 64 : 16));
  return *table;
}

/// The caller's data may have been aligned in another way than the table is.
void Redirect(llvm::Use& address, llvm::Value& place, llvm::Align alignment) {
  address.set(&place);
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(address.getUser())) return load->setAlignment(alignment);
  llvm::cast<llvm::MemTransferInst>(address.getUser())->setSourceAlignment(alignment);
}

}  // namespace

llvm::PreservedAnalyses ReadFromTables::run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) const {
  llvm::SmallVector<std::pair<llvm::Instruction*, std::uint32_t>> placeholders;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    const std::optional<std::uint32_t> node = call != nullptr ? NodeWhoseAddressIs(*call) : std::nullopt;
    if (!node || suspects_->HasAnyOf(*node)) continue;
    const std::int64_t end = EndOfFacts(memory_->node(*node));
    if (0 < end && end <= kMostBytesInATable) placeholders.emplace_back(&instruction, *node);
  }
  bool changed = false;
  for (const auto& [placeholder, node] : placeholders) {
    llvm::GlobalVariable* table = nullptr;
    for (const auto& [address, bytes] : ReadsFrom(*placeholder)) {
      auto& evolution = analyses.getResult<llvm::ScalarEvolutionAnalysis>(function);
      auto* const reader = llvm::cast<llvm::Instruction>(address->getUser());
      const llvm::SCEV* const offset =
          evolution.getMinusSCEV(evolution.getSCEV(*address), evolution.getSCEV(placeholder));
      if (llvm::isa<llvm::SCEVCouldNotCompute>(offset) || !StaysInNumbers(*offset, bytes, node, *memory_, evolution))
        continue;
      llvm::SCEVExpander expander = ExpanderFor(evolution, *function.getParent());
      if (!expander.isSafeToExpandAt(offset, reader)) continue;
      if (table == nullptr) table = &TableOf(node, *memory_, *function.getParent());
      llvm::Value* const distance = expander.expandCodeFor(offset, offset->getType(), reader);
      llvm::IRBuilder<> builder(reader);
      const llvm::Align alignment(std::uint64_t{1} << std::min(evolution.getMinTrailingZeros(offset), 4U));
      Redirect(*address, *builder.CreateInBoundsPtrAdd(table, distance), alignment);
      changed = true;
    }
  }
  if (!changed) return llvm::PreservedAnalyses::all();
  llvm::PreservedAnalyses preserved;
  preserved.preserveSet<llvm::CFGAnalyses>();
  return preserved;
}

}  // namespace hotforge::cpu::detail::specializer
