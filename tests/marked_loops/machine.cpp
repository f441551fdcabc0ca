#include "machine.hpp"

#include <hotforge/loop.h>

#include <cmath>

namespace test::guest {
namespace {

double RealOf(const Value& value) { return value.is_real ? value.real : static_cast<double>(value.whole); }
std::uint64_t BitsOf(const Value& value) { return static_cast<std::uint64_t>(value.whole); }
Value Whole(std::uint64_t bits) { return {.whole = static_cast<std::int64_t>(bits)}; }

[[gnu::noinline]] void Fill(std::array<std::uint32_t, 4>& words, std::uint64_t bits) {
  for (std::uint32_t& word : words) word = static_cast<std::uint32_t>((bits = bits * 6364136223846793005 + 1) >> 32);
}

// It is too large for Clang to inline at all of its calls, and its array must outlast an exit.
std::uint64_t Mix(std::uint64_t bits, std::int32_t k) {
  std::array<std::uint32_t, 4> words{};
  Fill(words, bits);
  if (words[0] % 1024 == 0) words[1] ^= words[2];
  return (words[static_cast<std::size_t>(k) % words.size()] + words[1]) % 1000;
}

void CallHost(Machine& m, std::int32_t k) {
  struct Cleanup {  // NOLINT(cppcoreguidelines-special-member-functions)
    Machine& m;
    ~Cleanup() { ++m.cleanups; }
  } const cleanup{m};
  m.host(m, k);
}

void TryHost(Machine& m, const Instruction& i) {
  try {
    m.host(m, i.k);
  } catch (std::int64_t thrown) {
    m.registers[i.a] = {.whole = thrown};
  }
}

/// Runs one instruction, and returns the distance to the next.
template <Op kOp>
[[gnu::always_inline]] inline std::ptrdiff_t Execute(Machine& m, Instruction* pc) {
  const Instruction i = *pc;
  const std::int32_t k = i.k;
  ++m.steps;
  m.compiled_steps += __builtin_constant_p(k);
  Value& a = m.registers[i.a];
  const Value b = m.registers[i.b];
  const Value c = m.registers[i.c];
  switch (kOp) {
    case Op::kSet: a = {.whole = k}; break;
    case Op::kAdd:
      a = b.is_real || c.is_real ? Value{.is_real = true, .real = std::fmin(RealOf(b) + RealOf(c), 1e9)}
                                 : Whole(BitsOf(b) + BitsOf(c));
      break;
    case Op::kMix: a = Whole(Mix(BitsOf(b), k)); break;
    case Op::kRemainder: a = Whole(c.whole != 0 ? BitsOf(b) % BitsOf(c) : 0); break;
    case Op::kToReal: a = {.is_real = true, .real = RealOf(b) / 2}; break;
    case Op::kLoad: a = m.memory[BitsOf(b) % m.memory.size()]; break;
    case Op::kStore: m.memory[BitsOf(b) % m.memory.size()] = a; break;
    case Op::kIfLess: return (a.is_real || b.is_real ? RealOf(a) < RealOf(b) : a.whole < b.whole) ? 1 + k : 1;
    case Op::kRepeat: return --m.fuel > 0 && !m.stop.load(std::memory_order_relaxed) ? 1 + k : 1;
    case Op::kCall: m.returns[m.depth++] = pc + 1; return 1 + k;
    case Op::kReturn: return m.returns[--m.depth] - pc;
    case Op::kPatch: pc[1 + k].b = static_cast<std::uint8_t>(BitsOf(c) % m.registers.size()); break;
    case Op::kHost: CallHost(m, k); break;
    case Op::kTry: TryHost(m, i); break;
    case Op::kHalt: break;
  }
  return 1;
}

// clang-format off
#define FOR_EACH_OP(X) \
  X(kSet) X(kAdd) X(kMix) X(kRemainder) X(kToReal) X(kLoad) X(kStore) X(kIfLess) X(kRepeat) X(kCall) X(kReturn) \
  X(kPatch) X(kHost) X(kTry)
#define CASE(name) case Op::name: return Execute<Op::name>(m, pc);
// clang-format on

/// Returns 0 at the end.
[[gnu::always_inline]] inline std::ptrdiff_t Dispatch(Machine& m, Instruction* pc) {
  switch (pc->op) {
    FOR_EACH_OP(CASE)
    case Op::kHalt: break;
  }
  return 0;
}

std::int64_t RunWithPointer(Machine& m, Instruction* pc) {
  for (;;) {
    HOTFORGE_LOOP(pc);
    if (pc->op == Op::kHalt) return m.registers[0].whole;
    pc += Dispatch(m, pc);
  }
}

std::int64_t RunWithIndex(Machine& m, Instruction* code) {
  for (int index = 0; code[index].op != Op::kHalt;) {
    HOTFORGE_LOOP(&code[index]);
    index += static_cast<int>(Dispatch(m, &code[index]));
  }
  return m.registers[0].whole;
}

bool StepInMemory(Machine& m) {
  HOTFORGE_LOOP(m.pc);
  Instruction* const pc = m.pc;
  const std::ptrdiff_t distance = Dispatch(m, pc);
  m.pc = pc + distance;
  return pc->op != Op::kHalt;
}

std::int64_t RunInMemory(Machine& m, Instruction* start) {
  for (m.pc = start; StepInMemory(m);) {
  }
  return m.registers[0].whole;
}

/// The host and compiled code must share its array.
std::int64_t RunWithLocalArray(Machine& m, Instruction* pc) {
  std::array<Instruction*, 2> recent{};
  for (std::size_t count = 0;; ++count) {
    HOTFORGE_LOOP(pc);
    recent[count % recent.size()] = pc;
    if (pc->op == Op::kHalt) return recent[count % recent.size()] == pc ? m.registers[0].whole : -1;
    pc += Dispatch(m, pc);
  }
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"
// NOLINTBEGIN(bugprone-macro-parentheses,cppcoreguidelines-avoid-goto,modernize-avoid-c-arrays)
std::int64_t RunWithGoto(Machine& m, Instruction* pc) {
#define LABEL(name) &&name,
  static const void* const kLabels[] = {FOR_EACH_OP(LABEL) && halt};
#define NEXT()       \
  HOTFORGE_LOOP(pc); \
  goto* kLabels[static_cast<int>(pc->op)];
#define HANDLER(name)             \
  name:                           \
  pc += Execute<Op::name>(m, pc); \
  NEXT()
  NEXT()
  FOR_EACH_OP(HANDLER)
halt:
  return m.registers[0].whole;
}
// NOLINTEND(bugprone-macro-parentheses,cppcoreguidelines-avoid-goto,modernize-avoid-c-arrays)
#pragma GCC diagnostic pop

extern const std::array<Interpreter, 15> kHandlers;

template <Op kOp>
std::int64_t Handle(Machine& m, Instruction* pc) {
  pc += Execute<kOp>(m, pc);
  HOTFORGE_LOOP(pc);
  [[clang::musttail]] return kHandlers[static_cast<std::size_t>(pc->op)](m, pc);
}

std::int64_t Halt(Machine& m, Instruction* /*pc*/) { return m.registers[0].whole; }

#define ADDRESS(name) Handle<Op::name>,
const std::array<Interpreter, 15> kHandlers{FOR_EACH_OP(ADDRESS) Halt};

std::int64_t RunWithTailCalls(Machine& m, Instruction* pc) {
  return kHandlers[static_cast<std::size_t>(pc->op)](m, pc);
}

}  // namespace

std::int64_t RunUnmarked(Machine& machine, Instruction* start) {
  while (start->op != Op::kHalt) start += Dispatch(machine, start);
  return machine.registers[0].whole;
}

const std::array<Style, 6> kStyles{{{"a switch", RunWithPointer},
                                    {"an index", RunWithIndex},
                                    {"a pc in memory", RunInMemory},
                                    {"a local array", RunWithLocalArray},
                                    {"computed goto", RunWithGoto},
                                    {"tail calls", RunWithTailCalls}}};

}  // namespace test::guest
