#include <boost/hana/adapt_struct.hpp>
#include <boost/hana/define_struct.hpp>
#include <hotforge/store/directory.hpp>
#include <map>

#include "bytecodes.hpp"
#include "driver_support.hpp"
#include "library.h"
#include "trees.hpp"

namespace test::folding {
namespace {

using cpu::FromLambda;
using hotforge::Constants;

struct Settings {
  BOOST_HANA_DEFINE_STRUCT(Settings, (std::string, name), (std::vector<Settings>, parts), (long, size));
  long unlisted;
};

/// `read` gets a number from the constant, which must be folded, and must be what the host reads.
template <class T>
void CheckFolds(const T& constant, const auto& read) {
  const auto program = Define<long(Const<T>)>(FromLambda([read](const T& given) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse)
    const long number = read(given);
    return 2 * number + SeesConstant(number);
  }));
  CHECK(program(constant).value() == 2 * static_cast<long>(read(constant)) + 1);
}

TEST_CASE("every kind of constant that is keyed by its values folds") {
  CheckFolds(std::vector{4, 5, 6}, [](const auto& list) { return list.back() + std::ssize(list); });
  CheckFolds(std::string("a string that is too long to be kept inline"), [](const auto& text) { return text[9]; });
  CheckFolds(std::tuple('a', std::string("bc"), 7L),
             [](const auto& parts) { return std::get<1>(parts)[1] + std::get<2>(parts); });
  CheckFolds(std::vector<std::optional<int>>{{}, 3},
             [](const auto& list) { return list[0].value_or(10) + list[1].value_or(20); });
  CheckFolds(std::variant<char, std::vector<long>>(std::vector{8L}),
             [](const auto& form) { return std::get<1>(form)[0]; });
  CheckFolds(Settings{"x", {{"y", {}, 9, 0}}, 1, 0},
             [](const auto& top) { return top.parts[0].size + top.parts[0].name[0]; });
}

/// It cannot be default-constructed, copied or moved, and its first base has no fixed place.
struct Shared {
  long in_base = 0;
};
struct Awkward : virtual Shared {
  explicit Awkward(long value) : taps{value, 2} { in_base = value; }
  Awkward(const Awkward&) = delete;
  const long taps[2];
  std::map<std::string, int> table;
  std::pair<std::vector<bool>, std::string_view> pair{{}, "view"};
  mutable long written = 0;
};
struct MoreAwkward : Awkward {
  using Awkward::Awkward;
  long in_the_way = 5;
};

}  // namespace
}  // namespace test::folding

BOOST_HANA_ADAPT_STRUCT(test::folding::Awkward, in_base, taps, table, pair, written);

