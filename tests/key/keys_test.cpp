#include <boost/hana/adapt_struct.hpp>
#include <boost/hana/define_struct.hpp>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <set>
#include <unordered_map>

#include "fake.hpp"

namespace test {

enum class Mode : std::uint8_t { kWrap, kClamp };

struct Padded {
  BOOST_HANA_DEFINE_STRUCT(Padded, (char, small), (double, large));
};

struct Settings {
  Mode mode{};
  std::vector<Padded> stages;
  std::optional<std::string> note;
  std::variant<std::monostate, int, float> scale;
  std::array<short, 2> window{};
  std::vector<bool> mask;
};

/// Its key is whatever numbers it holds, each as a value of its own.
struct Loose {
  std::vector<std::variant<std::int32_t, std::int64_t, float>> numbers;
};

}  // namespace test

BOOST_HANA_ADAPT_STRUCT(test::Settings, mode, stages, note, scale, window, mask);

template <>
struct hotforge::ParamTraits<test::Loose> {
  static void Encode(KeySink auto& sink, const test::Loose& loose) {
    for (const auto& number : loose.numbers) std::visit([&](auto value) { sink.Value(value); }, number);
  }
};

namespace test {
namespace {

using hotforge::Argument;
using hotforge::Dynamic;
using hotforge::ElementType;
using hotforge::Shaped;
using hotforge::Signature;
using Matrix = hotforge::View<const float, 2>;
using Text = Const<std::string_view>;

/// A program whose every compile gets the next number, so a result says which entry served a call.
template <class... Params>
struct Numbered {
  explicit Numbered(hotforge::ProgramOptions options = {})
      : program(cache.Define<std::int64_t(Params...)>(
            "f", {.compile = [this](const Specialization&) { return ++compiles; }}, options)) {}

  std::int64_t operator()(hotforge::detail::Passed<Params>... arguments) const { return program(arguments...).value(); }

