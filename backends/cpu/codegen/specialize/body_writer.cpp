#include "body_writer.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>

#include <functional>
#include <map>

#include "call_planning.hpp"
#include "exit_writer.hpp"
#include "library_reads.hpp"
#include "node_addresses.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

/// Says whether the function returns a call's result at once. The function's own caller then looks for an exit.
bool IsReturned(const llvm::Instruction& call) {
  const auto* end = llvm::dyn_cast_or_null<llvm::ReturnInst>(call.getNextNode());
  return end != nullptr && (end->getReturnValue() == nullptr || end->getReturnValue() == &call);
}

/// Writes the residual code of one version. Lives only within `WriteBody`.
class BodyWriter {
 public:
  BodyWriter(const Version& version, llvm::Function& function, Writer& writer)
      : version_(version),
        original_(*version.original),
        function_(function),
        writer_(writer),
        known_(original_.size()),
        values_(original_.size()),
        definitions_(original_.size()),
        builder_(function.getContext()),
        exits_(version, writer, builder_, function.arg_begin() + version.inputs.arguments.size(), known_of_,
               value_of_) {}

  void Write() {
    builder_.SetInsertPoint(llvm::BasicBlock::Create(function_.getContext(), "", &function_));
    for (unsigned object = 0; object < version_.inputs.objects; ++object)
      objects_[object] = ExtraParameter(writer_.shared_parameters() + object);
    for (const auto& [number, argument] : llvm::enumerate(version_.inputs.arguments)) {
      llvm::Argument* const parameter = function_.getArg(static_cast<unsigned>(number));
      known_[number] = argument;
      values_[number] = parameter;
      if (parameter->hasByValAttr() && argument.kind == Kind::kLocal) objects_[argument.index] = parameter;
    }
    for (const auto& [position, local] : llvm::enumerate(original_.own_objects())) {
      const std::uint32_t object = kFirstOwnObject + static_cast<std::uint32_t>(position);
      known_[original_.NumberOf(local)] = Known::OfLocal(object);
      objects_[object] = Place(builder_, local->clone());
    }
    CreateBlocks();
    builder_.CreateBr(targets_[version_.reached.front()].block);
    for (const BlockCopy* copy : version_.reached) WriteBlock(*copy);
    exits_.Finish();
  }

 private:
  /// The residual block for a copy, and the block's inputs. The inputs are phis if several edges come in.
  struct Target {
    llvm::BasicBlock* block = nullptr;
    std::size_t edges = 0;
    std::vector<llvm::Value*> inputs;
  };

  void CreateBlocks() {
    for (const BlockCopy* copy : version_.reached) {
      has_duplicates_ |= ++copy_counts_[copy->block] > 1;
      for (const BlockCopy* next : copy->successors) ++targets_[next].edges;
    }
    for (const BlockCopy* copy : version_.reached) {
      Target& target = targets_[copy];
      llvm::IRBuilder<> phis(target.block = llvm::BasicBlock::Create(function_.getContext(), "", &function_));
      for (const auto& [number, input] : llvm::zip(original_.InputsOf(*copy->block), copy->inputs)) {
        const bool merges = target.edges > 1 && IsPassed(number, input, *copy);
        target.inputs.push_back(merges ? phis.CreatePHI(original_.value(number)->getType(), 2) : nullptr);
      }
    }
  }

  /// Says whether an input travels along the edges. A value whose block has only one copy needs no phi.
  [[nodiscard]] bool IsPassed(std::uint32_t number, const Known& input, const BlockCopy& copy) const {
    const llvm::BasicBlock* const home = llvm::cast<llvm::Instruction>(original_.value(number))->getParent();
    return !input.is_rematerializable() && (home == copy.block || copy_counts_.lookup(home) > 1);
  }

  void Define(std::uint32_t number, const Known& known, llvm::Value* value) {
    definitions_[number] = {known_[number] = known, values_[number] = value};
  }

