#include "marked_function.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "base/frame_use.hpp"
#include "base/liveness.hpp"
#include "loop_jumps.hpp"

namespace hotforge::plugin {
namespace {

using cpu::detail::BlocksWhereLive;
using cpu::detail::RemakeAtUses;

/// LLVM has hoisted the addresses of members out of the loop. Each would take a place in every exit.
void SinkMemberAddresses(llvm::Function& function, llvm::function_ref<bool(const llvm::Value&)> is_live_at_a_stop) {
  std::vector<llvm::GetElementPtrInst*> pending;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction)) pending.push_back(address);
  }
  while (!pending.empty()) {
    llvm::GetElementPtrInst* const address = pending.back();
    pending.pop_back();
    if (!address->hasAllConstantIndices() || !is_live_at_a_stop(*address)) continue;
    RemakeAtUses(
        *address, [&](const llvm::Instruction& place) { return place.getParent() != address->getParent(); },
        [&](llvm::IRBuilder<>& builder) { return builder.Insert(address->clone()); });
    if (auto* base = llvm::dyn_cast<llvm::GetElementPtrInst>(address->getPointerOperand())) pending.push_back(base);
  }
}

/// Has each use of a value in another block load it from a new variable, which its definition stores to.
void KeepIn(llvm::AllocaInst& variable, llvm::Value& value) {
  auto* const defined = llvm::dyn_cast<llvm::Instruction>(&value);
  const auto is_elsewhere = [&](const llvm::Instruction& place) {
    return place.getFunction() == variable.getFunction() &&
           (defined == nullptr || place.getParent() != defined->getParent());
  };
  RemakeAtUses(value, is_elsewhere,
               [&](llvm::IRBuilder<>& builder) { return builder.CreateLoad(value.getType(), &variable); });
  if (defined == nullptr || defined->getFunction() != variable.getFunction()) return;
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): each `invoke` has a successor of its own.
  llvm::IRBuilder<>(&**defined->getInsertionPointAfterDef()).CreateStore(defined, &variable);
}

}  // namespace

MarkedFunction::MarkedFunction(llvm::Function& host, llvm::ArrayRef<llvm::CallInst*> markers)
    : host_(host), body_(host) {
  host.removeFnAttr(llvm::Attribute::AlwaysInline);
  host.addFnAttr(llvm::Attribute::NoInline);  // A caller's handlers would not know the numbers of the caught types.
  NumberCaughtTypes(host);
  for (llvm::BasicBlock& block : host) {
    auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(block.getTerminator());
    if (invoke != nullptr) llvm::SplitCriticalEdge(invoke, 0);
  }
  for (llvm::CallInst* marker : markers) stops_.push_back({marker->getParent()->splitBasicBlock(marker)});
  for (const auto& [stop, marker] : llvm::zip(stops_, markers)) stop.pc = marker->getArgOperand(0);
  FindInside();
  FindJumps();
  for (const auto& [stop, marker] : llvm::zip(stops_, markers)) {
    stop.pc = llvm::GetPointerBaseWithConstantOffset(stop.pc, stop.offset, host.getDataLayout());
    marker->setArgOperand(0, stop.pc);
  }
  SinkMemberAddresses(host, [this](const llvm::Value& value) {
    const auto blocks = BlocksWhereLive(value);
    return llvm::any_of(stops_, [&](const Stop& stop) { return blocks.contains(stop.block); });
  });
  FindLiveValues();
  for (llvm::CallInst* marker : markers) marker->eraseFromParent();
  WriteBody();
}

void MarkedFunction::FindInside() {
  const auto walk = [](llvm::SetVector<llvm::BasicBlock*> blocks, const auto& neighbours_of) {
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      for (llvm::BasicBlock* next : neighbours_of(blocks[i])) {
        if (llvm::all_of(*next, cpu::detail::CanRunElsewhere)) blocks.insert(next);
      }
    }
    return blocks;
  };
  llvm::SetVector<llvm::BasicBlock*> markers;
  for (const Stop& marker : stops_) {
    // What follows a marker may have to stay in the host.
    marker.block->splitBasicBlock(std::next(marker.block->begin()));
    markers.insert(marker.block);
  }
  const auto leading_back = walk(markers, [](llvm::BasicBlock* block) { return llvm::predecessors(block); });
  inside_ = walk(markers, [&](llvm::BasicBlock* block) {
    return llvm::make_filter_range(llvm::successors(block), [&](llvm::BasicBlock* next) {
      return next->isEHPad() || leading_back.contains(next);
    });
  });
  llvm::SetVector<llvm::BasicBlock*> outside;
  for (llvm::BasicBlock* block : inside_) {
    for (llvm::BasicBlock* next : llvm::successors(block)) {
      if (!inside_.contains(next)) outside.insert(next);
    }
  }
  // The body also gets the phis of a way out, so that all of its edges share one stop.
  for (llvm::BasicBlock* block : outside) {
    stops_.push_back({block->splitBasicBlock(block->getFirstNonPHIIt())});
    inside_.insert(block);
  }
}

