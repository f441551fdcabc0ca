#include "closures.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include <bit>
#include <map>
#include <optional>
#include <set>

#include "base/copy_module.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

constexpr std::int64_t kBytesOfAWord = 8;
// In the copy of the module, each hand-over stores a *mark* in place of its address: this number plus its position.
constexpr std::uint64_t kFirstMark = 0x5EED'C105'0000'0000;

using Cells = std::map<CellId, Cell>;

/// Has a hand-over store its mark. A wrapper that is passed in registers gets a local variable for that.
void StoreMark(llvm::Instruction& user, const HandOver& hand_over, std::uint64_t mark) {
  llvm::IRBuilder<> builder(&user);
  if (auto* call = llvm::dyn_cast<llvm::CallBase>(&user)) {
    const unsigned beside = hand_over.use->getOperandNo() + static_cast<unsigned>(hand_over.distance);
    if (!hand_over.is_by_pointer || beside >= call->arg_size()) return;
    llvm::Value* const wrapper =
        llvm::IRBuilder<>(&user.getFunction()->getEntryBlock().front()).CreateAlloca(builder.getInt64Ty());
    builder.CreateStore(builder.getInt64(mark), wrapper);
    builder.CreateStore(call->getArgOperand(beside),
                        builder.CreatePtrAdd(wrapper, llvm::ConstantInt::getSigned(
                                                          builder.getInt64Ty(), hand_over.distance * kBytesOfAWord)));
  } else {
    user.setOperand(0, builder.getInt64(mark));
  }
  // A plan keeps the cells at the start of each block, and those at the end of this one are wanted too.
  user.getParent()->splitBasicBlock(user.getParent()->getTerminator());
}

/// Lets the analysis follow small objects on the heap, and keep what it knows of an object after its life has ended.
void MakeObjectsLocal(llvm::Function& function) {
  constexpr std::uint64_t kMostBytes = 1024;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (instruction.isLifetimeStartOrEnd()) {
      instruction.eraseFromParent();
    } else if (llvm::isNoAliasCall(&instruction)) {
      auto* const size = llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(0));
      if (size == nullptr || size->getValue().ugt(kMostBytes)) continue;
      llvm::IRBuilder<> builder(&function.getEntryBlock().front());
      instruction.replaceAllUsesWith(builder.CreateAlloca(builder.getInt8Ty(), size));
    }
  }
}

/// Returns the cells that keep one value for as long as `holder` has the mark. A cell may get its value late, since the
/// wrapper may still be under construction.
Cells CellsWhileHeld(const Version& version, CellId holder, const Known& mark) {
  Cells steady;
  std::set<CellId> varied;
  for (const BlockCopy* copy : version.reached) {
    if (copy->locals.At(holder) != mark) continue;
    for (const auto& [id, cell] : steady) {
      if (copy->locals.At(id) != cell.value) varied.insert(id);
    }
    for (const Cell& cell : copy->locals.cells()) {
      if (cell.value.is_exact()) steady.try_emplace(cell.id, cell);
    }
  }
  for (const CellId id : varied) steady.erase(id);
  steady.erase(holder);
  return steady;
}

/// A zero that the host's own code stores is usually just a variable's first value.
bool IsLastingNumber(const Cell& cell) {
  const llvm::ConstantInt* const number = cell.value.integer();
  return number != nullptr && std::has_single_bit(cell.size) && (cell.value.is_keyed || !number->isZero());
}

/// Lists the numbers that `root` leads to, and the pointers on the way. Each object is a node.
std::vector<std::uint64_t> FactsFrom(const Known& root, const Cells& cells) {
  Objects with_numbers = 0;
  const auto is_kept = [&with_numbers](const Cell& cell) {
    return IsLastingNumber(cell) || (cell.value.kind == Kind::kLocal && (cell.value.locals & with_numbers) != 0);
  };
  for (std::optional<Objects> before; std::exchange(before, with_numbers) != with_numbers;) {
    for (const auto& [id, cell] : cells) with_numbers |= is_kept(cell) ? Objects{1} << id.object : 0;
  }
  if (root.kind != Kind::kLocal || (root.locals & with_numbers) == 0) return {};

  std::vector<std::uint64_t> facts;
  llvm::MapVector<std::uint32_t, std::uint64_t> nodes;
  nodes[root.index] = 0;
  const auto start_of = [&root](std::uint32_t object) { return object == root.index ? root.offset : 0; };
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const std::uint32_t object = nodes.begin()[static_cast<std::ptrdiff_t>(i)].first;
    llvm::append_values(facts, Fact::Head(FactKind::kNode, 0), 1U);
    for (const auto& [id, cell] : cells) {
      if (id.object != object || !is_kept(cell)) continue;
      const std::int64_t offset = id.offset - start_of(object);
      if (const llvm::ConstantInt* number = cell.value.integer()) {
        llvm::append_values(facts, Fact::Head(static_cast<FactKind>(cell.size), offset), number->getZExtValue());
        continue;
      }
      const std::uint64_t target = nodes.insert({cell.value.index, nodes.size()}).first->second;
      llvm::append_values(facts, Fact::Head(FactKind::kPointer, offset),
                          target << 32 | static_cast<std::uint32_t>(cell.value.offset - start_of(cell.value.index)));
    }
  }
  return facts;
}

