#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include <vector>

namespace hotforge::plugin {

/// Builds one interpreter's body and record, and then its gates; see loop_records.hpp for those words. It is a local
/// variable of one run of the plugin.
class LoopBody {
 public:
  /// `host` is the interpreter's function, or one of them.
  explicit LoopBody(llvm::Function& host);

  [[nodiscard]] llvm::Function& function() const { return *function_; }
  [[nodiscard]] llvm::Value* frame() const { return function_->getArg(1); }
  llvm::BasicBlock* NewBlock() const { return llvm::BasicBlock::Create(function_->getContext(), "", function_); }
  /// Adds a variable, which `Finish` turns into registers.
  llvm::AllocaInst* NewVariable(llvm::Type* type);
  /// Returns the block at which the body starts for that marker.
  llvm::BasicBlock* AddStart(unsigned marker) const;

  /// Copies blocks of the host, and adds them to `copies`, which must have every other value that they use. An edge
  /// from a block that is not copied is dropped. `pcs` are the operands of the host's markers.
  void Copy(llvm::ArrayRef<llvm::BasicBlock*> blocks, llvm::ArrayRef<llvm::Value*> pcs,
            llvm::ValueToValueMapTy& copies) const;
  llvm::Value* CreateMarker(llvm::IRBuilder<>& builder, llvm::Value* base, std::int64_t offset, unsigned number) const;
  llvm::Value* CreateChoice(llvm::IRBuilder<>& builder, llvm::Value* target,
                            llvm::ArrayRef<llvm::Value*> options) const;
  void LeaveComdat() const;
  void Finish();

  /// Adds a frame to a function of the host's, and returns it with the calling thread's countdown.
  std::pair<llvm::Value*, llvm::Value*> AddFrame(llvm::Function& host, std::uint64_t bytes) const;
  /// Ends the builder's block with a gate that mostly goes to `next`, and moves the builder to where it trips.
  void CreateGate(llvm::IRBuilder<>& builder, llvm::Value* pc, llvm::Value* countdown, llvm::BasicBlock& next) const;
  llvm::Value* CreateEnter(llvm::IRBuilder<>& builder, llvm::Value* pc, llvm::Value* marker, llvm::Value* frame,
                           llvm::Value* countdown) const;
  /// The host never runs the body, and needs only its address. Call this once the snapshot has been taken.
  void DropCode() const;

 private:
  llvm::Function* function_;
  llvm::FunctionCallee enter_;
  llvm::GlobalVariable* gates_;
  llvm::GlobalVariable* record_;
  llvm::SwitchInst* starts_;
  std::vector<llvm::AllocaInst*> variables_;
};

/// Each function numbers the types that it catches in its own way, and a handler may start in one function and go on in
/// another. So this gives the types numbers that are plain constants.
void NumberCaughtTypes(llvm::Function& function);

/// Turns variables of one function into registers.
void Promote(llvm::ArrayRef<llvm::AllocaInst*> variables);

/// Reads or writes one value after another in a frame. One thread may use it.
class FrameCursor {
 public:
  FrameCursor(llvm::IRBuilder<>& builder, llvm::Value* frame, std::uint64_t offset = 0)
      : builder_(builder), frame_(frame), offset_(offset) {}

  llvm::LoadInst* Load(llvm::Type* type) { return builder_.CreateAlignedLoad(type, Next(type), llvm::Align(kWord)); }
  void Store(llvm::Value* value) { builder_.CreateAlignedStore(value, Next(value->getType()), llvm::Align(kWord)); }
  void Skip(llvm::Type* type);
  [[nodiscard]] std::uint64_t offset() const { return offset_; }

 private:
  static constexpr std::uint64_t kWord = 8;

  llvm::Value* Next(llvm::Type* type);

  llvm::IRBuilder<>& builder_;
  llvm::Value* frame_;
  std::uint64_t offset_;
};

}  // namespace hotforge::plugin
