// Bytecode interpreters in four styles, and a matcher. Each has a function that draws a random program.
#pragma once

#include <hotforge/constants.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "machine.hpp"

namespace interpreters {

// A stack machine with a `switch`. Its bytes are opcodes and operands, and a jump may land on either. Its stack may
// have another depth each time that a place is reached, and it can jump to a computed place.
std::vector<std::uint8_t> RandomBytes(Dice& dice, int size);
Value RunBytes(std::span<const std::uint8_t> code, Machine& machine);

struct Instruction;
using Handler = Value (*)(const Instruction*, Machine&);

/// One step of a register machine. Each style of interpreter uses its own way to name the operation and a jump's
/// target.
struct Instruction {
  std::uint8_t opcode;
  std::uint8_t a;
  std::uint8_t b;
  int distance;
  const Instruction* target;
  const void* label;
  Handler handler;

  friend void HotforgeConstants(hotforge::Constants& keep, const Instruction& step) {
    keep(step.opcode, step.a, step.b, step.distance, step.target, step.handler);
    keep.Function(step.label);
  }
};
using Instructions = std::vector<Instruction>;
Instructions RandomInstructions(Dice& dice, int size);

Value RunByTable(const Instructions& code, Machine& machine);
Value RunByLabels(const Instructions& code, Machine& machine);
Value RunByTailCalls(const Instructions& code, Machine& machine);

// A backtracking matcher with `.`, `*` and `?`, on a text that it makes from the machine.
std::string RandomPattern(Dice& dice, int size);
Value RunPattern(const std::string& pattern, Machine& machine);

}  // namespace interpreters