  std::int64_t compiles = 0;
  Cache<FakeBackend> cache;
  hotforge::Program<FakeBackend, std::int64_t(Params...)> program;
};

TEST_CASE("an unmarked parameter is not in the key") {
  const Numbered<int, Const<int>> entry;
  CHECK(entry(1, 7) == 1);
  CHECK(entry(2, 7) == 1);
  CHECK(entry(2, 8) == 2);
}

TEST_CASE("constants with equal values or equal bits but different types get one entry each") {
  const Numbered<Dynamic> entry;
  const std::array constants{Argument::Constant(std::int32_t{1}), Argument::Constant(std::int64_t{1}),
                             Argument::Constant(true), Argument::Constant(1.0F),
                             Argument::Constant(std::bit_cast<std::int32_t>(1.0F))};
  for (int round = 0; round < 2; ++round) {
    std::int64_t expected = 0;
    for (const Argument& constant : constants) CHECK(entry({&constant, 1}) == ++expected);
  }
}

TEST_CASE("a dynamic argument's binding decides how much of it is in the key") {
  const Numbered<Dynamic> entry;
  const std::array<float, 6> a{1, 2, 3, 4, 5, 6};
  const std::array<float, 6> b{6, 5, 4, 3, 2, 1};
  const std::array<std::int64_t, 2> wide{2, 3};
  const std::array<std::int64_t, 2> tall{3, 2};
  const auto of = [&](const Argument& argument) { return entry({&argument, 1}); };
  CHECK(of(Argument::Runtime(ElementType::kF32, a.data(), wide)) == 1);
  CHECK(of(Argument::Runtime(ElementType::kF32, b.data(), tall)) == 1);
  CHECK(of(Argument::Runtime(ElementType::kI32, b.data(), tall)) == 2);
  CHECK(of(Argument::Shaped(ElementType::kF32, a.data(), wide)) == 3);
  CHECK(of(Argument::Shaped(ElementType::kF32, b.data(), wide)) == 3);
  CHECK(of(Argument::Shaped(ElementType::kF32, b.data(), tall)) == 4);
  CHECK(of(Argument::Constant(ElementType::kF32, a.data(), wide)) == 5);
  CHECK(of(Argument::Constant(ElementType::kF32, b.data(), wide)) == 6);
  CHECK(of(Argument::Constant(ElementType::kF32, a.data(), tall)) == 7);
  CHECK(entry({}) == 8);
}

TEST_CASE("values that would join into the same text or the same low bits get distinct entries") {
  const Numbered<Shaped<const float, 2>> shape;
  CHECK(shape({nullptr, {1, 23}}) == 1);
  CHECK(shape({nullptr, {12, 3}}) == 2);
  CHECK(shape({nullptr, {12, 3 + (std::int64_t{1} << 32)}}) == 3);
  const Numbered<Text, Text> text;
  CHECK(text("ab", "c") == 1);
  CHECK(text("a", "bc") == 2);
  CHECK(text(std::string_view("a\0", 2), "bc") == 3);
  CHECK(text({}, "") == 4);
  CHECK(text("", {}) == 4);
}

TEST_CASE("floats are keyed by their bits") {
  const Numbered<Const<double>> entry;
  CHECK(entry(0.0) == 1);
  CHECK(entry(-0.0) == 2);
  CHECK(entry(std::nan("")) == 3);
  CHECK(entry(std::nan("")) == 3);
}

TEST_CASE("padding is not in the key") {
  const Numbered<Const<std::span<const Padded>>> entry;
  for (const int filler : {0x00, 0xFF}) {
    Padded value{};
    std::memset(static_cast<void*>(&value), filler, sizeof value);
    value.small = 'a';
    value.large = 2;
    CHECK(entry({&value, 1}) == 1);
  }
}

TEST_CASE("the same named attributes in any order get one entry") {
  using Attributes = std::unordered_map<std::string, int>;
  const Numbered<Const<Attributes>> entry;
  for (const int count : {3, 300}) {
    Attributes forward;
    Attributes backward(4096);
    for (int i = 0; i < count; ++i) {
      forward.emplace(std::to_string(i), i);
      backward.emplace(std::to_string(count - 1 - i), count - 1 - i);
    }
    CHECK(entry(forward) == entry(backward));
    ++backward.at("1");
    CHECK(entry(forward) != entry(backward));
  }
}

TEST_CASE("every member of a nested constant is in the key, and can be read back") {
  const Settings base{Mode::kClamp, {{'a', 1.5}}, "note", 3, {4, 5}, {true, false}};
  std::vector<Settings> variants(8, base);
  variants[1].mode = Mode::kWrap;
  variants[2].stages[0].large = 2;
  variants[3].note.reset();
  variants[4].scale = std::bit_cast<float>(3);
  variants[5].window[1] = 6;
  variants[6].mask.flip();
  variants[7].stages.clear();
  const Numbered<Const<Settings>> entry;
  std::int64_t expected = 0;
  for (const Settings& settings : variants) {
    CHECK(entry(settings) == ++expected);
    const Specialization spec = *Signature<void(Const<Settings>)>::Specialize("f", settings);
    CHECK(entry(spec.Constant<Settings>(0)) == expected);
  }
}

TEST_CASE("a user's key stays unambiguous however its Encode branches") {
  const Numbered<Loose, Loose> entry;
  CHECK(entry({{1, 2}}, {{3}}) == 1);
  CHECK(entry({{1}}, {{2, 3}}) == 2);
  CHECK(entry({{std::int64_t{1}}}, {{2, 3}}) == 3);
  CHECK(entry({{std::bit_cast<float>(1)}}, {{2, 3}}) == 4);
  CHECK(entry({}, {{1, 2, 3}}) == 5);
  CHECK(entry({{1}}, {{2, 3}}) == 2);
}

TEST_CASE("a user's key is read back in the order that it was written") {
  const Specialization spec = *Signature<void(Loose)>::Specialize("f", {{1, 2.5F}});
  hotforge::KeyReader reader = spec.Reader(0);
  CHECK((reader.Value<int>() == 1 && !reader.AtEnd()));
  CHECK((reader.Value<float>() == 2.5F && reader.AtEnd()));
}

TEST_CASE("two programs with one name each run their own code") {
  Cache<FakeBackend> cache;
  const auto one = cache.Define<Echo>("same", {.compile = [](const Specialization&) { return 1; }});
  const auto two = cache.Define<Echo>("same", {.compile = [](const Specialization&) { return 2; }});
  CHECK(*one(0) == 1);
  CHECK(*two(0) == 2);
}

TEST_CASE("a queued compile keeps the contents that its constant had at the call") {
  const Rig rig;
  Cache cache(rig.backend, hotforge::Async{}, rig.options);
  using Values = std::span<const int>;
  const auto first = cache.Define<std::int64_t(Const<Values>)>(
      "first", {.compile = [](const Specialization& spec) { return spec.Constant<Values>(0)[0]; }},
      [](Values) { return std::int64_t{-1}; });
  std::vector<int> values{7};
  CHECK(*first(values) == -1);
  values[0] = 8;
  rig.executor->RunAll();
  CHECK(*first(values) == -1);
  CHECK(*first(std::array{7}) == 7);
}

TEST_CASE("a negative extent is an error, with a fallback too") {
  Cache cache(FakeBackend{}, hotforge::Lazy{.threshold = 9, .compile_first_call = false});
  const auto area = cache.Define<std::int64_t(int, Shaped<const float, 2>)>("area", {}, [](int, Matrix) { return 0L; });
  const Matrix bad{nullptr, {3, -1}};
  CHECK_SAYS(area(0, bad).status(), "INVALID_ARGUMENT: area: argument 1 has a negative extent");
  CHECK_SAYS(area.Get(0, bad).status(), "negative extent");
  CHECK_SAYS(area.TryGet(0, bad).status(), "negative extent");
  CHECK(cache.Stats() == hotforge::Stats{});
}

TEST_CASE("a constant over the limit is refused without being read") {
  const Numbered<Text, Text> entry;
  const std::string largest(hotforge::kDefaultMaxConstantBytes, 'x');
  CHECK(entry(largest, largest) == 1);
  // Reading to the end of these would crash.
  CHECK_SAYS(entry.program("", {largest.data(), std::size_t{1} << 40}).status(),
             "argument 1 is a constant of more than 16777216 bytes");
  const Padded one{};
  CHECK_SAYS(Numbered<Const<std::span<const Padded>>>().program({&one, std::size_t{1} << 40}).status(), "more than");
  const std::array<std::int64_t, 2> overflowing{std::int64_t{1} << 32, std::int64_t{1} << 32};
  const Argument huge = Argument::Constant(ElementType::kU8, &one, overflowing);
  CHECK_SAYS(Numbered<Dynamic>().program({&huge, 1}).status(), "more than");

  const Numbered<Text> small({.max_constant_bytes = 4});
  CHECK(small("four") == 1);
  CHECK_SAYS(small.program("fives").status(), "more than 4 bytes");
}

TEST_CASE("a dynamic constant with no data is an error") {
  const Argument empty = Argument::Constant(ElementType::kF32, nullptr, {});
  CHECK_SAYS(Numbered<Dynamic>().program({&empty, 1}).status(), "without contents");
}

TEST_CASE("element types have the numbers that records hold") {
  std::string table;
  for (std::uint8_t number = 0; number <= 17; ++number) {
    const ElementType type{number};
    table += std::string(NameOf(type)) + ":" + std::to_string(SizeOf(type)) + " ";
  }
  CHECK(table ==
        "opaque:0 bool:1 i8:1 i16:2 i32:4 i64:8 u8:1 u16:2 u32:4 u64:8 "
        "f16:2 bf16:2 f32:4 f64:8 c64:8 c128:16 i128:16 u128:16 ");
}

TEST_CASE("a specialization prints readably") {
  using M = Shaped<const float, 2>;
  CHECK(Signature<void(M, M, Const<int>)>::Specialize("matmul", {nullptr, {4, 8}}, {nullptr, {8, 2}}, 3)->ToString() ==
        "matmul(f32[4,8], f32[8,2], 3)");
  CHECK(Signature<void(int, Const<std::int8_t>, Const<float>, Const<bool>, Text)>::Specialize("f\n", 0, -1, 0.1F, true,
                                                                                              "a\"\x1b\xff")
            ->ToString() == "f\\n(_, -1, 0.1, true, \"a\\\"\\u001b\xEF\xBF\xBD\")");
  const std::vector<int> many(1000, 7);
  CHECK(Signature<void(Const<std::vector<int>>)>::Specialize("f", many)->ToString() ==
        "f(i32{7, 7, 7, 7, 7, 7, 7, 7, ... 1000 in all})");
  CHECK(Signature<void(Text)>::Specialize("f", std::string(100'000, 'x'))->ToString().size() < 80);
  CHECK(Signature<void(Const<std::vector<Padded>>)>::Specialize("f", std::vector<Padded>(9999))->ToString().size() <
        220);
  const std::array<std::int64_t, 1> two{2};
  const std::array arguments{Argument::Constant(5), Argument::Shaped(ElementType::kBF16, nullptr, two),
                             Argument::Runtime(ElementType::kF64, nullptr),
                             Argument::Constant(ElementType::kI32, many.data(), two)};
  CHECK(Signature<void(Dynamic)>::Specialize("op", arguments)->ToString() ==
        "op([i32{5}, bf16[2], f64, i32[2]{7, 7}])");
}

TEST_CASE("a specialization gives back dynamic arguments, maps and tuples") {
  using Map = std::map<std::string, std::tuple<int, std::string>>;
  const Map map{{"b", {2, "two"}}, {"a", {1, "one"}}};
  const std::array<std::int64_t, 2> extents{2, 3};
  const std::array given{Argument::Constant(2.5), Argument::Shaped(ElementType::kF16, &map, extents)};
  const Specialization spec = *Signature<void(Dynamic, Const<Map>)>::Specialize("f", given, map);
  CHECK(spec.Constant<Map>(1) == map);
  const std::vector<Argument> known = spec.Arguments(0);
  REQUIRE(known.size() == 2);
  CHECK(known[0].Values<double>()[0] == 2.5);
  CHECK(known[1].data() == nullptr);
  CHECK(std::ranges::equal(known[1].extents(), extents));
  CHECK(hash_value(spec) == hash_value(*Signature<void(Dynamic, Const<Map>)>::Specialize("g", given, map)));
}

TEST_CASE("a compiler that reads a parameter as the wrong kind fails with a message") {
  Cache<FakeBackend> cache;
  const auto error_of = [&](const auto& read) {
    return cache.Define<std::int64_t(int, Const<int>)>("f", {.compile = read})(0, 5).status();
  };
  CHECK_SAYS(error_of([](const Specialization& s) { return s.Constant<std::int64_t>(1); }),
             "argument 1 was read as i64, but its key is 5 of type i32");
  CHECK_SAYS(error_of([](const Specialization& s) { return s.Constant<int>(0); }), "not in the key");
  CHECK_SAYS(error_of([](const Specialization& s) { return s.Extents(1)[0]; }), "read as a shape");
  CHECK_SAYS(error_of([](const Specialization& s) { return s.Constant<int>(2); }), "only 2 are declared");
}

}  // namespace
}  // namespace test
