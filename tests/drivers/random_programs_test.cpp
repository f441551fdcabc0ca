// Runs random programs through compiled code and through the interpreter itself. HOTFORGE_TEST_SEEDS says how many.
#include "bytecodes.hpp"
#include "driver_support.hpp"
#include "trees.hpp"

namespace test {
namespace {

using namespace interpreters;

/// Makes the first guard of a call fail, then the second, and so on.
template <class Constant, auto Interpreter>
void CompareAtEachExit(unsigned seed, std::size_t budget, const auto& draw, const auto& as_argument) {
  std::int64_t left = 0;
  const auto compiled = Compiled<Value(Const<Constant>, Machine&), Interpreter>(
      {.max_specialized_instructions = budget, .guards_until_exit = &left});
  Dice dice{std::mt19937(seed)};
  const auto program = draw(dice, 1 + dice.Below(20));
  const Machine start{.cells = {dice.random(), dice.random(), dice.random(), dice.random()}};
  const Effects want = EffectsOf(start, [&](Machine& machine) { return Interpreter(as_argument(program), machine); });
  std::int64_t guard = 0;
  do {
    left = ++guard;
    CAPTURE(guard);
    REQUIRE(
        (EffectsOf(start, [&](Machine& machine) { return compiled(as_argument(program), machine).value(); }) == want));
  } while (left <= 0);
  // The smallest budget may leave no code that has a guard.
  if (budget > 100) CHECK(guard > 1);
}

/// `draw` makes a program, and `as_argument` turns that into what the interpreter takes.
template <class Constant, auto Interpreter>
void CompareOnRandomPrograms(const auto& draw, const auto& as_argument) {
  const unsigned seeds = SeedCount(kSanitized ? 4 : 12);
  constexpr std::array<std::size_t, 4> kBudgets{40'000, 150, 40'000, 12};
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    const std::size_t budget = kBudgets.at(seed % kBudgets.size());
    const auto compiled =
        Compiled<Value(Const<Constant>, Machine&), Interpreter>({.max_specialized_instructions = budget});
    // The second program is equal to the first, at other addresses.
    for (int twin = 0; twin < 2; ++twin) {
      Dice dice{std::mt19937(seed)};
      const auto program = draw(dice, 1 + dice.Below(60));
      for (int input = 0; input < 8; ++input) {
        const Machine start{.cells = {dice.random(), dice.random(), dice.random(), dice.random()}};
        const Effects want =
            EffectsOf(start, [&](Machine& machine) { return Interpreter(as_argument(program), machine); });
        unfolded = 0;
        REQUIRE((EffectsOf(start, [&](Machine& machine) { return compiled(as_argument(program), machine).value(); }) ==
                 want));
        if (budget == kBudgets[0]) REQUIRE(unfolded == 0);
      }
    }
    CHECK(compiled.Stats().compiles == 1);
    if (seed % 3 == 0) CompareAtEachExit<Constant, Interpreter>(seed, budget, draw, as_argument);
  }
}

constexpr std::identity kAsItIs;

TEST_CASE("random trees of virtual nodes") {
  CompareOnRandomPrograms<Node, RunNodes>(RandomNodes, [](const auto& root) -> const Node& { return *root; });
}
TEST_CASE("random trees of C unions") {
  CompareOnRandomPrograms<const Cell*, RunCells>(RandomCells, [](const auto& root) { return root.get(); });
}
TEST_CASE("random trees of variants") { CompareOnRandomPrograms<Term, RunTerm>(RandomTerm, kAsItIs); }
TEST_CASE("random trees in one vector") { CompareOnRandomPrograms<std::vector<Row>, RunRows>(RandomRows, kAsItIs); }
TEST_CASE("random bytes on a stack machine") {
  CompareOnRandomPrograms<std::span<const std::uint8_t>, RunBytes>(RandomBytes, kAsItIs);
}
TEST_CASE("random instructions with a table of labels") {
  CompareOnRandomPrograms<Instructions, RunByTable>(RandomInstructions, kAsItIs);
}
TEST_CASE("random instructions that hold labels") {
  CompareOnRandomPrograms<Instructions, RunByLabels>(RandomInstructions, kAsItIs);
}
TEST_CASE("random instructions with tail calls") {
  CompareOnRandomPrograms<Instructions, RunByTailCalls>(RandomInstructions, kAsItIs);
}
TEST_CASE("random patterns") { CompareOnRandomPrograms<std::string, RunPattern>(RandomPattern, kAsItIs); }

}  // namespace
}  // namespace test
