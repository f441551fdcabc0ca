// Small interpreters, written in the usual ways.
#pragma once

#include <cstdint>
#include <hotforge/constants.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace bench::machines {

enum class Op : std::uint8_t { kConstant, kLoad, kStore, kAdd, kMultiply, kAnd, kShift, kJump, kJumpIfZero, kReturn };

/// A stack machine uses only `a`. A register machine puts the result of `b` and `c` in `a`, and jumps to `b`.
struct Instruction {
  Op op;
  int a = 0;
  int b = 0;
  int c = 0;

  friend void HotforgeConstants(hotforge::Constants& keep, const Instruction& i) { keep(i.op, i.a, i.b, i.c); }
};
using Code = std::vector<Instruction>;

// Both programs do what `by_hand::CollatzSteps` does.
Code CollatzOnStack();
Code CollatzInRegisters();
std::int64_t RunOnStack(const Code& code, std::int64_t input);
std::int64_t RunInRegisters(const Code& code, std::int64_t input);

/// Counts the lines that have the pattern in them. It may have `.`, `*`, `+`, `$`, and ranges such as `[a-z]`.
std::size_t CountMatches(std::string_view pattern, const std::vector<std::string>& lines);

/// A node of a tree of arithmetic on a row's cells.
struct Formula {
  virtual ~Formula() = default;
  [[nodiscard]] virtual std::uint64_t Of(const std::uint64_t* row) const = 0;
  virtual void List(hotforge::Constants& keep) const = 0;
  friend void HotforgeConstants(hotforge::Constants& keep, const Formula& formula) { formula.List(keep); }
};
inline constexpr std::size_t kCellsInARow = 16;
/// `nodes` must be odd.
std::unique_ptr<Formula> RandomFormula(int nodes);
std::uint64_t SumOver(const Formula& formula, const std::uint64_t* rows, std::size_t count);

}  // namespace bench::machines