std::vector<std::uint64_t> FactsOfClosure(const Version& version, const HandOver& hand_over, const Known& holder,
                                          const Known& mark) {
  if (holder.kind != Kind::kLocal) return {};
  const Cells cells = CellsWhileHeld(version, {holder.index, holder.offset}, mark);
  const CellId beside{holder.index, holder.offset + hand_over.distance * kBytesOfAWord};
  if (!hand_over.is_by_pointer) return FactsFrom(Known::OfLocal(beside.object, beside.offset), cells);
  const auto pointer = cells.find(beside);
  return pointer != cells.end() ? FactsFrom(pointer->second.value, cells) : std::vector<std::uint64_t>();
}

/// Gives the copy its marks, and returns the functions to analyze. Those that nothing calls come first, since a callee
/// knows more with its caller's cells.
std::vector<llvm::Function*> PrepareCopy(llvm::Module& module, llvm::Module& copy,
                                         llvm::ArrayRef<HandOver> hand_overs) {
  llvm::DenseMap<const llvm::User*, llvm::Instruction*> copies;
  std::vector<llvm::Function*> roots;
  for (const auto& [function, same] : llvm::zip(module, copy)) {
    for (const auto& [instruction, copied] : llvm::zip(llvm::instructions(function), llvm::instructions(same)))
      copies[&instruction] = &copied;
    if (!same.isDeclaration() && !same.hasLocalLinkage()) roots.push_back(&same);
  }
  for (const auto& [position, hand_over] : llvm::enumerate(hand_overs)) {
    llvm::Instruction& user = *copies[hand_over.use->getUser()];
    StoreMark(user, hand_over, kFirstMark + position);
    if (!llvm::is_contained(roots, user.getFunction())) roots.push_back(user.getFunction());
  }
  llvm::for_each(copy, MakeObjectsLocal);
  return roots;
}

}  // namespace

std::vector<std::vector<std::uint64_t>> GuessClosures(llvm::Module& module, llvm::ArrayRef<HandOver> hand_overs,
                                                      const Budget& budget) {
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> copy = CopyModule(module, context);
  const ConstantMemory no_graphs;
  const Suspects none(no_graphs);
  HostCode only_the_module;
  Evaluator evaluator(copy->getDataLayout(), no_graphs, none, only_the_module);
  evaluator.IgnoreEscapes();
  Planner planner(evaluator, only_the_module, /*is_first_run=*/true);

  std::vector<std::vector<std::uint64_t>> closures(hand_overs.size());
  for (llvm::Function* function : PrepareCopy(module, *copy, hand_overs)) {
    const Version* const root = planner.PlanUntilSettled(*function, std::vector<Known>(function->arg_size()), budget,
                                                         [](const Version& /*planned*/) { return false; });
    for (const Version* version : root != nullptr ? VersionsFrom(*root) : std::vector<const Version*>()) {
      ForEachInstruction(*version, [&](const BlockCopy& /*copy*/, llvm::Instruction& store, KnownOf known_of) {
        auto* const mark =
            llvm::isa<llvm::StoreInst>(store) ? llvm::dyn_cast<llvm::ConstantInt>(store.getOperand(0)) : nullptr;
        const std::uint64_t position = mark != nullptr ? mark->getLimitedValue() - kFirstMark : UINT64_MAX;
        if (position >= closures.size() || !closures[position].empty()) return;
        closures[position] =
            FactsOfClosure(*version, hand_overs[position], known_of(store.getOperand(1)), Known::Of(mark));
      });
    }
  }
  return closures;
}

}  // namespace hotforge::cpu::detail::specializer
