#include "region_writer.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include <cstddef>
#include <deque>
#include <hotforge/detail/base/stable_sort.hpp>

#include "exchange/loop_records.hpp"
#include "exchange/names.hpp"
#include "import/barriers.hpp"
#include "region_exits.hpp"
#include "site_graph.hpp"
#include "site_paths.hpp"

namespace hotforge::cpu::detail::regions {
namespace {

using Values = llvm::SmallVector<llvm::Value*>;

/// An edge that was never taken has the weight 1.
std::uint32_t WeightOf(std::uint64_t count) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(count, 1 << 16) << 11) + 1;
}

/// Says whether an address is computed from `start` on every path, with no load of a pointer.
bool Derives(llvm::Value* address, const llvm::Value* start, int depth = 4) {
  while (address != start && llvm::isa<llvm::GEPOperator>(address))
    address = llvm::cast<llvm::GEPOperator>(address)->getPointerOperand();
  if (address == start) return true;
  return depth > 0 && llvm::isa<llvm::PHINode, llvm::SelectInst>(address) &&
         llvm::all_of(llvm::cast<llvm::User>(address)->operand_values(), [&](llvm::Value* option) {
           return !option->getType()->isPointerTy() || Derives(option, start, depth - 1);
         });
}

/// Lives only within `WriteRegion`.
class RegionWriter {
 public:
  RegionWriter(const Body& body, const RegionProfile& profile, const RegionOptions& options)
      : body_(body),
        sites_(WithSingleEntryLoops(profile)),
        options_(options),
        builder_(body.function().getContext()),
        adapter_(body.AddAdapter(builder_)),
        module_(*adapter_.getParent()),
        exits_(body),
        heads_(sites_.size()) {}

  void Write() {
    std::optional<llvm::DIBuilder> lines;
    if (!options_.name_for_debuggers.empty()) Describe(lines.emplace(module_));
    WriteEntries();
    for (; !unwritten_.empty(); unwritten_.pop_front()) {
      if (lines) {
        const std::string place = "guest code at 0x" + llvm::utohexstr(sites_[unwritten_.front()].pc, true);
        builder_.SetCurrentDebugLocation(llvm::DILocation::get(
            context(), 1, 0, lines->createLexicalBlockFile(adapter_.getSubprogram(), lines->createFile(place, ""))));
      }
      WriteSite(unwritten_.front());
    }
    if (lines) lines->finalize();
    AddBarriersToLoops();
    body_.function().eraseFromParent();
  }

 private:
  /// A copy of a block that is still to be written, with the values of its inputs.
  struct Copy {
    llvm::BasicBlock* original = nullptr;
    llvm::BasicBlock* block = nullptr;
    Values inputs{};
  };
  /// The copy of a site's marker.
  struct Head : Copy {
    llvm::PHINode* tally = nullptr;
  };

  [[nodiscard]] llvm::LLVMContext& context() const { return adapter_.getContext(); }
  [[nodiscard]] llvm::BasicBlock* NewBlock() const { return llvm::BasicBlock::Create(context(), "", &adapter_); }
  llvm::Value* Member(std::size_t offset) { return MemberOf(builder_, adapter_.getArg(1), offset); }
  [[nodiscard]] llvm::Value* ValueOf(llvm::Value* value) const {
    return llvm::isa<llvm::Instruction, llvm::Argument>(value) ? values_.at(value) : value;
  }

  void Describe(llvm::DIBuilder& lines) {
    llvm::DIFile* const file = lines.createFile("guest code", "");
    lines.createCompileUnit(llvm::dwarf::DW_LANG_C, file, "hotforge", /*isOptimized=*/true, "", 0);
    adapter_.setSubprogram(lines.createFunction(file, options_.name_for_debuggers, "", file, 1,
                                                lines.createSubroutineType(lines.getOrCreateTypeArray({nullptr})), 1,
                                                llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition));
    module_.setModuleFlag(llvm::Module::Warning, "Debug Info Version",
                          llvm::ConstantAsMetadata::get(builder_.getInt32(llvm::DEBUG_METADATA_VERSION)));
    builder_.SetCurrentDebugLocation(llvm::DILocation::get(context(), 1, 0, adapter_.getSubprogram()));
  }

  /// The interpreter reads its code and its flags again in each round of a guest's loop, and another thread or a signal
  /// handler may count on that.
  void AddBarriersToLoops() {
    llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
    llvm::FindFunctionBackedges(adapter_, back_edges);
    const llvm::DenseSet<const llvm::BasicBlock*> targets(llvm::make_second_range(back_edges).begin(),
                                                          llvm::make_second_range(back_edges).end());
    for (const Head& head : heads_) {
      if (targets.contains(head.block)) AddBarrierBefore(*head.block->getFirstInsertionPt());
    }
  }

