#include "marked_handlers.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include "base/frame_use.hpp"
#include "copyable.hpp"
#include "loop_body.hpp"
#include "loop_jumps.hpp"

namespace hotforge::plugin {
namespace {

using cpu::detail::LayOutLocals;
using cpu::detail::RoomForLocals;

constexpr std::uint64_t kMostBytesOfLocals = 1024;
constexpr std::uint32_t kReturned = UINT32_MAX;  // This stop has the result in the frame.

/// Says whether it is a tail call of a function like its own, which ends its block.
bool PassesControl(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  const llvm::Function& caller = *instruction.getFunction();
  if (call == nullptr || !call->isTailCall() || call->isInlineAsm() || llvm::isa<llvm::IntrinsicInst>(call) ||
      call->getFunctionType() != caller.getFunctionType() || call->getCallingConv() != caller.getCallingConv()) {
    return false;
  }
  const llvm::Instruction* next = call->getNextNode();
  if (const auto* branch = llvm::dyn_cast<llvm::BranchInst>(next); branch != nullptr && branch->isUnconditional())
    next = &*branch->getSuccessor(0)->getFirstNonPHIIt();
  const auto* end = llvm::dyn_cast<llvm::ReturnInst>(next);
  return end != nullptr && (end->getReturnValue() == nullptr ||
                            end->getReturnValue()->DoPHITranslation(end->getParent(), call->getParent()) == call);
}

bool CanBeHandler(llvm::Function& function) {
  return llvm::any_of(llvm::instructions(function), PassesControl) && !function.isVarArg() &&
         !function.isInterposable() && !function.hasOptNone() &&
         ObstacleToCopying(function) == cpu::detail::Obstacle::kNone &&
         llvm::none_of(function.args(), [](const llvm::Argument& one) { return one.hasPointeeInMemoryValueAttr(); }) &&
         llvm::none_of(function, [](const llvm::BasicBlock& block) { return block.hasAddressTaken(); }) &&
         llvm::all_of(llvm::instructions(function), cpu::detail::CanRunElsewhere) &&
         RoomForLocals(function) <= kMostBytesOfLocals;
}

/// It is a local variable of one run of the plugin.
class MarkedHandlers final : public MarkedInterpreter {
 public:
  MarkedHandlers(llvm::Function& first, unsigned pc) : body_(first), type_(first.getFunctionType()), pc_(pc) {
    const llvm::Constant* personality = nullptr;
    for (llvm::Function& function : *first.getParent()) {
      const auto has_same = [&](const char* name) {
        return function.getFnAttribute(name) == first.getFnAttribute(name);
      };
      if (function.getFunctionType() != type_ || function.getCallingConv() != first.getCallingConv() ||
          !has_same("target-features") || !CanBeHandler(function)) {
        continue;
      }
      if (function.hasPersonalityFn()) {
        if (personality == nullptr) personality = function.getPersonalityFn();
        if (personality != function.getPersonalityFn()) continue;
        NumberCaughtTypes(function);
      }
      RemoveMarkers(function);
      starts_[&function] = body_.NewBlock();
      first_value_ = std::max(first_value_, RoomForLocals(function));
    }
    // The linker may drop any one handler in favour of another file's.
    body_.LeaveComdat();
    values_.push_back(body_.NewVariable(first.getType()));
    for (llvm::Type* type : type_->params()) values_.push_back(body_.NewVariable(type));
    for (const auto& [handler, start] : starts_) Copy(*handler, *start);
    body_.Finish();
  }

  void AddGates() override {
    body_.DropCode();
    for (const auto& [handler, start] : starts_) {
      const Jumps jumps(llvm::ArrayRef<llvm::Value*>{handler->getArg(pc_)});
      std::vector<llvm::CallInst*> calls = CallsIn(*handler);
      std::erase_if(calls, [&](llvm::CallInst* call) { return jumps.IsStep(call->getArgOperand(pc_)); });
      if (calls.empty()) continue;
      const auto [frame, countdown] = body_.AddFrame(*handler, frame_bytes_);
      for (llvm::CallInst* call : calls) AddGate(*call, frame, countdown);
    }
  }

