#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <hotforge/detail/lookup/entry_base.hpp>
#include <hotforge/detail/tuning/turn.hpp>
#include <hotforge/policy.hpp>
#include <memory>

namespace hotforge::detail {

/// Says which steps a build may take.
enum class BuildMode : std::uint8_t {
  kUsual,
  kLoadOnly,   // It never runs the compiler.
  kStoreOnly,  // It never loads the code, so that may be for another machine.
  kWinner,     // It only stores that its candidate is the fastest.
};

/// What a call ends up with. A Decision says what to try, and an Outcome says what came of it: code to run, or else
/// the reason why there is none. It is a plain value.
struct Outcome {
  EntryBase* code = nullptr;           // Either the call's Reader or `owner` keeps it alive.
  std::shared_ptr<EntryBase> owner{};  // It is set if the code came from the Builder.
  bool was_ready = false;              // The Builder found the code already built, so the call counts as a hit.

  // These are meaningful if there is no code.
  Reason reason = Reason::kError;
  bool allows_fallback = true;
  bool has_lost = false;  // The search is over, and the fallback has won.
  absl::Status error{};

  // If `timed` is set, the call is timed, and that counts as cold time of the key with this hash.
  bool timed = false;
  std::uint64_t timed_hash = 0;

  // A call with a turn in a trial is timed for that instead. Even if it runs the fallback it has an `owner`, which
  // keeps `tuning` alive.
  Turn turn{};
  Tuning* tuning = nullptr;
};

}  // namespace hotforge::detail
