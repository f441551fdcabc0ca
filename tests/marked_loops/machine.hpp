#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

// One virtual machine, with an interpreter in each style that `HOTFORGE_LOOP` takes.
namespace test::guest {

// `a`, `b` and `c` name registers. Each distance `k` counts from the next instruction.
enum class Op : std::uint8_t {
  kSet,        // a = k
  kAdd,        // a = b + c, which is real if either is
  kMix,        // a = a digest of b and k, from a helper with a local array
  kRemainder,  // a = b % c
  kToReal,     // a = b, as a real number
  kLoad,       // a = memory[b]
  kStore,      // memory[b] = a
  kIfLess,     // if a < b, go on k further
  kRepeat,     // go on k further, while there is fuel and `stop` is not set
  kCall,
  kReturn,
  kPatch,  // give the instruction k further the register c as its `b`
  kHost,   // call the host with k
  kTry,    // the same, and set a to any long that it throws
  kHalt,
};

struct Instruction {
  Op op{};
  std::uint8_t a = 0, b = 0, c = 0;
  std::int32_t k = 0;

  bool operator==(const Instruction&) const = default;
};

struct Value {
  bool is_real = false;
  std::int64_t whole = 0;
  double real = 0;

  bool operator==(const Value&) const = default;
};

/// All that a guest can change, but for its code.
struct State {
  std::array<Value, 8> registers{};
  std::array<Value, 16> memory{};
  std::int64_t fuel = 0;
  std::int64_t steps = 0;

  bool operator==(const State&) const = default;
};

struct Machine : State {
  std::function<void(Machine&, std::int32_t)> host{};
  std::atomic<bool> stop{false};
  std::int64_t compiled_steps = 0;
  std::int64_t cleanups = 0;  // A destructor in the interpreter counts each end of a call of the host.
  Instruction* pc = nullptr;
  std::array<Instruction*, 4> returns{};
  std::size_t depth = 0;
};

using Code = std::vector<Instruction>;
/// Returns the first register's whole number.
using Interpreter = std::int64_t (*)(Machine&, Instruction* start);

std::int64_t RunUnmarked(Machine& machine, Instruction* start);

struct Style {
  const char* name;
  Interpreter run;
};

extern const std::array<Style, 6> kStyles;

}  // namespace test::guest
