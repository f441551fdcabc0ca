#include "bytecodes.hpp"

// Computed `goto` is an extension.
#pragma GCC diagnostic ignored "-Wpedantic"
// NOLINTBEGIN(readability-identifier-naming): labels have their own style.

namespace interpreters {
namespace {

enum Byte : std::uint8_t {
  kPush,
  kLoad,
  kStore,
  kAdd,
  kDuplicate,
  kSkipIfOdd,
  kJumpIfOdd,
  kJumpToTop,
  kReturn,
  kByteCount
};
enum Opcode : std::uint8_t { kMove, kMix, kLog, kBranch, kStop, kOpcodeCount };

void Burn(Machine& machine) {
  if (--machine.fuel < 0) throw Thrown{machine.trace};
}

bool Branches(const Instruction& step, Machine& machine) { return Burn(machine), ++machine.cells[step.a] % 3 != 0; }

template <Opcode kOpcode>
Value Handle(const Instruction* step, Machine& machine) {
  EXPECT_FOLDED(step->a);
  if (kOpcode == kStop) return machine.cells[step->a];
  if (kOpcode == kMove) machine.cells[step->a] = machine.cells[step->b];
  if (kOpcode == kMix) machine.cells[step->a] = machine.cells[step->a] * 5 + machine.cells[step->b];
  if (kOpcode == kLog) machine.Log(machine.cells[step->a]);
  const Instruction* next = kOpcode == kBranch && Branches(*step, machine) ? step->target : step + 1;
  [[clang::musttail]] return next->handler(next, machine);
}

/// With no code, it gives out its labels.
Value Thread(const Instruction* step, Machine* machine, const void* const** labels) {
  static const void* const kLabels[] = {&&move, &&mix, &&log, &&branch, &&stop};
  if (labels != nullptr) return *labels = kLabels, 0;
  goto * step->label;
move:
  machine->cells[step->a] = machine->cells[step->b];
  goto * (++step)->label;
mix:
  EXPECT_FOLDED(step->a);
  machine->cells[step->a] = machine->cells[step->a] * 5 + machine->cells[step->b];
  goto * (++step)->label;
log:
  machine->Log(machine->cells[step->a]);
  goto * (++step)->label;
branch:
  step = Branches(*step, *machine) ? step->target : step + 1;
  goto * step->label;
stop:
  return machine->cells[step->a];
}

bool Matches(std::string_view pattern, std::string_view text) {
  if (pattern.empty()) return text.empty();
  EXPECT_FOLDED(pattern[0]);
  const auto first_fits = [&] { return !text.empty() && (pattern[0] == '.' || pattern[0] == text[0]); };
  if (pattern.size() > 1 && pattern[1] == '*') {
    while (!Matches(pattern.substr(2), text)) {
      if (!first_fits()) return false;
      text.remove_prefix(1);
    }
    return true;
  }
  const bool is_optional = pattern.size() > 1 && pattern[1] == '?';
  const std::string_view rest = pattern.substr(is_optional ? 2 : 1);
  return (first_fits() && Matches(rest, text.substr(1))) || (is_optional && Matches(rest, text));
}

}  // namespace

std::vector<std::uint8_t> RandomBytes(Dice& dice, int size) {
  std::vector<std::uint8_t> code(static_cast<std::size_t>(size));
  const bool has_computed_jumps = dice.Below(4) == 0;
  for (std::uint8_t& byte : code) {
    byte =
        static_cast<std::uint8_t>(dice.Below(has_computed_jumps ? kReturn : kJumpToTop) + kByteCount * dice.Below(20));
  }
  code.insert(code.end(), 3, kReturn);
  return code;
}

Value RunBytes(std::span<const std::uint8_t> code, Machine& machine) {
  constexpr int kDepth = 8;
  Value stack[kDepth + 1] = {1, 2};
  int top = 1;
  const LogAtExit log{machine, 9};
  for (std::size_t pc = 0; top > 0 && top < kDepth;) {
    switch (code[pc++] % kByteCount) {
      case kPush: stack[++top] = code[pc++]; break;
      case kLoad: stack[++top] = machine.cells[code[pc++] % 4]; break;
      case kStore: machine.cells[code[pc++] % 4] = stack[top--]; break;
      case kAdd: stack[top - 1] += stack[top], --top; break;
      case kDuplicate: stack[top + 1] = stack[top], ++top; break;
      case kSkipIfOdd: pc += stack[top] % 2 != 0 ? 1U : 0U; break;
      case kJumpIfOdd: Burn(machine), pc = ++stack[top] % 2 != 0 ? code[pc] % code.size() : pc + 1; break;
      case kJumpToTop: Burn(machine), pc = stack[top] % code.size(); break;
      default: return stack[top];
    }
  }
  return static_cast<Value>(top);
}

Instructions RandomInstructions(Dice& dice, int size) {
  constexpr std::array kHandlers{Handle<kMove>, Handle<kMix>, Handle<kLog>, Handle<kBranch>, Handle<kStop>};
  const void* const* labels = nullptr;
  Thread(nullptr, nullptr, &labels);
  Instructions code(static_cast<std::size_t>(size) + 1);
  for (int i = 0; i <= size; ++i) {
    const auto opcode = static_cast<std::uint8_t>(i == size ? kStop : dice.Below(kStop));
    const int distance = dice.Below(size + 1) - i;
    const auto cell = [&dice] { return static_cast<std::uint8_t>(dice.Below(4)); };
    code.data()[i] = {
        opcode, cell(), cell(), distance, code.data() + i + distance, labels[opcode], kHandlers.at(opcode)};
  }
  return code;
}

Value RunByTable(const Instructions& code, Machine& machine) {
  static const void* const kLabels[] = {&&move, &&mix, &&log, &&branch, &&stop};
  Value registers[4] = {machine.cells[0], machine.cells[1], machine.cells[2], machine.cells[3]};
  Instruction step{};
  int pc = 0;
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define NEXT goto* kLabels[(step = code.data()[pc++]).opcode]
  NEXT;
move:
  registers[step.a] = registers[step.b];
  NEXT;
mix:
  EXPECT_FOLDED(step.a);
  registers[step.a] = registers[step.a] * 5 + registers[step.b];
  NEXT;
log:
  machine.Log(registers[step.a]);
  NEXT;
branch:
  Burn(machine);
  if (++registers[step.a] % 3 != 0) pc += step.distance - 1;
  NEXT;
stop:
  return registers[step.a];
}

Value RunByLabels(const Instructions& code, Machine& machine) { return Thread(code.data(), &machine, nullptr); }
Value RunByTailCalls(const Instructions& code, Machine& machine) { return code[0].handler(code.data(), machine); }

std::string RandomPattern(Dice& dice, int size) {
  std::string pattern;
  for (int i = 0; i < size % 8; ++i)
    pattern += std::array{"a", "b", ".", "a*", "b*", ".*", "a?"}.at(static_cast<std::size_t>(dice.Below(7)));
  return pattern;
}

Value RunPattern(const std::string& pattern, Machine& machine) {
  Value found = 0;
  for (const Value cell : machine.cells) {
    char text[8];
    for (std::size_t i = 0; i < sizeof text; ++i) text[i] = static_cast<char>('a' + (cell >> i & 1));
    found = 2 * found + (Matches(pattern, {text, cell % 7}) ? 1 : 0);
  }
  return found;
}

}  // namespace interpreters

// NOLINTEND(readability-identifier-naming)