bool MarkedFunction::IsInside(const llvm::Value* value) const {
  auto* instruction = llvm::dyn_cast<llvm::Instruction>(const_cast<llvm::Value*>(value));
  return instruction != nullptr && inside_.contains(instruction->getParent());
}

/// A value from outside the loop stays as it is, so the host need not get it back, nor pass it if the body has no use
/// for it.
void MarkedFunction::FindLiveValues() {
  std::vector<llvm::Value*> values;
  llvm::append_range(values, llvm::make_pointer_range(host_.args()));
  llvm::append_range(values, llvm::make_pointer_range(llvm::instructions(host_)));
  for (llvm::Value* value : values) {
    const bool is_needed =
        IsInside(value) || llvm::any_of(value->users(), [this](const llvm::User* user) { return IsInside(user); });
    auto* local = llvm::dyn_cast<llvm::AllocaInst>(value);
    if (local != nullptr && local->isStaticAlloca()) {
      if (is_needed) locals_.insert(local);
      continue;
    }
    const auto blocks = BlocksWhereLive(*value);
    bool is_live = false;
    for (Stop& stop : stops_) {
      if (!blocks.contains(stop.block)) continue;
      is_live = true;
      if (IsInside(value) || (is_needed && inside_.contains(stop.block))) stop.live.push_back(value);
    }
    if (is_needed && (is_live || !IsInside(value))) passed_.insert(value);
    if (is_live && llvm::isa<llvm::Instruction>(value)) live_anywhere_.push_back(llvm::cast<llvm::Instruction>(value));
  }
}

void MarkedFunction::FindJumps() {
  constexpr std::size_t kMostToCopy = 32;
  std::vector<llvm::Value*> pcs;
  for (const Stop& stop : stops_) {
    if (stop.pc != nullptr) pcs.push_back(stop.pc);
  }
  const Jumps jumps(pcs);
  for (Stop& marker : llvm::MutableArrayRef(stops_).take_front(pcs.size())) {
    llvm::Value* const position = Jumps::PositionOf(marker.pc);
    if (jumps.IsMadeByAStep(position)) continue;
    llvm::BasicBlock* const before = marker.block->getSinglePredecessor();
    auto* const phi = llvm::dyn_cast<llvm::PHINode>(position);
    marker.is_always_a_jump = phi == nullptr || phi->getParent() != before || before->size() > kMostToCopy ||
                              before->hasAddressTaken() || !llvm::all_of(*before, cpu::detail::CanRunElsewhere) ||
                              llvm::any_of(llvm::predecessors(before), [](const llvm::BasicBlock* from) {
                                return llvm::isa<llvm::CallBrInst>(from->getTerminator());
                              });
    if (marker.is_always_a_jump) continue;
    for (llvm::BasicBlock* from : llvm::SetVector<llvm::BasicBlock*>(phi->block_begin(), phi->block_end())) {
      if (!jumps.IsStep(phi->getIncomingValueForBlock(from))) marker.jumps.push_back(from);
    }
  }
}

void MarkedFunction::WriteBody() {
  llvm::ValueToValueMapTy copies;
  std::vector<llvm::Value*> pcs;
  std::vector<llvm::BasicBlock*> leaves;
  for (const Stop& stop : stops_) {
    leaves.push_back(body_.NewBlock());
    if (stop.pc != nullptr) pcs.push_back(stop.pc);
    if (stop.pc == nullptr) copies[stop.block] = leaves.back();
  }
  body_.Copy(inside_.getArrayRef(), pcs, copies);
  const auto copy_of = [&](llvm::Value* value) { return IsInside(value) ? &*copies[value] : value; };
  llvm::MapVector<llvm::Value*, llvm::AllocaInst*> variables;
  for (llvm::Value* value : passed_) variables[value] = body_.NewVariable(value->getType());

  for (const auto& [position, stop, leave] : llvm::enumerate(stops_, leaves)) {
    const auto number = static_cast<unsigned>(position);
    llvm::IRBuilder<> builder(leave);
    FrameCursor out(builder, body_.frame(), FirstValueInFrame());
    for (llvm::Value* value : stop.live) IsInside(value) ? out.Store(copy_of(value)) : out.Skip(value->getType());
    builder.CreateRet(builder.getInt32(number));
    frame_bytes_ = std::max(frame_bytes_, out.offset());
    if (stop.pc == nullptr) continue;

    auto& marker = *llvm::cast<llvm::BasicBlock>(copies[stop.block]);
    llvm::Instruction* const go_on = marker.getTerminator();
    builder.SetInsertPoint(go_on);
    builder.CreateCondBr(body_.CreateMarker(builder, copy_of(stop.pc), stop.offset, number), leave,
                         go_on->getSuccessor(0));
    go_on->eraseFromParent();
    builder.SetInsertPoint(body_.AddStart(number));
    FrameCursor in(builder, body_.frame(), FirstValueInFrame());
    for (llvm::Value* value : stop.live) builder.CreateStore(in.Load(value->getType()), variables[value]);
    builder.CreateBr(&marker);
  }
  for (const auto& [value, variable] : variables) KeepIn(*variable, *copy_of(value));
  LoadLocalsFromFrame();
  body_.Finish();
}

