// Code for a Stable object gives the interpreter's own answer for any object. HOTFORGE_TEST_SEEDS says how many to try.
#include <hotforge/testing/manual_clock.hpp>

#include "bytecodes.hpp"
#include "driver_support.hpp"
#include "editable.hpp"
#include "trees.hpp"

namespace test::stable_edits {
namespace {

using namespace interpreters;
using namespace interpreters::editable;
using hotforge::Stable;

Machine RandomMachine(Dice& dice) {
  return {.cells = {dice.random(), dice.random(), dice.random(), dice.random()}, .fuel = 20};
}

/// Makes the first guard of a call fail, then the second, and so on. `compare` makes one call.
void FailEachGuard(std::int64_t& left, const auto& compare) {
  std::int64_t guard = 0;
  do {
    left = ++guard;
    CAPTURE(guard);
    compare();
  } while (left <= 0);
  CHECK(guard > 1);
  left = 0;
}

/// Two equal programs, which get the same edits. The interpreter runs one, and compiled code the other.
template <class Engine, auto Interpreter>
class Twins {
 public:
  /// `seed` draws the program, and `round` the edits and the inputs.
  explicit Twins(unsigned seed, unsigned round = 0)
      : dice_{std::mt19937(round)}, plain_(Draw(seed)), specialized_(Draw(seed)) {}

  Engine& engine() { return specialized_; }

  void Edit() {
    const Value choice = dice_.random();
    plain_.Edit(choice);
    specialized_.Edit(choice);
  }

  /// Returns how often the code did not know what steered it.
  long Compare(const auto& code, bool edits_itself) {
    const Machine start = RandomMachine(dice_);
    edited<Engine> = edits_itself ? &plain_ : nullptr;
    const Effects want = EffectsOf(start, [&](Machine& machine) { return Interpreter(plain_, machine); });
    edited<Engine> = edits_itself ? &specialized_ : nullptr;
    unfolded = 0;
    const Effects got = EffectsOf(start, [&](Machine& machine) { return code(specialized_, machine); });
    edited<Engine> = nullptr;
    REQUIRE((got == want));
    return unfolded;
  }

 private:
  static Engine Draw(unsigned seed) {
    Dice dice{std::mt19937(seed)};
    return Engine(dice);
  }

