#pragma once

#include <array>
#include <cstdint>
#include <random>

namespace interpreters {

using Value = std::uint64_t;

/// Counts the times that code looked at a listed member and did not know its value.
inline long unfolded = 0;
#define EXPECT_FOLDED(value) \
  if (const auto seen = (value); !__builtin_constant_p(seen)) ++::interpreters::unfolded

struct Thrown {
  Value value;
};

/// All that a program can read or change. Two runs agree if they leave equal machines.
struct Machine {
  void Log(Value value) { trace = trace * 1'000'003 + value + 1; }

  std::array<Value, 4> cells{};
  Value trace = 0;
  long fuel = 300;  // A loop that runs out of it throws.

  bool operator==(const Machine&) const = default;
};

/// All that a run can be seen to do.
struct Effects {
  Machine machine;
  Value result;
  bool threw;

  bool operator==(const Effects&) const = default;
};

Effects EffectsOf(Machine machine, const auto& run) {
  try {
    const Value result = run(machine);
    return {machine, result, false};
  } catch (const Thrown& thrown) {
    return {machine, thrown.value, true};
  }
}

/// Logs when its scope ends, in whichever way.
struct LogAtExit {
  ~LogAtExit() { machine.Log(value); }
  Machine& machine;
  Value value;
};

/// Draws the parts of a program.
struct Dice {
  int Below(int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); }
  std::mt19937 random;
};

}  // namespace interpreters