  void WriteBlock(const BlockCopy& copy) {
    const Target& target = targets_[&copy];
    builder_.SetInsertPoint(target.block);
    for (const auto& [number, input, value] : llvm::zip(original_.InputsOf(*copy.block), copy.inputs, target.inputs)) {
      if (llvm::cast<llvm::Instruction>(original_.value(number))->getParent() == copy.block) {
        Define(number, input, value);
      } else if (input.is_rematerializable() || IsPassed(number, input, copy)) {
        std::tie(known_[number], values_[number]) = std::pair(input, value);
      } else {
        std::tie(known_[number], values_[number]) = definitions_[number];
      }
    }
    for (const auto& [instruction, result] : llvm::zip(copy.instructions(), copy.results))
      WriteStep(instruction, result, copy);
  }

  void WriteStep(llvm::Instruction& instruction, const Known& result, const BlockCopy& copy) {
    const std::uint32_t number = original_.NumberOf(&instruction);
    const BlockCopy::Call* const call = copy.CallAt(instruction);
    const bool may_exit = call != nullptr && call->callee != nullptr && call->callee->may_exit;
    const bool is_guarded = llvm::is_contained(copy.guarded, &instruction);
    const bool is_needed = !result.is_rematerializable() || instruction.mayHaveSideEffects() ||
                           instruction.isTerminator() || may_exit || is_guarded;
    if (!is_needed || (has_duplicates_ && llvm::isa<llvm::NoAliasScopeDeclInst>(instruction)))
      return Define(number, result, nullptr);

    const bool repeats = may_exit && call->callee->restarts;
    // The unspecialized function has no guards, so what was planned of its results is not known to hold.
    if (may_exit && writer_.FunctionFor(*call->callee) == nullptr) {
      exits_.SetFlag();
      if (repeats) exits_.RepeatIfCalleeFailed(instruction);
    }
    llvm::Instruction& written = *WriteInstruction(instruction, call, copy);
    const bool is_left_to_caller = may_exit && !repeats && IsReturned(instruction);
    Define(number, is_left_to_caller ? Known() : result, &written);
    if (is_guarded) exits_.Guard(instruction, written, *ValueOf(&instruction));
    const auto look_at_flag = [&] {
      repeats ? exits_.RepeatIfCalleeFailed(instruction) : exits_.ExitIfCalleeDid(instruction, written);
    };
    if (!instruction.isTerminator()) {
      if (may_exit ? !is_left_to_caller : instruction.isEHPad() && version_.may_exit && !version_.restarts)
        look_at_flag();
      return;
    }
    for (const auto& [i, next] : llvm::enumerate(copy.successors)) {
      if (next == nullptr) continue;
      builder_.SetInsertPoint(&written);
      // The result of an `invoke` exists only on its normal edge, so that gets a block of its own.
      if (may_exit && i == 0) {
        builder_.SetInsertPoint(llvm::BasicBlock::Create(function_.getContext(), "", &function_));
        written.setSuccessor(0, builder_.GetInsertBlock());
        look_at_flag();
        builder_.SetInsertPoint(builder_.CreateBr(targets_[next].block));
      }
      PassInputs(copy, *next);
    }
  }

  llvm::Instruction* WriteInstruction(llvm::Instruction& instruction, const BlockCopy::Call* planned,
                                      const BlockCopy& copy) {
    if (instruction.isTerminator() && llvm::is_contained(copy.successors, nullptr)) {
      return builder_.CreateBr(
          targets_[*llvm::find_if(copy.successors, [](const BlockCopy* next) { return next != nullptr; })].block);
    }
    llvm::Instruction* written = instruction.clone();
    const Version* callee = planned != nullptr ? planned->callee : nullptr;
    if (callee != nullptr && (!callee->is_useful || writer_.FunctionFor(*callee) == nullptr)) callee = nullptr;
    const unsigned first =
        callee != nullptr && IsFork(*llvm::cast<llvm::CallBase>(instruction).getCalledOperand()) ? 1 : 0;
    for (const llvm::Use& use : instruction.operands()) {
      const unsigned position = use.getOperandNo();
      const bool is_dropped = callee != nullptr && position >= first && IsDropped(*callee, position - first);
      written->setOperand(position, is_dropped ? llvm::PoisonValue::get(use->getType()) : OperandFor(use));
    }
    for (unsigned i = 0; instruction.isTerminator() && i < copy.successors.size(); ++i) {
      written->setSuccessor(i, targets_[copy.successors[i]].block);
    }
    if (llvm::isa<llvm::BranchInst>(written) && copy.successors.size() == 2 && !copy.is_unlikely &&
        copy.successors[0]->is_unlikely != copy.successors[1]->is_unlikely) {
      llvm::MDBuilder weights(function_.getContext());
      written->setMetadata(llvm::LLVMContext::MD_prof, copy.successors[0]->is_unlikely
                                                           ? weights.createUnlikelyBranchWeights()
                                                           : weights.createLikelyBranchWeights());
    }
    if (callee != nullptr) {
      written = CallVersion(*llvm::cast<llvm::CallBase>(written), *planned, first);
    } else if (auto* call = llvm::dyn_cast<llvm::CallInst>(written); call != nullptr && call->isMustTailCall()) {
      // `musttail` needs matching prototypes, and an unspecialized callee lacks the extra parameters.
      if (writer_.shared_parameters() != 0) call->setTailCallKind(llvm::CallInst::TCK_Tail);
    }
    return Place(builder_, written);
  }