  /// The runtime's table may name a site of another marker, whose values are not those in the frame.
  void WriteEntries() {
    llvm::Value* const marker = builder_.CreateLoad(builder_.getInt32Ty(), Member(offsetof(LoopCall, marker)));
    values_[body_.function().getArg(1)] = builder_.CreateLoad(builder_.getPtrTy(), Member(offsetof(LoopCall, frame)));
    values_[body_.function().getArg(2)] = Member(offsetof(LoopCall, scratch));
    llvm::BasicBlock* const refusal = NewBlock();
    llvm::IRBuilder<>(refusal).CreateRet(marker);
    llvm::Value* const site = builder_.CreateLoad(builder_.getInt32Ty(), Member(offsetof(LoopCall, start)));
    llvm::SwitchInst* const entries = builder_.CreateSwitch(site, refusal);
    auto& starts = *llvm::cast<llvm::SwitchInst>(body_.function().front().getTerminator());
    for (site_ = 0; site_ < sites_.size(); ++site_) {
      const auto start = starts.findCaseValue(builder_.getInt32(sites_[site_].marker));
      if (!sites_[site_].is_entry || start == starts.case_default()) continue;
      builder_.SetInsertPoint(NewBlock());
      entries->addCase(builder_.getInt32(site_), builder_.GetInsertBlock());
      llvm::BasicBlock* const entry = NewBlock();
      builder_.CreateCondBr(builder_.CreateICmpEQ(marker, start->getCaseValue()), entry, refusal);
      tally_ = builder_.getInt64(0);
      WritePaths({start->getCaseSuccessor(), entry});
    }
  }

  void WriteSite(std::uint32_t site) {
    site_ = site;
    head_ = &heads_[site];
    builder_.SetInsertPoint(head_->block);
    if (written_ > options_.most_instructions) return Restart();
    tally_ = builder_.CreateAdd(head_->tally, builder_.getInt64(kTallyOfAStep));
    WritePaths(*head_);
  }

  void WritePaths(const Copy& first) {
    paths_ = std::make_unique<SitePaths>(body_, sites_[site_], *first.original);
    joins_.clear();
    restart_ = nullptr;
    for (pending_.push_back(first); !pending_.empty();) WriteBlock(pending_.pop_back_val());
  }

  void WriteBlock(const Copy& copy) {
    llvm::BasicBlock& block = *copy.original;
    builder_.SetInsertPoint(copy.block);
    for (const auto& [input, value] : llvm::zip(body_.InputsOf(block), copy.inputs)) values_[input] = value;
    if (const std::optional<Body::Marker> marker = Body::MarkerOf(block)) {
      base_ = ValueOf(marker->base);
      offset_ = marker->offset;
      return Follow(block, *block.getTerminator()->getSuccessor(1));
    }
    llvm::Instruction* const probe = Body::ProbeOf(block);
    if (options_.counts_guards && (probe != nullptr || Body::IsCounted(block))) ExitUnless(CountDown(), copy);
    for (llvm::Instruction& instruction :
         llvm::make_range(block.getFirstNonPHIIt(), block.getTerminator()->getIterator())) {
      if (!Body::IsChoice(instruction)) values_[&instruction] = WriteInstruction(instruction);
    }
    if (probe != nullptr) FoldProbe(*probe, copy);
    WriteTerminator(copy);
  }

  llvm::Value* WriteInstruction(llvm::Instruction& instruction) {
    llvm::Instruction* const copy = builder_.Insert(instruction.clone());
    for (llvm::Use& operand : copy->operands()) {
      operand.set(llvm::isa<llvm::BasicBlock>(operand) ? NewBlock() : ValueOf(operand));
    }
    copy->setMetadata(kFetchMetadata, nullptr);
    llvm::Constant* const folded = copy->mayHaveSideEffects() || copy->isTerminator()
                                       ? nullptr
                                       : llvm::ConstantFoldInstruction(copy, module_.getDataLayout());
    if (folded == nullptr) return ++written_, copy;
    copy->eraseFromParent();
    return folded;
  }

