#pragma once

#include <cstdint>
#include <hotforge/constants.hpp>

// An expression reaches the GPU as a list of instructions, which each thread runs for one row at a time.
namespace dataframe {

enum class Type : std::uint8_t { kBool, kInt32, kFloat64 };

enum class Op : std::uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kLess,
  kLessOrEqual,
  kEqual,
  kAnd,
  kOr,
  kCopy,
  kJumpUnless,
};

struct Operand {
  enum class Source : std::uint8_t { kColumn, kLiteral, kSlot };

  Source source = Source::kLiteral;
  std::int64_t word = 0;  // It is the number of a column or a slot, or a literal's bits.

  friend void HotforgeConstants(hotforge::Constants& keep, const Operand& operand) {
    keep(operand.source, operand.word);
  }
};

struct Instruction {
  Op op;
  Type type;   // This is the operands' type.
  int target;  // It is the slot for the result, or the instruction to jump to.
  Operand left;
  Operand right{};

  friend void HotforgeConstants(hotforge::Constants& keep, const Instruction& one) {
    keep(one.op, one.type, one.target, one.left, one.right);
  }
};

/// An expression's result ends in slot 0.
inline constexpr int kSlots = 8;

}  // namespace dataframe