  Dice dice_;
  Engine plain_;
  Engine specialized_;
};

/// A Lease keeps running the first code, so every edit meets that code's guards.
template <class Engine, auto Interpreter>
void CompareUnderEdits() {
  for (unsigned seed = 0; seed < SeedCount(2); ++seed) {
    CAPTURE(seed);
    std::int64_t left = 0;
    const auto program =
        Compiled<Value(Stable<Engine>, Machine&), Interpreter>({.guards_until_exit = seed % 2 != 0 ? &left : nullptr});
    Twins<Engine, Interpreter> first(seed);
    Machine unused;
    const auto code = program.Get(first.engine(), unused).value();
    for (int input = 0; input < 8; ++input)
      CHECK_MESSAGE(first.Compare(code, false) == 0, code.executable().not_folded());
    CHECK(program.Stats().exits == 0);

    for (unsigned round = 0; round < 100; ++round) {
      CAPTURE(round);
      first.Edit();
      first.Compare(code, round % 2 != 0);
      Twins<Engine, Interpreter> twins(seed, round);
      for (int call = 0; call < 4; ++call) {
        if (round % 2 == 0) twins.Edit();
        twins.Compare(code, round % 2 != 0);
      }
    }
    CHECK(program.Stats().exits > 0);
    if (seed % 2 == 0) continue;
    for (const bool edits_itself : {false, true})
      FailEachGuard(left, [&] { Twins<Engine, Interpreter>(seed).Compare(code, edits_itself); });
  }
}

TEST_CASE("a Stable tree with a switch is edited") { CompareUnderEdits<SwitchTree, RunSwitchTree>(); }
TEST_CASE("a Stable tree of virtual nodes is edited") { CompareUnderEdits<VirtualTree, RunVirtualTree>(); }
TEST_CASE("Stable bytecode with jumps is edited") { CompareUnderEdits<Bytecode, RunWithLocalPlace>(); }
TEST_CASE("a Stable machine that holds its index is edited") { CompareUnderEdits<Bytecode, RunWithMemberIndex>(); }
TEST_CASE("a Stable machine that holds its pointer is edited") { CompareUnderEdits<Bytecode, RunWithMemberPointer>(); }
TEST_CASE("a Stable list of functions is edited") { CompareUnderEdits<FunctionList, RunFunctionList>(); }
TEST_CASE("a Stable message with a read-only layout is edited") { CompareUnderEdits<Message, RunMessage>(); }
TEST_CASE("a Stable list of variants is edited") { CompareUnderEdits<Variants, RunVariants>(); }
TEST_CASE("a Stable list of closures is edited") { CompareUnderEdits<Closures, RunClosures>(); }

template <auto Interpreter>
void CompareWithListedCode() {
  for (unsigned seed = 0; seed < SeedCount(2); ++seed) {
    CAPTURE(seed);
    std::int64_t left = 0;
    const auto program =
        Compiled<Value(Const<Bytecode>, Machine&), Interpreter>({.guards_until_exit = seed % 2 != 0 ? &left : nullptr});
    const auto call = [&](const Bytecode& vm, Machine& machine) { return program(vm, machine).value(); };
    Twins<Bytecode, Interpreter> twins(seed);
    for (int input = 0; input < 8; ++input) CHECK(twins.Compare(call, false) == 0);
    if (seed % 2 != 0) FailEachGuard(left, [&] { Twins<Bytecode, Interpreter>(seed).Compare(call, false); });
    CHECK(program.Stats().compiles == 1);
  }
}

TEST_CASE("a Const machine folds although its index is an unlisted member") {
  CompareWithListedCode<RunWithMemberIndex>();
}
TEST_CASE("a Const machine folds although its pointer is an unlisted member") {
  CompareWithListedCode<RunWithMemberPointer>();
}

TEST_CASE("a Stable object that keeps changing costs a bounded number of compiles, and later gets code again") {
  const auto clock = std::make_shared<hotforge::testing::ManualClock>();
  hotforge::Cache cache(cpu::Backend::Create().value(), hotforge::Strict{}, {.clock = clock});
  const auto program =
      cache.Define<Value(Stable<Variants>, Machine&)>("f", cpu::FromKernel<RunVariants>(), RunVariants);
  const auto call = [&](const Variants& steps, Machine& machine) { return program(steps, machine).value(); };
  Twins<Variants, RunVariants> twins(1);
  for (int round = 0; round < 500; ++round) {
    for (int edit = 0; edit < 8; ++edit) twins.Edit();
    for (int input = 0; input < 3; ++input) twins.Compare(call, false);
  }
  CHECK(program.Stats().compiles <= 10);

  clock->Advance(std::chrono::hours(1));
  for (int input = 0; input < 3000; ++input) twins.Compare(call, false);
  const hotforge::Stats settled = program.Stats();
  twins.Compare(call, false);
  CHECK(program.Stats().hits == settled.hits + 1);
  CHECK(program.Stats().exits == settled.exits);
}

/// Compiles for one random program, and gives that code others.
template <class Object, auto Interpreter>
void CompareOnOtherPrograms(const auto& draw, const auto& as_argument) {
  for (unsigned seed = 0; seed < SeedCount(1); ++seed) {
    CAPTURE(seed);
    std::int64_t left = 0;
    const auto compiled = Compiled<Value(Stable<Object>, Machine&), Interpreter>(
        {.max_specialized_instructions = seed % 3 == 2 ? 150U : 40'000U,
         .guards_until_exit = seed % 2 == 0 ? &left : nullptr});
    Dice dice{std::mt19937(seed)};
    const auto first = draw(dice, 12);
    Machine start = RandomMachine(dice);
    const auto code = compiled.Get(as_argument(first), start).value();
    const auto compare = [&](const auto& program) {
      const Effects want =
          EffectsOf(start, [&](Machine& machine) { return Interpreter(as_argument(program), machine); });
      REQUIRE((EffectsOf(start, [&](Machine& machine) { return code(as_argument(program), machine); }) == want));
    };
    if (seed % 2 == 0) FailEachGuard(left, [&] { compare(first); });
    for (unsigned other = 0; other < 100; ++other) {
      CAPTURE(other);
      // Programs from one seed start alike.
      Dice again{std::mt19937(other % 2 == 0 ? seed : other)};
      start = RandomMachine(dice);
      compare(draw(again, 1 + dice.Below(20)));
    }
  }
}

TEST_CASE("code for one Stable tree runs any other") {
  const std::identity as_it_is;
  CompareOnOtherPrograms<Node, RunNodes>(RandomNodes, [](const auto& root) -> const Node& { return *root; });
  CompareOnOtherPrograms<const Cell*, RunCells>(RandomCells, [](const auto& root) { return root.get(); });
  CompareOnOtherPrograms<Term, RunTerm>(RandomTerm, as_it_is);
  CompareOnOtherPrograms<std::vector<Row>, RunRows>(RandomRows, as_it_is);
}

TEST_CASE("code for one Stable list of instructions runs any other") {
  const std::identity as_it_is;
  CompareOnOtherPrograms<std::span<const std::uint8_t>, RunBytes>(RandomBytes, as_it_is);
  CompareOnOtherPrograms<Instructions, RunByTable>(RandomInstructions, as_it_is);
  CompareOnOtherPrograms<Instructions, RunByLabels>(RandomInstructions, as_it_is);
  CompareOnOtherPrograms<Instructions, RunByTailCalls>(RandomInstructions, as_it_is);
  CompareOnOtherPrograms<std::string, RunPattern>(RandomPattern, as_it_is);
}

}  // namespace
}  // namespace test::stable_edits
