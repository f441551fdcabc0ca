#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>

#include <vector>

#include "loop_body.hpp"
#include "loops.hpp"

namespace hotforge::plugin {

/// An interpreter whose whole dispatch loop is in one function, with `switch` or computed `goto`. Its body has the
/// blocks between one marker and another. All else stays the host's alone, such as the code after the loop, an error's
/// path to `longjmp`, and a call of `setjmp`. It is a local variable of one run of the plugin.
class MarkedFunction final : public MarkedInterpreter {
 public:
  /// Makes the body. `markers` are all of the function's.
  MarkedFunction(llvm::Function& host, llvm::ArrayRef<llvm::CallInst*> markers);

  void AddGates() override;

 private:
  struct Stop {
    llvm::BasicBlock* block;           // It has no phi, and one predecessor.
    std::vector<llvm::Value*> live{};  // These are in the frame, after the addresses of the local variables.
    llvm::Value* pc = nullptr;         // Only a marker has this and the rest.
    std::int64_t offset = 0;           // The program counter is this many bytes after `pc`.
    bool is_always_a_jump = false;
    std::vector<llvm::BasicBlock*> jumps{};  // Otherwise these are the jumps among the ways into its predecessor.
  };

  void FindInside();
  void FindJumps();
  void FindLiveValues();
  void WriteBody();
  void LoadLocalsFromFrame();
  void KeepInVariables();
  llvm::BasicBlock* PlaceForGate(const Stop& marker);
  [[nodiscard]] bool IsInside(const llvm::Value* value) const;
  [[nodiscard]] std::uint64_t FirstValueInFrame() const { return locals_.size() * sizeof(void*); }

  llvm::Function& host_;
  LoopBody body_;
  std::vector<Stop> stops_;  // The markers are first.
  llvm::SetVector<llvm::BasicBlock*> inside_;
  llvm::SetVector<llvm::AllocaInst*> locals_;  // The body uses these variables of the host's.
  llvm::SetVector<llvm::Value*> passed_;       // These are in some stop's `live`.
  std::vector<llvm::Instruction*> live_anywhere_;
  llvm::MapVector<llvm::Value*, llvm::AllocaInst*> variables_;  // The host keeps each of the above in one for a while.
  std::uint64_t frame_bytes_ = 0;
};

}  // namespace hotforge::plugin
