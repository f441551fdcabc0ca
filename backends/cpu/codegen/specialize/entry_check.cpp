#include "entry_check.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "base/expander.hpp"
#include "import/slots.hpp"
#include "node_addresses.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

constexpr std::size_t kMostNodes = 4;
constexpr std::size_t kMostBounds = 4;

/// The bytes from `begin` to `end` of one node.
struct Listed {
  std::uint32_t node;
  std::int64_t begin;
  std::int64_t end;
};

/// Returns a node's longest run of facts. A gap that could only be padding does not end a run.
Listed LongestRunOf(std::uint32_t node, const ConstantMemory& memory) {
  Listed longest{node, 0, 0};
  Listed run{node, 0, INT64_MIN};
  for (const Fact fact : memory.node(node).facts) {
    if (fact.offset() - 8 >= run.end) run.begin = fact.offset();
    run.end = fact.offset() + static_cast<std::int64_t>(fact.size());
    if (run.end - run.begin > longest.end - longest.begin) longest = run;
  }
  return longest;
}

/// The offsets from one pointer that the adapter may write.
struct Written {
  llvm::SmallSetVector<const llvm::SCEV*, 4> begins;
  llvm::SmallSetVector<const llvm::SCEV*, 4> ends;
  std::int64_t constant_begin = 0;
  std::int64_t constant_end = 1;
};

/// Finds what an adapter writes through its parameters. Lives only within `CheckWritesAtEntry`.
class WriteFinder {
 public:
  WriteFinder(llvm::Function& adapter, const Declaration& declaration, llvm::ScalarEvolution& evolution,
              llvm::IRBuilder<>& at_entry)
      : adapter_(adapter), declaration_(declaration), evolution_(evolution), at_entry_(at_entry) {}

