// Runs random programs through compiled code and through the interpreter itself. HOTFORGE_TEST_SEEDS says how many.
#include "../../backends/cpu/runtime/backend/hot_paths.hpp"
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

/// Compiles for a profile that is drawn at random, so that the paths which run are cold as often as not.
template <class Constant, auto Interpreter>
void CompareUnderAProfile(unsigned seed, const auto& draw, const auto& as_argument) {
  Dice dice{std::mt19937(seed)};
  const auto program = draw(dice, 1 + dice.Below(60));
  const auto paths = std::make_shared<cpu::detail::HotPaths>();
  paths->cells.resize(2);
  for (std::uint64_t node = 0; node < 200; ++node) {
    for (std::int64_t word = 0; word < (node < 4 ? 256 : 8); ++word) {
      const bool is_hot = node == 0 || dice.random() % (4 + seed % 16) != 0;
      for (std::int64_t byte = 0; is_hot && byte < 8; ++byte) paths->cells[0].push_back({node, 8 * word + byte});
    }
  }
  Machine unused;
  hotforge::Specialization spec =
      Compiled<Value(Const<Constant>, Machine&), Interpreter>().Specialize(as_argument(program), unused).value();
  hotforge::detail::KeyAccess::SetProfile(spec, paths);
  const cpu::Backend backend = cpu::Backend::Create().value();
  const cpu::Source source = cpu::FromKernel<Interpreter>().template For<Value(Const<Constant>, Machine&)>();
  cpu::Backend::Unit unit = backend.Lower(source, spec).value();
  const cpu::Executable code = backend.Load(backend.Emit(unit, spec).value(), spec, unit).value();
  CHECK_SAYS(code.not_folded(), "only the paths that ran");
  for (int input = 0; input < 8; ++input) {
    const Machine start{.cells = {dice.random(), dice.random(), dice.random(), dice.random()}};
    using Passed = hotforge::detail::Passed<Const<Constant>>;
    REQUIRE((EffectsOf(start, [&](Machine& machine) {
               Passed constant = as_argument(program);
               return code.Call<Value(Passed, Machine&)>(constant, machine);
             }) == EffectsOf(start, [&](Machine& machine) { return Interpreter(as_argument(program), machine); })));
  }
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
    if (seed % 3 != 0) CompareUnderAProfile<Constant, Interpreter>(seed, draw, as_argument);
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