  void FoldProbe(llvm::Instruction& probe, const Copy& copy) {
    const auto seen = sites_[site_].probes.find(body_.NumberOf(*copy.original));
    if (seen == sites_[site_].probes.end() || llvm::isa<llvm::Constant>(values_[&probe])) return;
    llvm::Value* const actual = BitsOf(builder_, values_[&probe]);
    llvm::Value* const expected = builder_.CreateTrunc(builder_.getInt64(seen->second.bits), actual->getType());
    ExitUnless(builder_.CreateICmpEQ(actual, expected), copy);
    values_[&probe] = builder_.CreateBitCast(expected, probe.getType());
  }

  llvm::Value* CountDown() {
    llvm::Constant* const count = module_.getOrInsertGlobal(kGuardCountName, builder_.getInt64Ty());
    llvm::Value* const left =
        builder_.CreateSub(builder_.CreateLoad(builder_.getInt64Ty(), count), builder_.getInt64(1));
    builder_.CreateStore(left, count);
    return builder_.CreateIsNotNull(left);
  }

  void WriteTerminator(const Copy& copy) {
    llvm::BasicBlock& block = *copy.original;
    llvm::Instruction& last = *block.getTerminator();
    if (auto* choice = llvm::dyn_cast<llvm::SwitchInst>(&last))
      return Body::IsChoice(*choice->getCondition()) ? WriteChoice(*choice, copy) : WriteSwitch(*choice, copy);
    if (llvm::isa<llvm::BranchInst>(last)) {
      llvm::BasicBlock& first = *last.getSuccessor(0);
      if (last.getNumSuccessors() == 1 || &first == last.getSuccessor(1)) return Follow(block, first);
      llvm::BasicBlock& second = *last.getSuccessor(1);
      if (If(ValueOf(last.getOperand(0)), paths_->CountOf(first), paths_->CountOf(second),
             [&] { Follow(block, first); }))
        Follow(block, second);
      return;
    }
    if (llvm::isa<llvm::ReturnInst>(last)) builder_.CreateStore(tally_, Member(offsetof(LoopCall, tally)));
    auto& written = *llvm::cast<llvm::Instruction>(values_[&last] = WriteInstruction(last));
    for (unsigned i = 0; i < last.getNumSuccessors(); ++i) {
      builder_.SetInsertPoint(written.getSuccessor(i));
      Follow(block, *last.getSuccessor(i));
    }
  }

