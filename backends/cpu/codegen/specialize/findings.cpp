#include "findings.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/IntrinsicInst.h>

#include "exchange/names.hpp"
#include "exchange/symbol_name.hpp"
#include "library_reads.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

constexpr std::size_t kMostRemarksOfAWeight = 4;

std::string NameOf(const llvm::Value& function) { return ReadableName(function.getName().split('.').first); }

}  // namespace

/// A line inside the standard library would not help, so the nearest caller outside it is named.
std::string PlaceOf(const llvm::Instruction& instruction) {
  for (const llvm::DILocation* place = instruction.getDebugLoc(); place != nullptr; place = place->getInlinedAt()) {
    if (place->getLine() == 0 || place->getFilename().contains("include/c++/")) continue;
    return hotforge::detail::Escaped(place->getFilename()) + ':' + std::to_string(place->getLine());
  }
  return "in " + NameOf(*instruction.getFunction());
}

std::string MemberReadBy(const llvm::Instruction& load, const Known& address, const ConstantMemory& memory) {
  const llvm::MDNode* named = load.getMetadata(kMemberMetadata);
  return named != nullptr ? hotforge::detail::Escaped(llvm::cast<llvm::MDString>(named->getOperand(0))->getString())
                          : memory.MemberName(address.index, address.offset);
}

void Findings::Review(const Version& root, const Evaluator& evaluator,
                      llvm::function_ref<bool(const Version&)> was_written) {
  for (const Version* version : VersionsFrom(root)) {
    const Original& original = *version->original;
    ForEachInstruction(*version, [&](const BlockCopy& copy, llvm::Instruction& instruction, KnownOf known_of) {
      if (llvm::isa<llvm::LoadInst>(instruction)) {
        if (llvm::is_contained(copy.guarded, &instruction) && known_of(instruction.getOperand(0)).kind == Kind::kNode) {
          const Known address = known_of(instruction.getOperand(0));
          if (!memory_.IsStable(address.index) && evaluator.IsListed(address, 1)) {
            Remark(kAddsGuards, instruction,
                   "checks " + MemberReadBy(instruction, address, memory_) +
                       " at run time, since a store or a call may write it");
          }
        }
        return InspectLoad(instruction, known_of, original, evaluator);
      }
      InspectOperands(instruction, known_of, original, evaluator);
      const BlockCopy::Call* const call = copy.CallAt(instruction);
      if (call == nullptr || original.IsFinal(*copy.block)) return;
      if (call->callee == nullptr || (call->callee->is_useful && was_written(*version) && !was_written(*call->callee)))
        InspectCall(*call, known_of, evaluator);
    });
    if (version->met_budget) {
      Remark(kLosesPosition, *original.function().getEntryBlock().getTerminator(),
             "a loop stays a loop, since unrolling it would pass the budget");
    }
  }
}

std::vector<std::string> Findings::Remarks() const {
  std::vector<std::string> all;
  for (const std::vector<std::string>& remarks : remarks_) llvm::append_range(all, remarks);
  return all;
}

void Findings::InspectCall(const BlockCopy::Call& call, KnownOf known_of, const Evaluator& evaluator) {
  const auto& instruction = llvm::cast<llvm::CallBase>(*call.instruction);
  // A call with an exact result may need no residual code at all, and one such as `memcmp` may fold in a later run.
  if ((!call.has_body && instruction.onlyReadsMemory()) ||
      known_of(const_cast<llvm::CallBase*>(&instruction)).is_exact() ||
      llvm::any_of(instruction.args(),
                   [&](const llvm::Use& use) { return BytesReadThrough(use, known_of, evaluator).has_value(); })) {
    return;
  }
  Remark(kLeavesCode, instruction,
         "passes a constant to " + NameOf(*call.function) + ", which is not specialized, since " +
             (call.has_body ? "the budget is spent" : "it has no bitcode that can be copied"));
}

void Findings::InspectOperands(const llvm::Instruction& instruction, KnownOf known_of, const Original& original,
                               const Evaluator& evaluator) {
  for (const llvm::Use& use : instruction.operands()) {
    const Known address = known_of(use);
    if (address.kind != Kind::kNode) continue;
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    const Known result = known_of(const_cast<llvm::Instruction*>(&instruction));
    if (call != nullptr && call->isArgOperand(&use) &&
        (result.is_exact() || call->isByValArgument(use.getOperandNo()) || llvm::isa<llvm::MemTransferInst>(call) ||
         BytesReadThrough(use, known_of, evaluator))) {
      relied_on_.set(address.index);
    }
    if (llvm::isa<llvm::StoreInst>(instruction) && use.getOperandNo() == 0 &&
        AsCellAddress(known_of(instruction.getOperand(1)), memory_).kind != Kind::kLocal &&
        !memory_.node(address.index).facts.empty()) {
      Remark(
          kLosesPosition, instruction,
          "stores a pointer into a constant outside the local variables, so it is not known when it is loaded again");
    } else if (llvm::isa<llvm::GetElementPtrInst>(instruction) && !result.is_exact() &&
               evaluator.MayBeListed(result, 1) && llvm::any_of(instruction.users(), [&](const llvm::User* user) {
                 return llvm::isa<llvm::PHINode, llvm::CallBase>(user) ||
                        original.IsControlRelevant(*llvm::cast<llvm::Instruction>(user));
               })) {
      Remark(kLosesPosition, instruction,
             "indexes a constant by a number that is known only at run time, so what is read there does not fold");
    }
  }
}

void Findings::InspectLoad(const llvm::Instruction& load, KnownOf known_of, const Original& original,
                           const Evaluator& evaluator) {
  const Known address = known_of(load.getOperand(0));
  const bool is_exact = known_of(const_cast<llvm::Instruction*>(&load)).is_exact();
  if (address.may_be_in_constant() && address.index != Known::kAnyNode &&
      (is_exact || (!address.is_exact() && evaluator.MayBeListed(address, 1)))) {
    relied_on_.set(address.index);
  }
  if (is_exact || !original.IsControlRelevant(load)) return;
  if (address.kind == Kind::kVtable && load.getType()->isPointerTy()) {
    Remark(kLeavesCode, load, "reads a vtable at run time, since the function there has no bitcode, or is in a plugin");
  } else if (address.kind == Kind::kNode && !memory_.node(address.index).facts.empty() &&
             !memory_.IsStable(address.index)) {
    const llvm::ArrayRef<Fact> listed = memory_.Overlapping(address.index, address.offset, 1);
    const char* why = listed.empty() ? "it is not listed"
                      : listed[0].kind() == FactKind::kFunction
                          ? "the function there has no bitcode, or is in a plugin"
                          : "the read is atomic or volatile, or takes in more than that member";
    Remark(kLosesValue, load, "reads " + MemberReadBy(load, address, memory_) + " at run time, since " + why);
  }
}

void Findings::Remark(Weight weight, const llvm::Instruction& instruction, const std::string& text) {
  std::vector<std::string>& remarks = remarks_.at(weight);
  if (remarks.size() == kMostRemarksOfAWeight) return;
  std::string line = PlaceOf(instruction) + ": " + text;
  if (!llvm::is_contained(remarks, line)) remarks.push_back(std::move(line));
}

}  // namespace hotforge::cpu::detail::specializer
