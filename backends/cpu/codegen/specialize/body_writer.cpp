#include "body_writer.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>

#include <functional>
#include <map>

#include "memory_uses.hpp"
#include "node_addresses.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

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
        prologue_(function.getContext()),
        builder_(function.getContext()) {}

  void Write() {
    prologue_.SetInsertPoint(llvm::BasicBlock::Create(function_.getContext(), "", &function_));
    for (const auto& [number, argument] : llvm::enumerate(version_.arguments)) {
      known_[number] = argument;
      values_[number] = function_.getArg(static_cast<unsigned>(number));
    }
    for (const llvm::Instruction& instruction : original_.function().getEntryBlock()) {
      const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
      if (local != nullptr && local->isStaticAlloca())
        values_[original_.NumberOf(local)] = Place(prologue_, local->clone());
    }
    CreateBlocks();
    prologue_.SetInsertPoint(prologue_.CreateBr(targets_[version_.reached.front()].block));
    for (const BlockCopy* copy : version_.reached) WriteBlock(*copy);
  }

 private:
  /// The residual block for a copy, and the block's inputs. The inputs are phis if several edges come in.
  struct Target {
    llvm::BasicBlock* block = nullptr;
    std::size_t edges = 0;
    std::vector<llvm::Value*> inputs;
  };

  void CreateBlocks() {
    llvm::DenseSet<const llvm::BasicBlock*> blocks;
    for (const BlockCopy* copy : version_.reached) {
      has_duplicates_ |= !blocks.insert(copy->block).second;
      for (const BlockCopy* next : copy->successors) ++targets_[next].edges;
    }
    for (const BlockCopy* copy : version_.reached) {
      Target& target = targets_[copy];
      builder_.SetInsertPoint(target.block = llvm::BasicBlock::Create(function_.getContext(), "", &function_));
      for (const auto& [number, input] : llvm::zip(original_.InputsOf(*copy->block), copy->inputs)) {
        const bool merges = target.edges > 1 && !input.is_rematerializable();
        target.inputs.push_back(merges ? builder_.CreatePHI(original_.value(number)->getType(), 2) : nullptr);
      }
    }
  }

  void WriteBlock(const BlockCopy& copy) {
    const Target& target = targets_[&copy];
    builder_.SetInsertPoint(target.block);
    for (const auto& [number, input, value] : llvm::zip(original_.InputsOf(*copy.block), copy.inputs, target.inputs)) {
      known_[number] = input;
      values_[number] = value;
    }
    for (const auto& [instruction, result] : llvm::zip(copy.instructions(), copy.results)) {
      const std::uint32_t number = original_.NumberOf(&instruction);
      known_[number] = result;
      const bool is_needed =
          !result.is_rematerializable() || instruction.mayHaveSideEffects() || instruction.isTerminator();
      if (is_needed && !(has_duplicates_ && llvm::isa<llvm::NoAliasScopeDeclInst>(instruction))) {
        values_[number] = WriteInstruction(instruction, copy);
      }
    }
    for (const BlockCopy* next : copy.successors) {
      if (next != nullptr) PassInputs(copy, *next);
    }
  }

  llvm::Instruction* WriteInstruction(llvm::Instruction& instruction, const BlockCopy& copy) {
    if (instruction.isTerminator() && llvm::is_contained(copy.successors, nullptr)) {
      return builder_.CreateBr(
          targets_[*llvm::find_if(copy.successors, [](const BlockCopy* next) { return next != nullptr; })].block);
    }
    llvm::Instruction* written = instruction.clone();
    auto* const call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    const Version* const callee = call != nullptr ? VersionToCall(*call, copy) : nullptr;
    for (const llvm::Use& use : instruction.operands()) {
      const unsigned position = use.getOperandNo();
      const bool is_dropped =
          callee != nullptr && position < callee->arguments.size() && callee->arguments[position].is_rematerializable();
      written->setOperand(position, is_dropped ? llvm::PoisonValue::get(use->getType()) : OperandFor(use));
    }
    for (unsigned i = 0; instruction.isTerminator() && i < copy.successors.size(); ++i) {
      written->setSuccessor(i, targets_[copy.successors[i]].block);
    }
    if (callee != nullptr) {
      written = CallVersion(*llvm::cast<llvm::CallBase>(written), *callee);
    } else if (call != nullptr && call->isMustTailCall()) {
      // `musttail` needs matching prototypes, and an unspecialized callee lacks the parameters for the roots.
      llvm::cast<llvm::CallInst>(written)->setTailCallKind(llvm::CallInst::TCK_Tail);
    }
    return Place(builder_, written);
  }

  const Version* VersionToCall(const llvm::CallBase& call, const BlockCopy& copy) {
    const auto* planned =
        llvm::find_if(copy.calls, [&call](const BlockCopy::Call& listed) { return listed.instruction == &call; });
    const Version* callee = planned != copy.calls.end() ? planned->callee : nullptr;
    return callee != nullptr && callee->is_useful && writer_.FunctionFor(*callee) != nullptr ? callee : nullptr;
  }

  /// Returns a call of the version to replace `call`, and deletes `call`, which must be in no block.
  llvm::Instruction* CallVersion(llvm::CallBase& call, const Version& callee) {
    const std::size_t roots = writer_.memory().graphs().size();
    llvm::SmallVector<llvm::Value*> arguments(call.args());
    for (unsigned graph = 0; graph < roots; ++graph)
      arguments.insert(arguments.begin() + callee.arguments.size() + graph, RootOf(graph));
    llvm::Function* const function = writer_.FunctionFor(callee);
    llvm::CallBase* written = nullptr;
    if (const auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&call)) {
      written = llvm::InvokeInst::Create(function, invoke->getNormalDest(), invoke->getUnwindDest(), arguments);
    } else {
      written = llvm::CallInst::Create(function, arguments);
      llvm::cast<llvm::CallInst>(written)->setTailCallKind(llvm::cast<llvm::CallInst>(call).getTailCallKind());
    }
    written->setCallingConv(call.getCallingConv());
    written->setAttributes(AttributesFor(callee, call.getAttributes(), call.arg_size(), roots));
    written->setDebugLoc(call.getDebugLoc());
    call.deleteValue();
    return written;
  }

  void PassInputs(const BlockCopy& from, const BlockCopy& to) {
    Target& target = targets_[&to];
    for (const auto& [number, input, value] : llvm::zip(original_.InputsOf(*to.block), to.inputs, target.inputs)) {
      if (input.is_rematerializable()) continue;
      const auto* phi = llvm::dyn_cast<llvm::PHINode>(original_.value(number));
      llvm::Value* const passed =
          ValueOf(phi != nullptr && phi->getParent() == to.block ? phi->getIncomingValueForBlock(from.block)
                                                                 : original_.value(number));
      target.edges > 1 ? llvm::cast<llvm::PHINode>(value)->addIncoming(passed, builder_.GetInsertBlock())
                       : void(value = passed);
    }
  }

  llvm::Value* OperandFor(const llvm::Use& use) {
    const std::optional<std::string> bytes = BytesReadThrough(use, known_of_, writer_.memory());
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
    llvm::Value*& address = addresses_[{known, value->getType()}];
    if (address != nullptr) return address;
    address = known.kind == Kind::kLocal
                  ? values_[known.index]
                  : CreateNodeAddress(prologue_, known.index, RootOf(writer_.memory().node(known.index).graph));
    if (known.offset != 0)
      address = prologue_.CreatePtrAdd(address, llvm::ConstantInt::getSigned(prologue_.getInt64Ty(), known.offset));
    return address = prologue_.CreateBitOrPointerCast(address, value->getType());
  }

  [[nodiscard]] llvm::Value* RootOf(unsigned graph) const {
    return function_.getArg(static_cast<unsigned>(version_.arguments.size()) + graph);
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
  const std::function<Known(llvm::Value*)> known_of_ = [this](llvm::Value* value) {
    return original_.Look(value, known_);
  };
  std::map<const BlockCopy*, Target> targets_;
  std::map<std::pair<Known, const llvm::Type*>, llvm::Value*> addresses_;
  llvm::DenseMap<const llvm::MDNode*, llvm::MDNode*> places_;
  llvm::IRBuilder<> prologue_;
  llvm::IRBuilder<> builder_;
  bool has_duplicates_ = false;
};

}  // namespace

void WriteBody(const Version& version, llvm::Function& function, Writer& writer) {
  BodyWriter(version, function, writer).Write();
}

}  // namespace hotforge::cpu::detail::specializer
