#pragma once

#include <span>
#include <vector>

namespace hotforge::cpu::detail {

/// The record in an object's `.eh_frame` section that says how to unwind one function.
struct FrameRecord {
  void* record;
  void* function;
};

/// Finds the process's unwinders. It calls `dlsym` the first time, so call it before any build does.
void FindUnwinders();

/// Lets exceptions pass through functions that are outside the arena, for as long as this lives. It slows every throw
/// in the process. Make and destroy it while holding the mutex of loader.cpp's LoaderState.
///
/// A process can have several unwinders, each with a list of its own: one that was linked in statically, libgcc's
/// shared one, and LLVM's. Which of them throws depends on how the program was linked, so all are told.
class UnwindRegistration {
 public:
  explicit UnwindRegistration(std::span<const FrameRecord> frames);
  UnwindRegistration(const UnwindRegistration&) = delete;
  UnwindRegistration& operator=(const UnwindRegistration&) = delete;
  ~UnwindRegistration();

 private:
  /// One record that one unwinder has been given.
  struct Registered {
    void (*remove)(void* record);
    void* record;
  };

  std::vector<Registered> registered_;
};

}  // namespace hotforge::cpu::detail