/// The body uses the host's own local variables, whose addresses others may hold.
void MarkedFunction::LoadLocalsFromFrame() {
  std::uint64_t offset = 0;
  for (llvm::AllocaInst* local : locals_) {
    const auto load_address = [&](llvm::IRBuilder<>& builder) {
      llvm::LoadInst* const address = FrameCursor(builder, body_.frame(), offset).Load(local->getType());
      address->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(host_.getContext(), {}));
      return address;
    };
    RemakeAtUses(
        *local, [this](const llvm::Instruction& place) { return place.getFunction() != &host_; }, load_address);
    offset += sizeof(void*);
  }
}

/// With its live values in variables, the host can be given any new edge.
void MarkedFunction::KeepInVariables() {
  for (llvm::Instruction* value : live_anywhere_) {
    llvm::AllocaInst* const variable = llvm::IRBuilder<>(&host_.front().front()).CreateAlloca(value->getType());
    KeepIn(*(variables_[value] = variable), *value);
  }
  // The body may start or end a variable's life, and the host would not know.
  for (llvm::AllocaInst* local : locals_) {
    for (llvm::User* user : llvm::make_early_inc_range(local->users())) {
      if (llvm::cast<llvm::Instruction>(user)->isLifetimeStartOrEnd())
        llvm::cast<llvm::Instruction>(user)->eraseFromParent();
    }
  }
}

/// Returns a block with no terminator, through which the marker's jumps go, or null if it has none.
llvm::BasicBlock* MarkedFunction::PlaceForGate(const Stop& marker) {
  llvm::BasicBlock* place = marker.block->getSinglePredecessor();
  if (!marker.is_always_a_jump) {
    if (marker.jumps.empty()) return nullptr;
    llvm::BasicBlock* const shared = place;
    llvm::BasicBlock* const joined = llvm::SplitBlockPredecessors(shared, marker.jumps, "");
    llvm::ValueToValueMapTy copies;
    place = llvm::CloneBasicBlock(shared, copies, "", &host_);
    for (llvm::PHINode& phi : shared->phis()) {
      llvm::cast<llvm::Instruction>(copies[&phi])->eraseFromParent();
      copies[&phi] = phi.getIncomingValueForBlock(joined);
    }
    llvm::remapInstructionsInBlocks({place}, copies);
    shared->removePredecessor(joined, /*KeepOneInputPHIs=*/true);
    joined->getTerminator()->setSuccessor(0, place);
  }
  place->getTerminator()->eraseFromParent();
  return place;
}

void MarkedFunction::AddGates() {
  body_.DropCode();
  KeepInVariables();
  const auto [frame, countdown] = body_.AddFrame(host_, frame_bytes_);
  llvm::LLVMContext& context = host_.getContext();
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(context, "enter", &host_));
  llvm::PHINode* const pc = builder.CreatePHI(builder.getPtrTy(), 0);
  llvm::PHINode* const number = builder.CreatePHI(builder.getInt32Ty(), 0);
  FrameCursor addresses(builder, frame);
  for (llvm::AllocaInst* local : locals_) addresses.Store(local);
  llvm::SwitchInst* const reached = builder.CreateSwitch(body_.CreateEnter(builder, pc, number, frame, countdown),
                                                         llvm::BasicBlock::Create(context, "", &host_));
  llvm::IRBuilder<>(reached->getDefaultDest()).CreateUnreachable();

  const auto current = [&](llvm::Value* value) -> llvm::Value* {
    llvm::AllocaInst* const variable = variables_.lookup(value);
    return variable != nullptr ? builder.CreateLoad(value->getType(), variable) : value;
  };
  for (const auto& [position, stop] : llvm::enumerate(stops_)) {
    llvm::ConstantInt* const own_number = builder.getInt32(static_cast<std::uint32_t>(position));
    if (llvm::BasicBlock* place = stop.pc != nullptr ? PlaceForGate(stop) : nullptr) {
      builder.SetInsertPoint(place);
      llvm::Value* const now =
          builder.CreatePtrAdd(current(stop.pc), llvm::ConstantInt::getSigned(builder.getInt64Ty(), stop.offset));
      body_.CreateGate(builder, now, countdown, *stop.block);
      FrameCursor out(builder, frame, FirstValueInFrame());
      for (llvm::Value* value : stop.live) out.Store(current(value));
      pc->addIncoming(now, builder.GetInsertBlock());
      number->addIncoming(own_number, builder.GetInsertBlock());
      builder.CreateBr(pc->getParent());
    }
    builder.SetInsertPoint(llvm::BasicBlock::Create(context, "", &host_));
    reached->addCase(own_number, builder.GetInsertBlock());
    FrameCursor in(builder, frame, FirstValueInFrame());
    for (llvm::Value* value : stop.live) {
      IsInside(value) ? void(builder.CreateStore(in.Load(value->getType()), variables_[value]))
                      : in.Skip(value->getType());
    }
    builder.CreateBr(stop.block);
  }
  llvm::EliminateUnreachableBlocks(host_);
  Promote(llvm::to_vector(llvm::make_second_range(variables_)));
}

}  // namespace hotforge::plugin
