#include "machines.hpp"

#include <random>

namespace bench::machines {
namespace {

/// Returns the length of the pattern's first item, and whether a character fits that.
std::pair<std::size_t, bool> Item(std::string_view pattern, char c) {
  if (pattern[0] == '[') return {5, pattern[1] <= c && c <= pattern[3]};
  return {1, c != '\0' && (pattern[0] == '.' || pattern[0] == c)};
}

bool MatchesHere(std::string_view pattern, const char* text) {
  while (!pattern.empty()) {
    if (pattern == "$") return *text == '\0';
    const std::size_t length = Item(pattern, *text).first;
    if (length < pattern.size() && (pattern[length] == '*' || pattern[length] == '+')) {
      const char* const least = pattern[length] == '+' ? text + 1 : text;
      while (Item(pattern, *text).second) ++text;
      for (; text >= least; --text) {
        if (MatchesHere(pattern.substr(length + 1), text)) return true;
      }
      return false;
    }
    if (!Item(pattern, *text++).second) return false;
    pattern.remove_prefix(length);
  }
  return true;
}

struct Cell final : Formula {
  [[nodiscard]] std::uint64_t Of(const std::uint64_t* row) const override { return row[index]; }
  void List(hotforge::Constants& keep) const override { keep(index); }
  std::size_t index = 0;
};

struct Operation final : Formula {
  [[nodiscard]] std::uint64_t Of(const std::uint64_t* row) const override {
    const std::uint64_t a = left->Of(row);
    const std::uint64_t b = right->Of(row);
    return symbol == '+' ? a + b : symbol == '-' ? a - b : symbol == '*' ? a * b : a ^ b;
  }
  void List(hotforge::Constants& keep) const override { keep(symbol, left, right); }
  char symbol = '+';
  std::unique_ptr<Formula> left;
  std::unique_ptr<Formula> right;
};

std::unique_ptr<Formula> Draw(std::mt19937& random, int nodes) {
  if (nodes == 1) {
    auto cell = std::make_unique<Cell>();
    cell->index = random() % kCellsInARow;
    return cell;
  }
  auto operation = std::make_unique<Operation>();
  const int on_left = 1 + 2 * std::uniform_int_distribution(0, nodes / 2 - 1)(random);
  operation->symbol = "+-*^"[random() % 4];
  operation->left = Draw(random, on_left);
  operation->right = Draw(random, nodes - 1 - on_left);
  return operation;
}

}  // namespace

// clang-format off
Code CollatzOnStack() {
  using enum Op;  // The variables are `last`, `x` and `steps`.
  return {/*  0 */ {kLoad, 0}, {kJumpIfZero, 34}, {kLoad, 0}, {kStore, 1},
          /*  4 */ {kLoad, 1}, {kConstant, -1}, {kAdd}, {kJumpIfZero, 29},
          /*  8 */ {kLoad, 2}, {kConstant, 1}, {kAdd}, {kStore, 2},
          /* 12 */ {kLoad, 1}, {kConstant, 1}, {kAnd}, {kJumpIfZero, 23},
          /* 16 */ {kLoad, 1}, {kConstant, 3}, {kMultiply}, {kConstant, 1}, {kAdd}, {kStore, 1}, {kJump, 4},
          /* 23 */ {kLoad, 1}, {kConstant, 1}, {kShift}, {kStore, 1}, {kJump, 4}, {kJump, 4},
          /* 29 */ {kLoad, 0}, {kConstant, -1}, {kAdd}, {kStore, 0}, {kJump, 0},
          /* 34 */ {kLoad, 2}, {kReturn}};
}

Code CollatzInRegisters() {
  using enum Op;  // The registers are `last`, `x`, `steps`, a temporary, and the numbers 1, -1 and 3.
  return {/*  0 */ {kConstant, 4, 1}, {kConstant, 5, -1}, {kConstant, 6, 3},
          /*  3 */ {kJumpIfZero, 0, 17}, {kLoad, 1, 0},
          /*  5 */ {kAdd, 3, 1, 5}, {kJumpIfZero, 3, 15}, {kAdd, 2, 2, 4}, {kAnd, 3, 1, 4}, {kJumpIfZero, 3, 13},
          /* 10 */ {kMultiply, 1, 1, 6}, {kAdd, 1, 1, 4}, {kJump, 0, 5},
          /* 13 */ {kShift, 1, 1, 4}, {kJump, 0, 5},
          /* 15 */ {kAdd, 0, 0, 5}, {kJump, 0, 3},
          /* 17 */ {kReturn, 2}};
}
// clang-format on

std::int64_t RunOnStack(const Code& code, std::int64_t input) {
  std::int64_t stack[32];
  std::int64_t variables[8] = {input};
  std::int64_t* top = stack;
  for (const Instruction* next = code.data();;) {
    const Instruction& step = *next++;
    switch (step.op) {
      case Op::kConstant: *++top = step.a; break;
      case Op::kLoad: *++top = variables[step.a]; break;
      case Op::kStore: variables[step.a] = *top--; break;
      case Op::kAdd: --top, top[0] += top[1]; break;
      case Op::kMultiply: --top, top[0] *= top[1]; break;
      case Op::kAnd: --top, top[0] &= top[1]; break;
      case Op::kShift: --top, top[0] >>= top[1]; break;
      case Op::kJump: next = code.data() + step.a; break;
      case Op::kJumpIfZero: next = *top-- == 0 ? code.data() + step.a : next; break;
      case Op::kReturn: return *top;
    }
  }
}

std::int64_t RunInRegisters(const Code& code, std::int64_t input) {
  std::int64_t registers[16] = {input};
  for (std::size_t pc = 0;;) {
    const auto [op, a, b, c] = code[pc++];
    switch (op) {
      case Op::kConstant: registers[a] = b; break;
      case Op::kLoad:
      case Op::kStore: registers[a] = registers[b]; break;
      case Op::kAdd: registers[a] = registers[b] + registers[c]; break;
      case Op::kMultiply: registers[a] = registers[b] * registers[c]; break;
      case Op::kAnd: registers[a] = registers[b] & registers[c]; break;
      case Op::kShift: registers[a] = registers[b] >> registers[c]; break;
      case Op::kJump: pc = static_cast<std::size_t>(b); break;
      case Op::kJumpIfZero: pc = registers[a] == 0 ? static_cast<std::size_t>(b) : pc; break;
      case Op::kReturn: return registers[a];
    }
  }
}

std::size_t CountMatches(std::string_view pattern, const std::vector<std::string>& lines) {
  std::size_t count = 0;
  for (const std::string& line : lines) {
    for (std::size_t from = 0; from <= line.size(); ++from) {
      if (!MatchesHere(pattern, line.c_str() + from)) continue;
      ++count;
      break;
    }
  }
  return count;
}

std::unique_ptr<Formula> RandomFormula(int nodes) {
  std::mt19937 random(1);
  return Draw(random, nodes);
}

std::uint64_t SumOver(const Formula& formula, const std::uint64_t* rows, std::size_t count) {
  std::uint64_t sum = 0;
  for (std::size_t row = 0; row < count; ++row) sum += formula.Of(rows + row * kCellsInARow);
  return sum;
}

}  // namespace bench::machines
