#pragma once

#include <hotforge/backend.hpp>
#include <hotforge/clock.hpp>
#include <hotforge/detail/build/outcome.hpp>
#include <hotforge/detail/dispatch/core.hpp>
#include <hotforge/detail/dispatch/program_state.hpp>
#include <memory>
#include <optional>

namespace hotforge::detail {

/// Times a call that has a turn in a trial, from its construction to `Stop`. A call that is left without `Stop`, as by
/// an exception, has failed. It is a local variable of that call.
class TurnTimer {
 public:
  TurnTimer(ProgramState& program, const Outcome& outcome)
      : program_(program), outcome_(outcome), started_(program.core->clock().Now()) {}
  TurnTimer(const TurnTimer&) = delete;
  TurnTimer& operator=(const TurnTimer&) = delete;
  ~TurnTimer() {
    if (!stopped_) Stop(/*ok=*/false);
  }

  void Stop(bool ok) {
    const Duration time = program_.core->clock().Now() - started_;
    stopped_ = true;
    // Without other candidates, an error is just one of the program's results.
    const bool counts = ok || !program_.candidates.is_tuned();
    program_.core->EndTurn(outcome_, counts ? std::optional(time) : std::nullopt, nullptr);
  }

 private:
  ProgramState& program_;
  const Outcome& outcome_;
  Duration started_;
  bool stopped_ = false;
};

}  // namespace hotforge::detail