 private:
  static std::vector<llvm::CallInst*> CallsIn(llvm::Function& handler) {
    std::vector<llvm::CallInst*> calls;
    for (llvm::Instruction& instruction : llvm::instructions(handler)) {
      if (PassesControl(instruction)) calls.push_back(llvm::cast<llvm::CallInst>(&instruction));
    }
    return calls;
  }

  static llvm::SmallVector<llvm::Value*> ValuesOf(llvm::CallInst& call) {
    llvm::SmallVector<llvm::Value*> values{call.getCalledOperand()};
    llvm::append_range(values, call.args());
    return values;
  }

  void Copy(llvm::Function& handler, llvm::BasicBlock& start) {
    llvm::IRBuilder<> builder(&start);
    llvm::ValueToValueMapTy copies;
    for (llvm::Argument& parameter : handler.args())
      copies[&parameter] = builder.CreateLoad(parameter.getType(), values_[1 + parameter.getArgNo()]);
    body_.Copy(llvm::to_vector(llvm::make_pointer_range(handler)), {handler.getArg(pc_)}, copies);
    LayOutLocals(handler, [&](llvm::AllocaInst& local, std::uint64_t offset) {
      auto* const copy = llvm::cast<llvm::Instruction>(copies[&local]);
      copy->replaceAllUsesWith(builder.CreatePtrAdd(body_.frame(), builder.getInt64(offset)));
      copy->eraseFromParent();
    });
    builder.CreateBr(llvm::cast<llvm::BasicBlock>(copies[&handler.front()]));

    for (llvm::CallInst* call : CallsIn(handler)) {
      auto& copy = *llvm::cast<llvm::CallInst>(copies[call]);
      llvm::BasicBlock* const before = copy.getParent();
      before->splitBasicBlock(&copy);  // Nothing leads to the rest any more.
      before->getTerminator()->setSuccessor(0, MarkerFor(call->getCalledFunction()).second);
      builder.SetInsertPoint(before->getTerminator());
      for (const auto& [value, variable] : llvm::zip(ValuesOf(copy), values_)) builder.CreateStore(value, variable);
    }
    for (llvm::BasicBlock& block : handler) {
      if (!llvm::isa<llvm::ReturnInst>(block.getTerminator())) continue;
      auto* const end = llvm::cast<llvm::ReturnInst>(copies[block.getTerminator()]);
      builder.SetInsertPoint(end);
      FrameCursor out(builder, body_.frame(), first_value_);
      if (end->getReturnValue() != nullptr) out.Store(end->getReturnValue());
      frame_bytes_ = std::max(frame_bytes_, out.offset());
      builder.CreateRet(builder.getInt32(kReturned));
      end->eraseFromParent();
    }
  }

  /// Returns the number and the block of a marker. Each handler that is called by name has its own, since one guest
  /// instruction may pass through several. All other calls share one.
  std::pair<unsigned, llvm::BasicBlock*> MarkerFor(llvm::Function* callee) {
    if (!starts_.contains(callee)) callee = nullptr;
    const auto [listed, added] = markers_.try_emplace(callee, markers_.size(), nullptr);
    auto& [number, block] = listed->second;
    if (!added) return listed->second;

    llvm::IRBuilder<> builder(body_.AddStart(number));
    const auto load = [&](llvm::AllocaInst* variable) {
      return builder.CreateLoad(variable->getAllocatedType(), variable);
    };
    FrameCursor in(builder, body_.frame(), first_value_);
    for (llvm::AllocaInst* variable : values_) builder.CreateStore(in.Load(variable->getAllocatedType()), variable);
    frame_bytes_ = std::max(frame_bytes_, in.offset());
    builder.CreateBr(block = body_.NewBlock());

    llvm::BasicBlock* const leave = body_.NewBlock();
    builder.SetInsertPoint(leave);
    FrameCursor out(builder, body_.frame(), first_value_);
    for (llvm::AllocaInst* variable : values_) out.Store(load(variable));
    builder.CreateRet(builder.getInt32(number));

    llvm::BasicBlock* const next = callee != nullptr ? starts_[callee] : body_.NewBlock();
    builder.SetInsertPoint(block);
    builder.CreateCondBr(body_.CreateMarker(builder, load(values_[1 + pc_]), 0, number), leave, next);
    if (callee != nullptr) return listed->second;
    builder.SetInsertPoint(next);
    const auto options = llvm::to_vector_of<llvm::Value*>(llvm::make_first_range(starts_));
    llvm::SwitchInst* const choice =
        builder.CreateSwitch(body_.CreateChoice(builder, load(values_[0]), options), leave);
    for (const auto& [handler, start] : starts_) choice->addCase(builder.getInt32(choice->getNumCases()), start);
    return listed->second;
  }

