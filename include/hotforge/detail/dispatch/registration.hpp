#pragma once

#include <hotforge/detail/dispatch/core.hpp>
#include <hotforge/detail/dispatch/program_state.hpp>
#include <memory>
#include <utility>

namespace hotforge::detail {

/// Keeps a program in its cache, and keeps that cache's Core alive. All copies of a Program share one, so the program
/// is dropped with the last copy. It is immutable, and so thread-safe.
class Registration {
 public:
  Registration(std::shared_ptr<Core> core, ProgramSetup setup)
      : core_(std::move(core)), state_(core_->AddProgram(std::move(setup))) {}
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration() { core_->DropProgram(*state_); }

  [[nodiscard]] ProgramState& state() const { return *state_; }

 private:
  const std::shared_ptr<Core> core_;
  const std::shared_ptr<ProgramState> state_;
};

}  // namespace hotforge::detail
