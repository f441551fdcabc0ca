#include "findings.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>

#include "exchange/symbol_name.hpp"
#include "memory_uses.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

constexpr std::size_t kMostRemarks = 100;

std::string NameOf(const llvm::Value& function) { return ReadableName(function.getName().split('.').first); }

/// A line inside the standard library would not help, so the nearest caller outside it is named.
std::string PlaceOf(const llvm::Instruction& instruction) {
  for (const llvm::DILocation* place = instruction.getDebugLoc(); place != nullptr; place = place->getInlinedAt()) {
    if (place->getLine() == 0 || place->getFilename().contains("include/c++/")) continue;
    return hotforge::detail::Escaped(place->getFilename()) + ':' + std::to_string(place->getLine());
  }
  return "in " + NameOf(*instruction.getFunction());
}

}  // namespace

void Findings::Review(const Version& root, llvm::function_ref<bool(const Version&)> was_written) {
  llvm::SetVector<const Version*> versions;
  versions.insert(&root);
  for (std::size_t i = 0; i < versions.size(); ++i) {
    const Version& version = *versions[i];
    ForEachInstruction(version, [&](const BlockCopy& copy, llvm::Instruction& instruction, KnownOf known_of) {
      if (llvm::isa<llvm::LoadInst>(instruction)) {
        return InspectLoad(instruction, known_of(instruction.getOperand(0)), known_of(&instruction),
                           version.original->IsControlRelevant(instruction));
      }
      InspectOperands(instruction, known_of);
      for (const BlockCopy::Call& call : copy.calls) {
        if (call.instruction != &instruction) continue;
        // A call with an exact result may need no residual code at all.
        const bool is_followed = call.callee != nullptr && (!call.callee->is_useful || was_written(*call.callee) ||
                                                            known_of(&instruction).is_exact());
        is_followed ? void(versions.insert(call.callee)) : InspectCall(call, known_of);
      }
    });
    if (version.met_budget) {
      Remark(*version.original->function().getEntryBlock().getTerminator(),
             "a loop stays a loop, since unrolling it would pass the budget");
    }
  }
}

void Findings::InspectCall(const BlockCopy::Call& call, KnownOf known_of) {
  const auto& instruction = llvm::cast<llvm::CallBase>(*call.instruction);
  if (known_of(const_cast<llvm::CallBase*>(&instruction)).is_exact() ||
      llvm::any_of(instruction.args(),
                   [&](const llvm::Use& use) { return BytesReadThrough(use, known_of, memory_).has_value(); })) {
    return;
  }
  Remark(instruction, "passes a constant to " + NameOf(*known_of(instruction.getCalledOperand()).constant) +
                          ", which is not specialized, since " +
                          (call.has_body ? "the budget is spent" : "it has no bitcode that can be copied"));
}

void Findings::InspectOperands(const llvm::Instruction& instruction, KnownOf known_of) {
  for (const llvm::Use& use : instruction.operands()) {
    const Known address = known_of(use);
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (address.is_constant_data() && call != nullptr && call->isArgOperand(&use) &&
        call->isByValArgument(use.getOperandNo())) {
      Remark(instruction, "passes part of a constant by value, and the callee's copy is not followed");
    } else if (address.is_constant_data() && llvm::isa<llvm::StoreInst>(instruction) && use.getOperandNo() == 0) {
      Remark(instruction, "stores a pointer to part of a constant, and what is loaded again may not be followed");
    }
    if (address.kind != Known::Kind::kNode) continue;
    if (BytesReadThrough(use, known_of, memory_)) folded_graphs_.insert(memory_.node(address.index).graph);
    const std::optional<Fact> written = FactWrittenThrough(use, known_of, memory_);
    if (!written) continue;
    error_.Update(absl::FailedPreconditionError(
        PlaceOf(instruction) + ": the code writes " +
        memory_.MemberName(address.index, std::max(written->offset(), address.offset)) +
        ", which is listed as constant; leave it out of HotforgeConstants, or do not write it"));
  }
}

void Findings::InspectLoad(const llvm::Instruction& load, const Known& address, const Known& result,
                           bool is_control_relevant) {
  if (address.kind == Known::Kind::kNode && result.is_exact()) folded_graphs_.insert(memory_.node(address.index).graph);
  if (result.is_exact()) return;
  if (address.kind == Known::Kind::kInConstant && is_control_relevant) {
    Remark(load, "reads part of a constant at run time, since which part depends on the call's data");
  } else if (address.kind == Known::Kind::kVtable && load.getType()->isPointerTy()) {
    Remark(load, "reads a vtable at run time, since the function there has no bitcode, or is in a plugin");
  } else if (address.kind == Known::Kind::kNode) {
    const llvm::ArrayRef<Fact> listed = memory_.Overlapping(address.index, address.offset, 1);
    const char* why = listed.empty() ? "it is not listed"
                      : listed[0].kind() == FactKind::kFunction
                          ? "the function there has no bitcode, or is in a plugin"
                          : "the read is atomic or volatile, or takes in more than that member";
    Remark(load, "reads " + memory_.MemberName(address.index, address.offset) + " at run time, since " + why);
  }
}

void Findings::Remark(const llvm::Instruction& instruction, const std::string& text) {
  if (remarks_.size() == kMostRemarks) return;
  std::string line = PlaceOf(instruction) + ": " + text;
  if (!llvm::is_contained(remarks_, line)) remarks_.push_back(std::move(line));
}

}  // namespace hotforge::cpu::detail::specializer
