// Listed data that is written during a call still gives the function's own answer.
#include <random>

#include "driver_support.hpp"
#include "library.h"

namespace test::exits {
namespace {

using cpu::FromLambda;
using hotforge::Constants;

struct Op {
  int code;
  mutable int operand;
  bool operator==(const Op&) const = default;
  friend void HotforgeConstants(Constants& keep, const Op& op) { keep(op.code, op.operand); }
};
using Ops = std::vector<Op>;

[[gnu::noinline]] void Patch(const Ops& ops, std::size_t place, long value) {
  ops[place % ops.size()].operand = static_cast<int>(value % 5);
}

long RunPatching(const Ops& ops, std::size_t place) {
  long sum = 0;
  for (const Op& op : ops) {
    if (op.code == 0) Patch(ops, place++, sum);
    sum = op.code == 1 ? 3 * sum + op.operand : sum + (op.operand == 2 ? 100 : 1);
  }
  return sum;
}

TEST_CASE("random programs that patch themselves") {
  const auto compiled = Compiled<long(Const<Ops>, std::size_t), RunPatching>();
  for (unsigned seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Ops ops(2 + random() % 12);
    for (Op& op : ops) op = {static_cast<int>(random() % 3), static_cast<int>(random() % 5)};
    for (std::size_t place = 0; place < ops.size(); ++place) {
      const std::array twins{ops, ops};
      CHECK(compiled(twins[0], place).value() == RunPatching(twins[1], place));
      CHECK((twins[0] == twins[1]));
    }
  }
}

void Accumulate(std::span<const int> in, int* out) {
  for (std::size_t i = 1; i < in.size(); ++i) out[i] = in[i] + in[i - 1];
}

TEST_CASE("the output may overlap a constant in any way") {
  const auto compiled = Compiled<void(Const<std::span<const int>>, int*), Accumulate>();
  for (std::size_t out = 0; out <= 12; ++out) {
    CAPTURE(out);
    std::vector<int> want(18, 1);
    std::vector<int> got = want;
    Accumulate(std::span(want).subspan(6, 6), &want[out]);
    REQUIRE(compiled(std::span(got).subspan(6, 6), &got[out]).ok());
    CHECK(got == want);
  }
}

struct Lazy {
  long slot = -1;
  Lazy* next = nullptr;
  friend void HotforgeConstants(Constants& keep, const Lazy& node) { keep(node.slot, node.next); }
};

void Resolve(Lazy& node) { node.slot = 2; }

TEST_CASE("a function that is not known may write the node that it gets") {
  const auto load = Define<long(Const<Lazy*>, void (*)(Lazy&))>(FromLambda([](Lazy* node, void (*resolve)(Lazy&)) {
    if (node->slot < 0) resolve(*node);
    return 10 * node->slot;
  }));
  Lazy node;
  CHECK(load(&node, Resolve).value() == 20);
}

TEST_CASE("a listed pointer may be made to lead elsewhere") {
  const auto splice = Define<long(Const<Lazy*>, Lazy*)>(FromLambda([](Lazy* first, Lazy* other) {
    if (other != nullptr) first->next = other;
    long digits = 0;
    for (const Lazy* node = first; node != nullptr; node = node->next) digits = 10 * digits + node->slot;
    return digits;
  }));
  Lazy second{2};
  Lazy first{1, &second};
  Lazy other{7, &second};
  CHECK(splice(&first, nullptr).value() == 12);
  CHECK(splice(&first, &other).value() == 172);
}

Lazy* by_another_way = nullptr;

TEST_CASE("a write that cannot be seen is named, and that signature's code then checks") {
  std::vector<std::string> warnings;
  hotforge::Cache cache(cpu::Backend::Create().value(), hotforge::Strict{},
                        {.warn = [&](std::string_view line) { warnings.emplace_back(line); }});
  const auto bump = cache.Define<long(Const<Lazy>)>("bump", FromLambda([](const Lazy& node) {
                                                      ++by_another_way->slot;
                                                      return node.slot;
                                                    }));
  Lazy node{1};
  by_another_way = &node;
  CHECK(bump(node).ok());
  REQUIRE(warnings.size() == 1);
  CHECK_SAYS(warnings[0], "the member at offset 0 of test::exits::(anonymous namespace)::Lazy is listed as constant");
  node.slot = 1;
  CHECK(bump(node).value() == 2);
  by_another_way = nullptr;
}

/// Holds a matcher's place, which its helpers move.
struct Scanner {
  const char* at;
  long unfolded = 0;
};

[[gnu::noinline]] long ReadNumber(Scanner& scanner) {
  long number = 0;
  for (; *scanner.at >= '0' && *scanner.at <= '9'; ++scanner.at) number = 10 * number + (*scanner.at - '0');
  scanner.unfolded += 1 - SeesConstant(number);
  return number;
}

TEST_CASE("a cursor that is passed by reference folds") {
  const auto run = Define<long(Const<std::string>, long)>(FromLambda([](const std::string& text, long x) {
    Scanner scanner{text.c_str()};
    while (const char operation = *scanner.at++)
      x = operation == '+' ? x + ReadNumber(scanner) : x * ReadNumber(scanner);
    return scanner.unfolded == 0 ? x : -1;
  }));
  CHECK(run("+12*3+400", 1).value() == 439);
}

/// A recursive function of an interpreted language, which has a large buffer on a path that it does not take.
struct Step {
  const Step* next = nullptr;
  const Step* rare = nullptr;
  friend void HotforgeConstants(Constants& keep, const Step& step) { keep(step.next, step.rare); }
};

[[gnu::noinline]] long FormatNumber(const Step& step, long n) {
  std::array<char, 4096> text{};
  return std::snprintf(text.data(), text.size(), "%ld", n) + (step.next != nullptr ? 1 : 0);
}

[[gnu::noinline]] long Descend(const Step& step, long n, std::uintptr_t& deepest) {
  if (n < 0) return FormatNumber(*step.rare, n);
  const volatile char here = 0;
  deepest = reinterpret_cast<std::uintptr_t>(&here);
  return n == 0 ? here : (3 * Descend(*step.next, n - 1, deepest) + n) % 1000003;
}

TEST_CASE("a level of recursion takes at most twice the function's stack") {
  Step rare;
  Step step{&step, &rare};
  const auto compiled = Compiled<long(Const<Step>, long, std::uintptr_t&), Descend>();
  std::array<std::uintptr_t, 4> ends{};
  CHECK(compiled(step, 100, ends[0]).value() == Descend(step, 100, ends[1]));
  CHECK(compiled(step, 1100, ends[2]).value() == Descend(step, 1100, ends[3]));
  if (!kSanitized) CHECK(ends[0] - ends[2] <= 2 * (ends[1] - ends[3]));
}

}  // namespace
}  // namespace test::exits