  /// Returns a call of the version to replace `call`, and deletes `call`, which must be in no block. `first` is 1 for a
  /// fork, which stays a call of the OpenMP runtime.
  llvm::Instruction* CallVersion(llvm::CallBase& call, const BlockCopy::Call& planned, unsigned first) {
    const Version& callee = *planned.callee;
    llvm::SmallVector<llvm::Value*> extras;
    for (unsigned i = 0; i < writer_.shared_parameters(); ++i) extras.push_back(ExtraParameter(i));
    for (const Known& base : planned.bases)
      extras.push_back(base.is_exact() ? objects_[base.index] : llvm::PoisonValue::get(builder_.getPtrTy()));
    llvm::SmallVector<llvm::Value*> arguments(call.args());
    arguments.insert(arguments.begin() + first + callee.inputs.arguments.size(), extras.begin(), extras.end());
    llvm::FunctionCallee function = writer_.FunctionFor(callee);
    if (first != 0) {
      arguments[kCountInFork] = builder_.getInt32(static_cast<std::uint32_t>(arguments.size() - kRegionInFork - 1));
      arguments[kRegionInFork] = function.getCallee();
      function = call.getCalledFunction();
    }
    llvm::CallBase* written = nullptr;
    if (const auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&call)) {
      written = llvm::InvokeInst::Create(function, invoke->getNormalDest(), invoke->getUnwindDest(), arguments);
    } else {
      written = llvm::CallInst::Create(function, arguments);
      // `tail` would say that the callee uses none of this frame's variables.
      if (call.isMustTailCall() && !callee.restarts)
        llvm::cast<llvm::CallInst>(written)->setTailCallKind(llvm::CallInst::TCK_MustTail);
    }
    written->setCallingConv(call.getCallingConv());
    written->setAttributes(writer_.AttributesFor(callee, call.getAttributes(), call.arg_size(), first));
    written->setDebugLoc(call.getDebugLoc());
    call.deleteValue();
    return written;
  }

  void PassInputs(const BlockCopy& from, const BlockCopy& to) {
    Target& target = targets_[&to];
    for (const auto& [number, input, value] : llvm::zip(original_.InputsOf(*to.block), to.inputs, target.inputs)) {
      if (!IsPassed(number, input, to)) continue;
      const auto* phi = llvm::dyn_cast<llvm::PHINode>(original_.value(number));
      llvm::Value* passed =
          ValueOf(phi != nullptr && phi->getParent() == to.block ? phi->getIncomingValueForBlock(from.block)
                                                                 : original_.value(number));
      if (target.edges == 1) {
        value = passed;
        continue;
      }
      // Several edges from one block must pass the very same value.
      auto& merged = *llvm::cast<llvm::PHINode>(value);
      const unsigned count = merged.getNumIncomingValues();
      if (count > 0 && merged.getIncomingBlock(count - 1) == builder_.GetInsertBlock())
        passed = merged.getIncomingValue(count - 1);
      merged.addIncoming(passed, builder_.GetInsertBlock());
    }
  }

  llvm::Value* OperandFor(const llvm::Use& use) {
    const std::optional<std::string> bytes = BytesReadThrough(use, known_of_, writer_.evaluator());
    if (!bytes) return ValueOf(use);
    llvm::GlobalVariable* const copy = builder_.CreateGlobalString(*bytes, "", 0, nullptr, /*AddNull=*/false);
    copy->setAlignment(llvm::cast<llvm::CallBase>(use.getUser())->getParamAlign(use.getOperandNo()).valueOrOne());
    return copy;
  }

  llvm::Value* ValueOf(llvm::Value* value) {
    if (!llvm::isa<llvm::Instruction, llvm::Argument>(value)) return value;
    const Known& known = known_[original_.NumberOf(value)];
    if (!known.is_rematerializable()) return values_[original_.NumberOf(value)];
    if (known.kind == Kind::kConstant) return known.constant;
    llvm::Value* address =
        known.kind == Kind::kLocal
            ? objects_[known.index]
            : CreateNodeAddress(builder_, known.index,
                                ExtraParameter(writer_.evaluator().memory().node(known.index).graph));
    if (known.offset != 0)
      address = builder_.CreatePtrAdd(address, llvm::ConstantInt::getSigned(builder_.getInt64Ty(), known.offset));
    return builder_.CreateBitOrPointerCast(address, value->getType());
  }

  [[nodiscard]] llvm::Value* ExtraParameter(unsigned position) const {
    return function_.getArg(static_cast<unsigned>(version_.inputs.arguments.size()) + position);
  }

  llvm::Instruction* Place(llvm::IRBuilder<>& builder, llvm::Instruction* instruction) {
    instruction->insertInto(builder.GetInsertBlock(), builder.GetInsertPoint());
    // This metadata describes one loop, or one execution of a scope, and does not hold across copies of a block.
    for (const unsigned kind : {llvm::LLVMContext::MD_alias_scope, llvm::LLVMContext::MD_noalias,
                                llvm::LLVMContext::MD_access_group, llvm::LLVMContext::MD_loop}) {
      if (has_duplicates_) instruction->setMetadata(kind, nullptr);
    }
    if (function_.getSubprogram() == nullptr) return instruction;
    const auto moved = [this](const llvm::DebugLoc& place) {
      return llvm::DebugLoc::replaceInlinedAtSubprogram(place, *function_.getSubprogram(), function_.getContext(),
                                                        places_);
    };
    if (instruction->getDebugLoc()) instruction->setDebugLoc(moved(instruction->getDebugLoc()));
    llvm::updateLoopMetadataDebugLocations(*instruction, [&moved](llvm::Metadata* part) -> llvm::Metadata* {
      return llvm::isa<llvm::DILocation>(part) ? moved(llvm::cast<llvm::DILocation>(part)).get() : part;
    });
    return instruction;
  }

  const Version& version_;
  const Original& original_;
  llvm::Function& function_;
  Writer& writer_;
  // The abstract and the residual values, by value number, for the copy being written.
  std::vector<Known> known_;
  std::vector<llvm::Value*> values_;
  std::vector<std::pair<Known, llvm::Value*>> definitions_;  // Each value has those of its latest definition.
  const std::function<Known(llvm::Value*)> known_of_ = [this](llvm::Value* value) {
    return original_.Look(value, known_);
  };
  const std::function<llvm::Value*(llvm::Value*)> value_of_ = [this](llvm::Value* value) { return ValueOf(value); };
  std::map<const BlockCopy*, Target> targets_;
  llvm::DenseMap<const llvm::BasicBlock*, std::size_t> copy_counts_;
  std::map<std::uint32_t, llvm::Value*> objects_;
  llvm::DenseMap<const llvm::MDNode*, llvm::MDNode*> places_;
  llvm::IRBuilder<> builder_;
  ExitWriter exits_;
  bool has_duplicates_ = false;
};

}  // namespace

void WriteBody(const Version& version, llvm::Function& function, Writer& writer) {
  BodyWriter(version, function, writer).Write();
}

}  // namespace hotforge::cpu::detail::specializer