namespace test::folding {
namespace {

TEST_CASE("a Hana struct of any shape folds the members that have a fixed place") {
  const MoreAwkward awkward(77);
  CheckFolds<Awkward>(awkward, [](const auto& given) { return given.taps[0] + given.pair.second[1]; });
  CHECK(Define<long(Const<Awkward>)>(FromLambda([](const Awkward& given) { return given.in_base + given.taps[1]; }))(
            awkward)
            .value() == 79);
  CHECK(
      Define<long(Const<Awkward>)>(FromLambda([](const Awkward& given) { return ++given.written; }))(awkward).value() ==
      1);
}

TEST_CASE("a search in constant text folds") {
  CheckFolds(std::string("key=value"),
             [](const auto& text) { return text[text.find('=') + 1] + (text.find('?') == text.npos ? 1 : 0); });
}

TEST_CASE("what is not in such a key is read from the caller") {
  const auto program = Define<long(Const<Settings>)>(FromLambda([](const Settings& top) {
    return top.size + top.parts[0].unlisted + static_cast<long>(top.parts.capacity()) +
           (top.parts[0].parts.data() != nullptr ? 1000 : 0);
  }));
  Settings settings{"", {{"", {}, 0, 10}}, 100, 0};
  CHECK(program(settings).value() == 111);
  settings.parts[0].unlisted = 20;
  settings.parts[0].parts.reserve(1);
  settings.parts.reserve(5);
  CHECK(program(settings).value() == 1125);
  CHECK(program.Stats().compiles == 1);
}

struct Ring {
  long value = 0;
  Ring* next = nullptr;
  const char* name = "";
  long visits = 0;
  friend void HotforgeConstants(Constants& keep, const Ring& ring) { keep(ring.value, ring.next, ring.name); }
};

[[gnu::noinline]] const Ring* Advance(const Ring& ring, long steps, long depth, long& sum) {
  sum += ring.value * depth + static_cast<long>(std::strlen(ring.name));
  ++ring.next->visits;
  const Ring* last = steps == 0 ? &ring : Advance(*ring.next, steps - 1, depth + 1, sum);
  return CountInLibrary(), last;
}

TEST_CASE("a cycle is followed any number of times, and the pointers that come out are the caller's") {
  const auto advance = Define<const Ring*(Const<Ring>, long, long&)>(
      FromLambda([](const Ring& ring, long steps, long& sum) { return Advance(ring, steps, 0, sum); }));
  for (int twin = 0; twin < 2; ++twin) {
    std::vector<Ring> rings(3);
    for (std::size_t i = 0; i < 3; ++i) rings[i] = {static_cast<long>(i) + 1, &rings[(i + 1) % 3], "ring"};
    long want = 0;
    long got = 0;
    CHECK(advance(rings[0], 100, got).value() == Advance(rings[0], 100, 0, want));
    CHECK(got == want);
    CHECK(rings[1].visits == 68);
  }
  CHECK(advance.Stats().compiles == 1);
}

TEST_CASE("a long chain is right, whether it is unrolled or too deep for that") {
  std::vector<Ring> rings;
  SUBCASE("unrolled") { rings.resize(300); }
  SUBCASE("too deep") { rings.resize(kSanitized ? 20'000 : 100'000); }
  for (std::size_t i = 0; i + 1 < rings.size(); ++i) rings[i] = {static_cast<long>(i), &rings[i + 1]};
  const auto total = [](const Ring& first) {
    long sum = 0;
    for (const Ring* ring = &first; ring != nullptr; ring = ring->next) sum += ring->value ^ ring->visits;
    return sum;
  };
  const auto program = Define<long(Const<Ring>)>(FromLambda(total), {.max_specialized_instructions = 4000});
  CHECK(program(rings[0]).value() == total(rings[0]));
}

TEST_CASE("a program says what did not fold, with source lines") {
  const std::vector<interpreters::Row> rows{{'v', 0, 0, 0}};
  interpreters::Machine machine;
  using Prototype = interpreters::Value(Const<std::vector<interpreters::Row>>, interpreters::Machine&);
  const auto counting =
      Define<Prototype>(FromLambda([](const auto& given, auto&) { return given[given[0].visits].visits + 0UL; }));
  const auto lease = counting.Get(rows, machine).value();
  CHECK_SAYS(lease.executable().not_folded(),
             "reads the member at offset 8 of interpreters::Row at run time, since it is not listed");
  CHECK_LACKS(lease.executable().not_folded(), "without optimization");

  interpreters::Dice dice;
  const interpreters::Instructions code = interpreters::RandomInstructions(dice, 400);
  const auto tight = Compiled<interpreters::Value(Const<interpreters::Instructions>, interpreters::Machine&),
                              interpreters::RunByTable>({.max_specialized_instructions = 200})
                         .Get(code, machine)
                         .value();
  CHECK_SAYS(tight.executable().not_folded(), "drivers/bytecodes.cpp:");
  CHECK_SAYS(tight.executable().not_folded(), "a loop stays a loop, since unrolling it would pass the budget");
}

struct Hook {
  int (*test)(long);
  friend void HotforgeConstants(Constants& keep, const Hook& hook) { keep(hook.test); }
};

TEST_CASE("a function goes into a store by what it is, and one with no bitcode stays an indirect call") {
  const TemporaryDirectory folder;
  const auto run = [&](int (*test)(long), int wanted) {
    hotforge::Cache cache(cpu::Backend::Create().value(), hotforge::Strict{},
                          {.store = std::make_shared<hotforge::DirectoryStore>(folder.path()), .warn = nullptr});
    const auto program = cache.Define<int(Const<Hook>, Const<long>)>(
        "f", FromLambda([](const Hook& hook, long x) { return hook.test(x); }));
    CHECK(program({test}, 5).value() == wanted);
    return cache.Stats().store_hits;
  };
  const auto negated = [](long x) { return static_cast<int>(-x); };
  for (const std::uint64_t hits : {0U, 1U}) {
    CHECK(run(SeesConstant, 1) == hits);
    CHECK(run(negated, -5) == hits);
    CHECK(run(ForeignSeesConstant, 0) == hits);
  }
}

TEST_CASE("one warning says that nothing of an argument folded") {
  std::vector<std::string> warnings;
  hotforge::Cache cache(cpu::Backend::Create().value(), hotforge::Strict{},
                        {.warn = [&](std::string_view line) { warnings.emplace_back(line); }});
  const auto visits =
      cache.Define<long(Const<Ring>)>("visits", FromLambda([](const Ring& ring) { return ring.visits; }));
  const auto value = cache.Define<long(Const<Ring>)>("value", FromLambda([](const Ring& ring) { return ring.value; }));
  for (const long number : {1, 2})
    CHECK(visits({.value = number}).value() + value({.value = number}).value() == number);
  REQUIRE_MESSAGE(warnings.size() == 1, warnings.back());
  CHECK_SAYS(warnings[0], "visits(graph(2 nodes, #");
  CHECK_SAYS(warnings[0], "nothing of argument 0 was folded");

  using Map = std::map<std::string, long>;
  CHECK(cache.Define<long(Const<Map>)>("map", FromLambda([](const Map& map) { return map.at("a"); }))({{"a", 1}})
            .value() == 1);
  CHECK(warnings.size() == 2);
}

}  // namespace
}  // namespace test::folding