  void AddGate(llvm::CallInst& call, llvm::Value* frame, llvm::Value* countdown) {
    llvm::BasicBlock* const before = call.getParent();
    llvm::BasicBlock* const next = before->splitBasicBlock(&call);
    before->getTerminator()->eraseFromParent();
    llvm::IRBuilder<> builder(before);
    builder.SetCurrentDebugLocation(call.getDebugLoc());
    llvm::Value* const pc = call.getArgOperand(pc_);
    body_.CreateGate(builder, pc, countdown, *next);
    FrameCursor out(builder, frame, first_value_);
    for (llvm::Value* value : ValuesOf(call)) out.Store(value);
    llvm::Value* const stop =
        body_.CreateEnter(builder, pc, builder.getInt32(MarkerFor(call.getCalledFunction()).first), frame, countdown);
    auto* const returned = llvm::BasicBlock::Create(call.getContext(), "", call.getFunction());
    auto* const goes_on = llvm::BasicBlock::Create(call.getContext(), "", call.getFunction());
    builder.CreateCondBr(builder.CreateICmpEQ(stop, builder.getInt32(kReturned)), returned, goes_on);
    const bool is_void = call.getType()->isVoidTy();

    builder.SetInsertPoint(returned);
    is_void ? builder.CreateRetVoid()
            : builder.CreateRet(FrameCursor(builder, frame, first_value_).Load(call.getType()));

    builder.SetInsertPoint(goes_on);
    FrameCursor in(builder, frame, first_value_);
    llvm::Value* const callee = in.Load(builder.getPtrTy());
    const auto arguments =
        llvm::map_to_vector(type_->params(), [&](llvm::Type* type) -> llvm::Value* { return in.Load(type); });
    llvm::CallInst* const other = builder.CreateCall(type_, callee, arguments);
    other->setCallingConv(call.getCallingConv());
    other->setTailCallKind(call.getTailCallKind());
    // It may be any handler, so only the attributes that say how values are passed hold.
    for (const auto kind : {llvm::Attribute::SExt, llvm::Attribute::ZExt, llvm::Attribute::InReg}) {
      if (call.hasRetAttr(kind)) other->addRetAttr(kind);
      for (unsigned i = 0; i < call.arg_size(); ++i) {
        if (call.paramHasAttr(i, kind)) other->addParamAttr(i, kind);
      }
    }
    is_void ? builder.CreateRetVoid() : builder.CreateRet(other);
  }

  LoopBody body_;
  llvm::FunctionType* const type_;
  const unsigned pc_;  // This is the position of that parameter.
  llvm::MapVector<llvm::Function*, llvm::BasicBlock*> starts_;
  llvm::DenseMap<llvm::Function*, std::pair<unsigned, llvm::BasicBlock*>> markers_;
  std::vector<llvm::AllocaInst*> values_;  // These hold the callee, and then its arguments.
  std::uint64_t first_value_ = 0;          // The frame starts with the running handler's local variables.
  std::uint64_t frame_bytes_ = 0;
};

}  // namespace

std::unique_ptr<MarkedInterpreter> TakeHandlers(llvm::CallInst& marker) {
  llvm::SmallVector<const llvm::Value*> roots;
  llvm::getUnderlyingObjects(marker.getArgOperand(0), roots);
  const auto* const parameter = llvm::find_if(roots, llvm::IsaPred<llvm::Argument>);
  if (parameter == roots.end() || !CanBeHandler(*marker.getFunction())) return nullptr;
  return std::make_unique<MarkedHandlers>(*marker.getFunction(), llvm::cast<llvm::Argument>(*parameter)->getArgNo());
}

}  // namespace hotforge::plugin
