// Ordinary code that folding could easily get wrong. It is built at -O2, so that the host's IR has inferred attributes.
#include <boost/hana/adapt_struct.hpp>
#include <hotforge/constants.hpp>

#include "driver_support.hpp"

namespace test::hazards {

struct Empty {};
struct AfterEmptyBase : Empty {
  long scale;
  long bias;
};
struct AfterEmptyMember {
  long scale;
  std::less<> order;
  long bias;
};
struct InPadding {
  long scale;
  char sign;
  Empty empty;
  char bias;
};

}  // namespace test::hazards

BOOST_HANA_ADAPT_STRUCT(test::hazards::AfterEmptyBase, scale);
BOOST_HANA_ADAPT_STRUCT(test::hazards::AfterEmptyMember, scale);
BOOST_HANA_ADAPT_STRUCT(test::hazards::InPadding, scale, sign);

namespace test::hazards {

// NOLINTBEGIN(misc-use-internal-linkage): Clang would otherwise fit these to their one caller.
std::array<long, 64> table;

[[gnu::noinline]] void Fill(long* out, int count, long first) {
  for (int i = 0; i < count; ++i) out[i] = first + i;
}

[[gnu::noinline]] long Total(const long* in, int count) {
  long total = 0;
  for (int i = 0; i < count; ++i) total += in[i];
  return total;
}
// NOLINTEND(misc-use-internal-linkage)

namespace {

using cpu::FromLambda;
using hotforge::Constants;
using Text = std::string_view;

TEST_CASE("a helper that gets a constant and a global's address still reads and writes that global") {
  const auto writes = [](int count, long x) { return table[1] = -1, Fill(table.data(), count, x), table[1]; };
  CHECK(Define<long(Const<int>, long)>(FromLambda(writes))(4, 100).value() == 101);
  const auto reads = [](int count, long x) {
    table = {x};
    const long first = Total(table.data(), count);
    table[0] = 2 * x;
    const long second = Total(table.data(), count);
    return table[0] = 0, 1000 * first + second;
  };
  CHECK(Define<long(Const<int>, long)>(FromLambda(reads))(4, 7).value() == 7014);
}

template <class T>
void CheckReadsBias(T given) {
  const auto program = Define<long(Const<T>)>(FromLambda([](const T& t) { return 100 * t.scale + t.bias; }));
  CHECK(program(given).value() == 207);
  given.bias = 8;
  CHECK(program(given).value() == 208);
}

TEST_CASE("a member that Hana was not told of is the caller's, even after something empty") {
  CheckReadsBias(AfterEmptyBase{{}, 2, 7});
  CheckReadsBias(AfterEmptyMember{2, {}, 7});
  CheckReadsBias(InPadding{2, 1, {}, 7});
}

TEST_CASE("a question about a constant's address is answered for the caller's") {
  const auto is_null = Define<bool(Const<Text>)>(FromLambda([](Text text) { return text.data() == nullptr; }));
  CHECK(is_null(Text()).value());
  CHECK_FALSE(is_null("").value());

  static constexpr std::array kUsual{1, 2, 3};
  using Numbers = std::array<int, 3>;
  const auto is_usual =
      Define<bool(Const<Numbers>)>(FromLambda([](const Numbers& given) { return &given == &kUsual; }));
  CHECK(is_usual(kUsual).value());
  CHECK_FALSE(is_usual(Numbers(kUsual)).value());

  const Text line = "let x = 1";
  const auto check = [](auto function, Text a, Text b) {
    CHECK(Define<long(Const<Text>, Const<Text>)>(FromLambda(function))(a, b).value() == function(a, b));
    CHECK(Define<long(Const<Text>, Text)>(FromLambda(function))(a, b).value() == function(a, b));
  };
  check([](Text a, Text b) { return a.data() == b.data() ? 1L : 0L; }, line, line);
  check([](Text a, Text b) { return a.end() == b.begin() ? 1L : 0L; }, line.substr(0, 3), line.substr(3));
  check([](Text a, Text b) { return b.data() - a.data() == 4 ? 1L : 0L; }, line, line.substr(4, 1));
  check([](Text a, Text b) { return long{a[static_cast<std::size_t>(b.data() - a.data() - 1)]}; }, line,
        line.substr(4, 1));
}

TEST_CASE("a result that owns memory is whole, whether it points into itself or is left by an exception") {
  const auto squares = Define<std::vector<long>(Const<int>, long)>(FromLambda([](int count, long most) {
    std::vector<long> made(static_cast<std::size_t>(count));
    for (long i = 0; long& square : made) square = i * i > most ? throw std::range_error("too large") : i * i, ++i;
    return made;
  }));
  CHECK(squares(4, 9).value() == std::vector<long>{0, 1, 4, 9});
  CHECK_THROWS_AS(squares(4, 8).IgnoreError(), std::range_error);
  const auto dashes = Define<std::string(Const<char>, std::size_t)>(
      FromLambda([](char dash, std::size_t count) { return std::string(count, dash); }));
  for (const std::size_t count : {3U, 300U}) CHECK(dashes('-', count).value() == std::string(count, '-'));
}

struct Style {
  long width;
  friend void HotforgeConstants(Constants& keep, const Style& style) { keep(style.width); }
};
using Theme = std::array<Style, 24>;

[[gnu::noinline]] long Draw(const std::same_as<Style> auto*... styles) { return (styles->width + ...); }

template <std::size_t... I>
long DrawChosen(const Theme& theme, const Style* custom, unsigned mask, std::index_sequence<I...> /*positions*/) {
  return Draw(((mask >> I & 1) != 0 ? custom : &theme[I])...);
}

TEST_CASE("many independent choices between a node and a run-time pointer do not multiply without end") {
  const auto draw = [](const Theme& theme, const Style* custom, unsigned mask) {
    return DrawChosen(theme, custom, mask, std::make_index_sequence<std::tuple_size_v<Theme>>());
  };
  Theme theme{};
  theme.fill({1});
  const Style custom{1000};
  CHECK(Define<long(Const<Theme>, const Style*, unsigned)>(FromLambda(draw))(theme, &custom, 5).value() == 2022);
}

/// One arm of a CASE, which has a large buffer on the stack.
struct Arm {
  [[nodiscard]] long Run(long x, int count) const {
    std::array<long, 4096> batch;  // NOLINT(*-member-init)
    Fill(batch.data(), count, x);
    return x == key || next == nullptr ? batch[1] : next->Run(x, count) + batch[0];
  }
  friend void HotforgeConstants(Constants& keep, const Arm& arm) { keep(arm.key, arm.next); }

  long key = 0;
  const Arm* next = nullptr;
};

TEST_CASE("a call takes no stack for the nodes that it does not reach") {
  std::vector<Arm> arms(300);
  for (std::size_t i = 0; i + 1 < arms.size(); ++i) arms[i] = {static_cast<long>(i), &arms[i + 1]};
  const auto run = Define<long(Const<Arm>, long, int)>(cpu::FromKernel<&Arm::Run>()).Get(arms[0], 2, 8).value();
  long result = 0;
  CHECK_FALSE(CancellableThread([&] { result = run(arms[0], 2, 8); }, 1 << 20).JoinAndSayIfCancelled());
  CHECK(result == 7);
}

}  // namespace
}  // namespace test::hazards