  llvm::MapVector<llvm::Value*, Written> Find() {
    for (llvm::Instruction& instruction : llvm::instructions(adapter_)) {
      if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) NoteLoad(*load);
    }
    for (llvm::Instruction& instruction : llvm::instructions(adapter_)) {
      if (!instruction.mayWriteToMemory()) continue;
      if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
        Add(*store->getPointerOperand(),
            evolution_.getStoreSizeOfExpr(at_entry_.getInt64Ty(), store->getValueOperand()->getType()));
      } else if (auto* fill = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
        Add(*fill->getRawDest(),
            evolution_.getTruncateOrZeroExtend(evolution_.getSCEV(fill->getLength()), at_entry_.getInt64Ty()));
      } else if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
        for (llvm::Use& argument : call->args()) {
          if (argument->getType()->isPointerTy() && !call->onlyReadsMemory(argument.getOperandNo()))
            Add(*argument, nullptr);
        }
      }
    }
    return std::move(written_);
  }

 private:
  /// Returns null for the address of the result.
  [[nodiscard]] const Parameter* ParameterOf(const llvm::Value* value) const {
    const auto* argument = llvm::dyn_cast<llvm::Argument>(value);
    const std::size_t first = adapter_.arg_size() - declaration_.parameters.size();
    return argument != nullptr && argument->getArgNo() >= first ? &declaration_.parameters[argument->getArgNo() - first]
                                                                : nullptr;
  }

  /// The members of a span or a view can be loaded at the entry too. Those of other objects may not be there yet.
  void NoteLoad(llvm::LoadInst& load) {
    const llvm::Value* const object = load.getPointerOperand()->stripInBoundsConstantOffsets();
    const Parameter* const parameter = ParameterOf(object);
    if (parameter == nullptr || !evolution_.isSCEVable(load.getType())) return;
    if (parameter->type.form == ValueType::Form::kSequence || parameter->type.form == ValueType::Form::kView)
      members_.insert(&load);
  }

  /// Returns the same value from loads at the entry, or null if it depends on anything else.
  const llvm::SCEV* AtEntry(const llvm::SCEV* value) {
    const bool varies = value == nullptr || llvm::SCEVExprContains(value, [&](const llvm::SCEV* part) {
                          const auto* unknown = llvm::dyn_cast<llvm::SCEVUnknown>(part);
                          if (unknown == nullptr)
                            return llvm::isa<llvm::SCEVAddRecExpr, llvm::SCEVCouldNotCompute>(part);
                          auto* load = llvm::dyn_cast<llvm::LoadInst>(unknown->getValue());
                          if (!members_.contains(load)) return !llvm::isa<llvm::Argument>(unknown->getValue());
                          if (reloaded_.contains(load)) return false;
                          llvm::APInt offset(64, 0);
                          llvm::Value* object = load->getPointerOperand()->stripAndAccumulateInBoundsConstantOffsets(
                              load->getModule()->getDataLayout(), offset);
                          reloaded_[load] = evolution_.getUnknown(at_entry_.CreateLoad(
                              load->getType(), at_entry_.CreatePtrAdd(object, at_entry_.getInt(offset))));
                          return false;
                        });
    return varies ? nullptr : llvm::SCEVParameterRewriter::rewrite(value, evolution_, reloaded_);
  }

  /// Returns the least or the greatest value of an offset over all of its loops, or null.
  const llvm::SCEV* Extreme(const llvm::SCEV* offset, bool greatest) {
    while (const auto* recurrence = llvm::dyn_cast<llvm::SCEVAddRecExpr>(offset)) {
      if (!recurrence->isAffine()) return nullptr;
      const llvm::SCEV* const step = recurrence->getStepRecurrence(evolution_);
      const llvm::SCEV* const count = evolution_.getBackedgeTakenCount(recurrence->getLoop());
      const bool takes_last = evolution_.isKnownNegative(step) != greatest;
      if (takes_last && llvm::isa<llvm::SCEVCouldNotCompute>(count)) return nullptr;
      offset = takes_last ? recurrence->evaluateAtIteration(evolution_.getTruncateOrZeroExtend(count, step->getType()),
                                                            evolution_)
                          : recurrence->getStart();
    }
    return AtEntry(offset);
  }

  void Add(llvm::Value& address, const llvm::SCEV* size) {
    const llvm::SCEV* const whole = evolution_.getSCEV(&address);
    const auto* base = llvm::dyn_cast<llvm::SCEVUnknown>(evolution_.getPointerBase(whole));
    if (base == nullptr) return;
    auto* const load = llvm::dyn_cast<llvm::LoadInst>(base->getValue());
    if (load != nullptr && !members_.contains(load)) {
      // A container's elements are written, and it may be the very container that is a constant.
      llvm::Value* const container = load->getPointerOperand()->stripInBoundsConstantOffsets();
      if (IsRunTimeParameter(container)) written_[container];
      return;
    }
    if (!IsRunTimeParameter(load != nullptr ? load->getPointerOperand()->stripInBoundsConstantOffsets()
                                            : base->getValue()))
      return;
    Written& written = written_[llvm::cast<llvm::SCEVUnknown>(AtEntry(base))->getValue()];
    if (size == nullptr) return;
    const llvm::SCEV* const offset = evolution_.removePointerBase(whole);
    const auto note = [](const llvm::SCEV* bound, auto& bounds, std::int64_t& constant, auto choose) {
      if (const auto* number = llvm::dyn_cast_or_null<llvm::SCEVConstant>(bound))
        constant = choose(constant, number->getAPInt().getSExtValue());
      else if (bound != nullptr && bounds.size() < kMostBounds)
        bounds.insert(bound);
    };
    note(Extreme(offset, /*greatest=*/false), written.begins, written.constant_begin, std::ranges::min);
    note(Extreme(evolution_.getAddExpr(offset, size), /*greatest=*/true), written.ends, written.constant_end,
         std::ranges::max);
  }

  [[nodiscard]] bool IsRunTimeParameter(const llvm::Value* value) const {
    const Parameter* const parameter = ParameterOf(value);
    return parameter != nullptr && parameter->keyed != Keyed::kValue;
  }

  llvm::Function& adapter_;
  const Declaration& declaration_;
  llvm::ScalarEvolution& evolution_;
  llvm::IRBuilder<>& at_entry_;
  llvm::SmallPtrSet<const llvm::LoadInst*, 8> members_;
  llvm::ValueToSCEVMapTy reloaded_;
  llvm::MapVector<llvm::Value*, Written> written_;
};