  /// Has `then` end the path on which the condition holds. Returns whether there is another, and moves the builder
  /// there.
  bool If(llvm::Value* condition, std::uint64_t count, std::uint64_t count_of_rest, llvm::function_ref<void()> then) {
    if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) return known->isZero() || (then(), false);
    const llvm::BranchInst* const branch =
        builder_.CreateCondBr(condition, NewBlock(), NewBlock(),
                              llvm::MDBuilder(context()).createBranchWeights(WeightOf(count), WeightOf(count_of_rest)));
    builder_.SetInsertPoint(branch->getSuccessor(0));
    then();
    builder_.SetInsertPoint(branch->getSuccessor(1));
    return true;
  }

  void ExitUnless(llvm::Value* condition, const Copy& copy) {
    If(builder_.CreateNot(condition), 0, UINT32_MAX, [&] { ExitBefore(copy); });
  }

  void WriteSwitch(llvm::SwitchInst& original, const Copy& copy) {
    llvm::Value* const selector = ValueOf(original.getCondition());
    if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(selector))
      return Follow(*copy.original, *original.findCaseValue(known)->getCaseSuccessor());
    llvm::SwitchInstProfUpdateWrapper written(*builder_.CreateSwitch(selector, NewBlock()));
    llvm::MapVector<llvm::BasicBlock*, llvm::BasicBlock*> targets;
    llvm::BasicBlock* const rest = original.getDefaultDest();
    llvm::BasicBlock* const exit = paths_->CountOf(*rest) == 0 ? written->getDefaultDest() : NewBlock();
    if (exit != written->getDefaultDest()) targets[rest] = written->getDefaultDest();
    written.setSuccessorWeight(0, WeightOf(paths_->CountOf(*rest)));
    for (const auto& option : original.cases()) {
      const std::uint32_t count = paths_->CountOf(*option.getCaseSuccessor());
      if (count != 0 && !targets.contains(option.getCaseSuccessor())) targets[option.getCaseSuccessor()] = NewBlock();
      llvm::BasicBlock* const target = count != 0 ? targets[option.getCaseSuccessor()] : exit;
      if (target != written->getDefaultDest()) written.addCase(option.getCaseValue(), target, WeightOf(count));
    }
    for (const auto& [next, block] : targets) {
      builder_.SetInsertPoint(block);
      Follow(*copy.original, *next);
    }
    builder_.SetInsertPoint(exit);
    ExitBefore(copy);
  }

  void WriteChoice(llvm::SwitchInst& original, const Copy& copy) {
    const auto& choice = *llvm::cast<llvm::CallInst>(original.getCondition());
    llvm::Value* const target = ValueOf(choice.getArgOperand(0));
    const auto next_of = [&](const llvm::Use& option) {
      return original.findCaseValue(builder_.getInt32(option.getOperandNo() - 1))->getCaseSuccessor();
    };
    llvm::MapVector<llvm::BasicBlock*, llvm::Value*> conditions;
    for (const llvm::Use& option : llvm::drop_begin(choice.args())) {
      if (option == target) return Follow(*copy.original, *next_of(option));
    }
    for (const llvm::Use& option : llvm::drop_begin(choice.args())) {
      if (paths_->CountOf(*next_of(option)) != 0)
        conditions.insert({next_of(option), builder_.CreateICmpEQ(target, option)});
    }
    for (const auto& [next, condition] : conditions) {
      llvm::BasicBlock& taken = *next;
      if (!If(condition, paths_->CountOf(taken), conditions.size() - 1, [&] { Follow(*copy.original, taken); })) return;
    }
    // By default a handler leaves to the host, which is right for any callee.
    llvm::BasicBlock& rest = *original.getDefaultDest();
    paths_->CountOf(rest) != 0 && llvm::isa<llvm::Function>(choice.getArgOperand(1)) ? Follow(*copy.original, rest)
                                                                                     : ExitBefore(copy);
  }

  /// Ends the builder's block with the edge between two blocks of the body.
  void Follow(llvm::BasicBlock& from, llvm::BasicBlock& to) {
    Copy next{&to, builder_.GetInsertBlock()};
    for (llvm::Value* input : body_.InputsOf(to)) next.inputs.push_back(ValueOf(input->DoPHITranslation(&to, &from)));
    if (Body::MarkerOf(to)) return head_ == nullptr ? GoToSite(site_, next) : GoToNextSite(next);
    if (paths_->CountOf(to) == 0) return paths_->HasEffectAfter(from) ? Exit(next) : Restart();
    if (!paths_->IsJoin(to)) return pending_.push_back(std::move(next));
    const auto [join, added] = joins_.try_emplace(&to, next);
    if (added) {
      AddPhis(join->second, [&](llvm::Value* input) { return paths_->MayDiffer(*input, to); });
      pending_.push_back(join->second);
    }
    Join(join->second, next);
  }

  void AddPhis(Copy& copy, llvm::function_ref<bool(llvm::Value*)> may_differ) {
    llvm::IRBuilder<> builder(copy.block = NewBlock());
    for (const auto& [input, value] : llvm::zip(body_.InputsOf(*copy.original), copy.inputs)) {
      if (may_differ(input)) value = builder.CreatePHI(input->getType(), 2);
    }
  }

  void Join(const Copy& join, const Copy& arrival) {
    for (const auto& [merged, value] : llvm::zip(join.inputs, arrival.inputs)) {
      auto* const phi = llvm::dyn_cast<llvm::PHINode>(merged);
      if (phi != nullptr && phi->getParent() == join.block) phi->addIncoming(value, builder_.GetInsertBlock());
    }
    builder_.CreateBr(join.block);
  }

  void GoToSite(std::uint32_t site, const Copy& arrival) {
    Head& head = heads_[site];
    if (head.block == nullptr) {
      static_cast<Copy&>(head) = arrival;
      AddPhis(head, [](llvm::Value* /*input*/) { return true; });
      head.tally = llvm::IRBuilder<>(head.block).CreatePHI(builder_.getInt64Ty(), 2);
      unwritten_.push_back(site);
    }
    head.tally->addIncoming(tally_, builder_.GetInsertBlock());
    Join(head, arrival);
  }

  void GoToNextSite(const Copy& arrival) {
    const Body::Marker marker = *Body::MarkerOf(*arrival.original);  // NOLINT(bugprone-unchecked-optional-access)
    const llvm::ArrayRef<llvm::Value*> inputs = body_.InputsOf(*arrival.original);
    const auto position = static_cast<std::size_t>(llvm::find(inputs, marker.base) - inputs.begin());
    llvm::Value* base = position < inputs.size() ? nullptr : ValueOf(marker.base);
    std::vector<std::pair<std::uint32_t, std::uint32_t>> options;
    std::uint64_t rest = 0;
    for (const auto& [site, count] : sites_[site_].successors) {
      if (sites_[site].marker == marker.number) rest += options.emplace_back(site, count).second;
    }
    hotforge::detail::StableSortBy(options, [](const auto& option) { return option.second; }, std::greater());
    for (const auto& option : options) {
      Copy next = arrival;
      llvm::Value* const is_there =
          IsAt(option.first, position < inputs.size() ? next.inputs[position] : base, marker.offset);
      rest -= option.second;
      if (!If(is_there, option.second, rest, [&] { GoToSite(option.first, next); })) return;
    }
    Exit(arrival);
  }

  /// A jump keeps its distance wherever the guest's code is loaded. For a call or a return, the runtime's table says
  /// where the site is. After a jump, `base` becomes that distance from this site, which shows LLVM that a loop comes
  /// back to the same address.
  llvm::Value* IsAt(std::uint32_t site, llvm::Value*& base, std::int64_t offset) {
    const auto moved = [this](llvm::Value* address, std::int64_t bytes) {
      return builder_.CreatePtrAdd(address, llvm::ConstantInt::getSigned(builder_.getInt64Ty(), bytes));
    };
    const std::int64_t distance = static_cast<std::int64_t>(sites_[site].pc - sites_[site_].pc) + offset_ - offset;
    llvm::APInt known(64, 0);
    if (base->stripAndAccumulateConstantOffsets(module_.getDataLayout(), known, /*AllowNonInbounds=*/true) == base_)
      return builder_.getInt1(known.getSExtValue() == distance);
    const bool is_in_run = sites_[site].run == sites_[site_].run;
    // LLVM follows an index best in its own terms.
    if (is_in_run && llvm::isa<llvm::GEPOperator>(base) && !Derives(base, base_))
      return builder_.CreateICmpEQ(base, moved(base_, distance));
    if (is_in_run || Derives(base, base_)) {
      llvm::Value* const actual = std::exchange(base, moved(base_, distance));
      return builder_.CreateICmpEQ(actual, base);
    }
    llvm::Constant* const table = module_.getOrInsertGlobal(kSitesName, llvm::ArrayType::get(builder_.getPtrTy(), 0));
    llvm::LoadInst* const address = builder_.CreateLoad(
        builder_.getInt64Ty(), builder_.CreateConstGEP1_32(builder_.getInt64Ty(), table, sites_[site].origin));
    address->setAtomic(llvm::AtomicOrdering::Unordered);
    // As pointers, LLVM would go on with the table's in place of the guest's.
    return builder_.CreateICmpEQ(builder_.CreatePtrToInt(moved(base, offset), builder_.getInt64Ty()), address);
  }

  void ExitBefore(const Copy& copy) { paths_->HasEffectBefore(*copy.original) ? Exit(copy) : Restart(); }

  void Exit(const Copy& copy) {
    exits_.Write(builder_, *copy.original, copy.inputs,
                 builder_.CreateAdd(tally_, builder_.getInt64(sites_[site_].origin)));
  }

  void Restart() {
    if (restart_ != nullptr && written_ <= options_.most_instructions) return void(builder_.CreateBr(restart_));
    builder_.SetInsertPoint(builder_.CreateBr(restart_ = NewBlock())->getSuccessor(0));
    exits_.Write(builder_, *head_->original, head_->inputs,
                 builder_.CreateAdd(head_->tally, builder_.getInt64(sites_[site_].origin + kTallyOfARestart)));
  }

  const Body& body_;
  const std::vector<SiteCopy> sites_;
  const RegionOptions& options_;
  llvm::IRBuilder<> builder_;
  llvm::Function& adapter_;
  llvm::Module& module_;
  RegionExits exits_;
  std::vector<Head> heads_;
  std::deque<std::uint32_t> unwritten_;
  std::size_t written_ = 0;

  // The rest is for the site that is being written. While that is only its entry, it has no head.
  std::uint32_t site_ = 0;
  const Head* head_ = nullptr;
  std::unique_ptr<SitePaths> paths_;
  llvm::DenseMap<const llvm::Value*, llvm::Value*> values_;
  llvm::SmallVector<Copy, 0> pending_;
  std::map<const llvm::BasicBlock*, Copy> joins_;
  llvm::BasicBlock* restart_ = nullptr;
  llvm::Value* tally_ = nullptr;
  llvm::Value* base_ = nullptr;  // Its address is `offset_` bytes after this.
  std::int64_t offset_ = 0;
};

}  // namespace

void WriteRegion(const Body& body, const RegionProfile& profile, const RegionOptions& options) {
  RegionWriter(body, profile, options).Write();
}

}  // namespace hotforge::cpu::detail::regions
