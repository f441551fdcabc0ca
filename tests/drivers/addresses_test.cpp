// Compiled code has the caller's own constant: its address, its alignment, and the bytes beside it.
#include <boost/hana/adapt_struct.hpp>
#include <cstdint>
#include <string_view>

#include "driver_support.hpp"
#include "library.h"

namespace test::addresses {

struct Figure {
  int kind;
};
struct Square : Figure {
  int side;
};

}  // namespace test::addresses

BOOST_HANA_ADAPT_STRUCT(test::addresses::Figure, kind);

namespace test::addresses {
namespace {

using cpu::FromLambda;

TEST_CASE("a cursor into constant text can be mixed with the text") {
  const auto column =
      Define<long(Const<std::string_view>, const char*)>(FromLambda([](std::string_view text, const char* cursor) {
        return (cursor != nullptr ? cursor : text.data()) - text.data();
      }));
  const std::string_view line = "let x = 12";
  CHECK(column(line, line.data() + 4).value() == 4);
  CHECK(column(line, nullptr).value() == 0);
}

TEST_CASE("a constant span has the caller's address and neighbours") {
  const auto look = Define<std::uintptr_t(Const<std::span<const int>>)>(FromLambda([](std::span<const int> part) {
    return reinterpret_cast<std::uintptr_t>(part.data()) + static_cast<std::uintptr_t>(*(part.data() + part.size()));
  }));
  const std::array numbers{1, 2, 30, 1, 2, 40};
  for (const int* first : {numbers.data(), numbers.data() + 3})
    CHECK(look(std::span(first, 2)).value() ==
          reinterpret_cast<std::uintptr_t>(first) + static_cast<std::uintptr_t>(first[2]));
  CHECK(look.Stats().compiles == 1);
}

TEST_CASE("a Hana struct may be the base of a larger object") {
  const auto area = Define<int(Const<Figure>)>(FromLambda([](const Figure& figure) {
    const auto& square = static_cast<const Square&>(figure);
    return figure.kind == 1 ? square.side * square.side : 0;
  }));
  CHECK(area(Square{{1}, 7}).value() == 49);
  CHECK(area(Square{{1}, 8}).value() == 64);
}

struct Product {
  const double* variable = nullptr;
  const Product* left = nullptr;
  const Product* right = nullptr;
  friend void HotforgeConstants(hotforge::Constants& keep, const Product& node) {
    keep(node.variable, node.left, node.right);
  }
};

double ValueOf(const Product& node) {
  return node.variable != nullptr ? *node.variable : ValueOf(*node.left) * ValueOf(*node.right);
}

TEST_CASE("a listed pointer to a number leads to a variable") {
  const auto total = Define<double(Const<Product>, double*)>(FromLambda([](const Product& formula, double* x) {
    double sum = 0;
    for (int i = 1; i <= 10; ++i) *x = i, sum += ValueOf(formula);
    return sum;
  }));
  double x = 0;
  const Product leaf{&x};
  for (int call = 0; call < 2; ++call) CHECK(total({nullptr, &leaf, &leaf}, &x).value() == 385);
  CHECK(total.Stats().compiles == 1);
}

struct Person {
  long age;
  long height;
  [[nodiscard]] long Twice() const { return 2 * age; }
};

/// Its weights follow it.
struct Selector {
  long Person::* member;
  long (Person::*method)() const;
  std::size_t count;

  [[nodiscard]] const long* weights() const { return reinterpret_cast<const long*>(this + 1); }
  friend void HotforgeConstants(hotforge::Constants& keep, const Selector& selector) {
    keep(selector.member, selector.method, selector.count);
    keep.Trailing(selector.weights(), selector.count);
  }
};

TEST_CASE("pointers to members and trailing elements are listed") {
  const auto select =
      Define<long(Const<Selector>, const Person&)>(FromLambda([](const Selector& by, const Person& person) {
        return person.*by.member * by.weights()[0] + (person.*by.method)() + SeesConstant(by.weights()[1]);
      }));
  struct {
    Selector selector{&Person::age, &Person::Twice, 2};
    std::array<long, 2> weights{100, 5};
  } block;
  CHECK(select(block.selector, {3, 4}).value() == 307);
  block.selector.member = &Person::height;
  CHECK(select(block.selector, {3, 4}).value() == 407);
  block.weights[0] = 10;
  CHECK(select(block.selector, {3, 4}).value() == 47);
}

}  // namespace
}  // namespace test::addresses