std::vector<Listed> RangesToProtect(const llvm::Function& adapter, const Declaration& declaration,
                                    const ConstantMemory& memory,
                                    llvm::function_ref<bool(std::uint32_t)> is_relied_on) {
  std::vector<Listed> ranges;
  for (std::uint32_t number = 0; number < memory.node_count(); ++number) {
    const ConstantMemory::Node& node = memory.node(number);
    const ConstantMemory::Graph& graph = memory.graphs()[node.graph];
    // The root of a span is a local variable of Hotforge's.
    const bool is_span =
        declaration.parameters[graph.argument + declaration.parameters.size() - adapter.arg_size()].type.form ==
        ValueType::Form::kSequence;
    const bool is_near = number == graph.first_node ? !is_span : node.path && node.path->parent == graph.first_node;
    if (is_near && !node.facts.empty() && is_relied_on(number)) ranges.push_back(LongestRunOf(number, memory));
  }
  std::ranges::sort(ranges, {}, [](const Listed& range) { return std::pair(range.begin - range.end, range.node); });
  ranges.resize(std::min(ranges.size(), kMostNodes));
  return ranges;
}

}  // namespace

void CheckWritesAtEntry(llvm::Function& adapter, const Request& request, const ConstantMemory& memory,
                        llvm::function_ref<bool(std::uint32_t node)> is_relied_on, llvm::ScalarEvolution& evolution) {
  const std::vector<Listed> ranges = RangesToProtect(adapter, request.declaration, memory, is_relied_on);
  if (ranges.empty()) return;
  llvm::Instruction* const start = &*adapter.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  llvm::IRBuilder<> builder(start);
  llvm::SCEVExpander expander = ExpanderFor(evolution, *adapter.getParent());
  const auto extreme = [&](std::int64_t constant, const auto& bounds, llvm::Intrinsic::ID choose) {
    llvm::Value* chosen = llvm::ConstantInt::getSigned(builder.getInt64Ty(), constant);
    for (const llvm::SCEV* bound : bounds) {
      if (expander.isSafeToExpandAt(bound, start))
        chosen = builder.CreateBinaryIntrinsic(
            choose, chosen, builder.CreateFreeze(expander.expandCodeFor(bound, builder.getInt64Ty(), start)));
    }
    return chosen;
  };
  llvm::Value* overlaps = nullptr;
  for (const auto& [pointer, written] : WriteFinder(adapter, request.declaration, evolution, builder).Find()) {
    llvm::Value* const begin =
        builder.CreatePtrAdd(pointer, extreme(written.constant_begin, written.begins, llvm::Intrinsic::smin));
    llvm::Value* const end =
        builder.CreatePtrAdd(pointer, extreme(written.constant_end, written.ends, llvm::Intrinsic::smax));
    for (const Listed& range : ranges) {
      llvm::Value* const node = CreateNodeAddress(
          builder, range.node, adapter.getArg(memory.graphs()[memory.node(range.node).graph].argument));
      const auto at = [&](std::int64_t offset) {
        return builder.CreatePtrAdd(node, llvm::ConstantInt::getSigned(builder.getInt64Ty(), offset));
      };
      llvm::Value* const starts_before = builder.CreateICmpULT(begin, at(range.end));
      llvm::Value* const both = builder.CreateAnd(starts_before, builder.CreateICmpULT(at(range.begin), end));
      overlaps = overlaps != nullptr ? builder.CreateOr(overlaps, both) : both;
    }
  }
  if (overlaps == nullptr) return;
  // Local variables that LLVM has left further on must stay in the entry block.
  for (llvm::Instruction& later :
       llvm::make_early_inc_range(llvm::make_range(start->getIterator(), adapter.getEntryBlock().end()))) {
    auto* local = llvm::dyn_cast<llvm::AllocaInst>(&later);
    if (local != nullptr && local->isStaticAlloca())
      local->moveBefore(adapter.getEntryBlock(), adapter.getEntryBlock().begin());
  }
  llvm::Instruction* const end =
      llvm::SplitBlockAndInsertIfThen(overlaps, start->getIterator(), /*Unreachable=*/true,
                                      llvm::MDBuilder(adapter.getContext()).createUnlikelyBranchWeights());
  builder.SetInsertPoint(end);
  CallHostAdapter(builder, request);
  end->eraseFromParent();
}

}  // namespace hotforge::cpu::detail::specializer
