// A small register machine, which HOTFORGE_LOOP gives a JIT. It counts the steps of Collatz sequences, first
// interpreted and then with compiled code taking over in the middle of the run.

#include <hotforge/loop.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>

namespace {

enum class Op : std::uint8_t { kSet, kMove, kAdd, kTimes, kDivide, kRemainder, kIfEqual, kIfLess, kJump, kReturn };
enum Register : std::uint8_t { kLimit, kStart, kValue, kSteps, kOne, kParity, kRegisters };

struct Instruction {
  Op op;
  Register a{}, b{}, c{};
  int number = 0;  // This is a constant, or the distance of a jump from the next instruction.
};

long Run(const Instruction* pc, std::array<long, kRegisters> r) {
  for (;;) {
    HOTFORGE_LOOP(pc);
    const Instruction i = *pc++;
    switch (i.op) {
      case Op::kSet: r[i.a] = i.number; break;
      case Op::kMove: r[i.a] = r[i.b]; break;
      case Op::kAdd: r[i.a] = r[i.b] + r[i.c]; break;
      case Op::kTimes: r[i.a] = r[i.b] * i.number; break;
      case Op::kDivide: r[i.a] = r[i.b] / i.number; break;
      case Op::kRemainder: r[i.a] = r[i.b] % i.number; break;
      case Op::kIfEqual: pc += r[i.a] == r[i.b] ? i.number : 0; break;
      case Op::kIfLess: pc += r[i.a] < r[i.b] ? i.number : 0; break;
      case Op::kJump: pc += i.number; break;
      case Op::kReturn: return r[i.a];
    }
  }
}

constexpr auto kCollatz = std::to_array<Instruction>({
    {Op::kSet, kOne, {}, {}, 1},
    {Op::kAdd, kStart, kStart, kOne},  // For each start up to the limit,
    {Op::kMove, kValue, kStart},
    {Op::kIfEqual, kValue, kOne, {}, 8},  // while the value is not 1,
    {Op::kAdd, kSteps, kSteps, kOne},
    {Op::kRemainder, kParity, kValue, {}, 2},
    {Op::kIfEqual, kParity, kOne, {}, 2},
    {Op::kDivide, kValue, kValue, {}, 2},  // halve an even one,
    {Op::kJump, {}, {}, {}, -6},
    {Op::kTimes, kValue, kValue, {}, 3},  // and triple an odd one and add 1.
    {Op::kAdd, kValue, kValue, kOne},
    {Op::kJump, {}, {}, {}, -9},
    {Op::kIfLess, kStart, kLimit, {}, -12},
    {Op::kReturn, kSteps},
});

long TimedRun(const char* name) {
  const auto start = std::chrono::steady_clock::now();
  const long steps = Run(kCollatz.data(), {500'000});
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("%s: %ld steps in %.2f s\n", name, steps, time.count());
  return steps;
}

}  // namespace

int main() {
  hotforge_enable_loops(0);
  const long expected = TimedRun("interpreted");
  hotforge_enable_loops(1);
  return TimedRun("with the JIT") == expected ? 0 : 1;
}
