#include "stepper.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <cstddef>

#include "base/liveness.hpp"
#include "exchange/region_profile.hpp"

namespace hotforge::cpu::detail::regions {
namespace {

/// Lives only within `WriteStepper`.
class StepperWriter {
 public:
  explicit StepperWriter(const Body& body)
      : body_(body), builder_(body.function().getContext()), adapter_(body.AddAdapter(builder_)) {}

  void Write() {
    llvm::Function& function = body_.function();
    const auto values = llvm::to_vector(llvm::make_pointer_range(llvm::instructions(function)));
    llvm::SwitchInst& start = WriteStart();
    for (llvm::BasicBlock* block : body_.blocks()) AddReports(*block);
    for (llvm::Instruction* value : values) LoadAtUses(*value);
    for (llvm::Instruction* value : values) {
      if (body_.HasSlot(*value)) StoreAtDefinitions(*value);
    }
    for (llvm::Instruction* value : values) {
      if (Body::IsChoice(*value)) LowerChoice(llvm::cast<llvm::CallInst>(*value));
      if (llvm::isa<llvm::PHINode>(value) || Body::IsOwnOperation(*value)) value->eraseFromParent();
    }
    for (llvm::BasicBlock* block : body_.blocks()) {
      if (!block->isEHPad() && !IsAfterInvoke(*block)) start.addCase(builder_.getInt32(body_.NumberOf(*block)), block);
    }
    adapter_.splice(adapter_.end(), &function);
    function.eraseFromParent();
  }

 private:
  static bool IsAfterInvoke(const llvm::BasicBlock& block) {
    const llvm::BasicBlock* const before = block.getUniquePredecessor();
    return before != nullptr && llvm::isa<llvm::InvokeInst>(before->getTerminator());
  }

  llvm::SwitchInst& WriteStart() {
    const auto load = [this](llvm::Type* type, std::size_t member) {
      return builder_.CreateLoad(type, MemberOf(builder_, adapter_.getArg(1), member));
    };
    const std::uint32_t layout = body_.Layout();
    llvm::Value* const own = body_.CreateSlots(builder_);
    llvm::Value* const given = load(builder_.getPtrTy(), offsetof(LoopCall, slots));
    slots_ = builder_.CreateSelect(builder_.CreateIsNull(given), own, given);
    body_.function().getArg(0)->replaceAllUsesWith(load(builder_.getInt32Ty(), offsetof(LoopCall, marker)));
    body_.function().getArg(1)->replaceAllUsesWith(load(builder_.getPtrTy(), offsetof(LoopCall, frame)));
    body_.function().getArg(2)->replaceAllUsesWith(MemberOf(builder_, adapter_.getArg(1), offsetof(LoopCall, scratch)));
    // Any number that is no block's asks for the layout.
    auto* const answer = llvm::BasicBlock::Create(adapter_.getContext(), "", &adapter_);
    llvm::IRBuilder<>(answer).CreateRet(builder_.getInt32(layout));
    return *builder_.CreateSwitch(load(builder_.getInt32Ty(), offsetof(LoopCall, start)), answer);
  }

  llvm::Value* Report(std::string_view name, llvm::Type* result, llvm::SmallVector<llvm::Value*> arguments) {
    arguments.insert(arguments.begin(), adapter_.getArg(1));
    const auto types = llvm::map_to_vector(arguments, [](llvm::Value* argument) { return argument->getType(); });
    llvm::CallInst* const call = builder_.CreateCall(
        adapter_.getParent()->getOrInsertFunction(name, llvm::FunctionType::get(result, types, false)), arguments);
    call->setDoesNotThrow();
    return call;
  }

  void AddReports(llvm::BasicBlock& block) {
    llvm::Value* const number = builder_.getInt32(body_.NumberOf(block));
    const bool is_counted = Body::IsCounted(block);
    const std::optional<Body::Marker> marker = Body::MarkerOf(block);
    llvm::Instruction* const probe = Body::ProbeOf(block);
    builder_.SetInsertPoint(&block, block.getFirstNonPHIIt());
    if (is_counted) Report(kOnBlockName, builder_.getVoidTy(), {number});
    if (marker) {
      llvm::Value* const pc =
          builder_.CreatePtrAdd(marker->base, llvm::ConstantInt::getSigned(builder_.getInt64Ty(), marker->offset));
      marker->call->replaceAllUsesWith(builder_.CreateIsNotNull(
          Report(kOnMarkerName, builder_.getInt32Ty(), {pc, builder_.getInt32(marker->number)})));
    }
    if (probe == nullptr) return;
    builder_.SetInsertPoint(block.getTerminator());
    const bool is_fetch = llvm::isa<llvm::LoadInst>(probe);
    Report(kOnProbeName, builder_.getVoidTy(),
           {number, builder_.CreateZExt(BitsOf(builder_, probe), builder_.getInt64Ty()),
            is_fetch ? probe->getOperand(0) : llvm::Constant::getNullValue(builder_.getPtrTy()),
            builder_.getInt32(is_fetch ? (probe->getType()->getScalarSizeInBits() + 7) / 8 : 0)});
  }

  void LoadAtUses(llvm::Instruction& value) {
    if (!body_.HasSlot(value)) return;
    RemakeAtUses(
        value,
        [&](const llvm::Instruction& place) {
          return place.getParent() != value.getParent() || llvm::isa<llvm::PHINode>(value);
        },
        [&](llvm::IRBuilder<>& builder) {
          return builder.CreateAlignedLoad(value.getType(), body_.CreateSlotAddress(builder, slots_, value),
                                           llvm::Align(Body::kBytesOfASlot));
        });
  }

  /// The stores for a block's phis come after all the loads of their inputs, which may be those very phis.
  void StoreAtDefinitions(llvm::Instruction& value) {
    const auto store = [&](llvm::Value* stored, llvm::Instruction& place) {
      builder_.SetInsertPoint(&place);
      builder_.CreateAlignedStore(stored, body_.CreateSlotAddress(builder_, slots_, value),
                                  llvm::Align(Body::kBytesOfASlot));
    };
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&value)) {
      for (const llvm::Use& input : phi->incoming_values())
        store(input, *phi->getIncomingBlock(input)->getTerminator());
    } else {
      store(&value, value.isTerminator() ? value.getSuccessor(0)->front() : *value.getNextNode());
    }
  }

  void LowerChoice(llvm::CallInst& choice) {
    builder_.SetInsertPoint(&choice);
    llvm::Value* position = llvm::Constant::getAllOnesValue(choice.getType());
    for (unsigned i = 1; i < choice.arg_size(); ++i) {
      position = builder_.CreateSelect(builder_.CreateICmpEQ(choice.getArgOperand(0), choice.getArgOperand(i)),
                                       builder_.getInt32(i - 1), position);
    }
    choice.replaceAllUsesWith(position);
  }

  const Body& body_;
  llvm::IRBuilder<> builder_;
  llvm::Function& adapter_;
  llvm::Value* slots_ = nullptr;
};

}  // namespace

void WriteStepper(const Body& body) { StepperWriter(body).Write(); }

}  // namespace hotforge::cpu::detail::regions
