#include <hotforge/detail/base/parts.hpp>
#include <hotforge/detail/base/text.hpp>

#include "checks.hpp"

namespace test {
namespace {

TEST_CASE("escaped text is one line of valid UTF-8") {
  CHECK(hotforge::detail::Escaped("a\nb\x1b\xC2\x9B\xFF") == "a\\nb\\u001b\\u009b\xEF\xBF\xBD");
  CHECK(hotforge::detail::Quoted("\"\\") == R"("\"\\")");
}

TEST_CASE("a fixed-point number keeps its zeros") {
  CHECK(hotforge::detail::FixedPoint(5, 3) == "0.005");
  CHECK(hotforge::detail::FixedPoint(12'000, 3) == "12.000");
}

TEST_CASE("joined parts split again only if they are whole, and exactly as many as asked for") {
  using hotforge::detail::SplitParts;
  const std::string joined = hotforge::detail::JoinParts({"ab", ""});
  CHECK((SplitParts<2>(joined) == std::array<std::string_view, 2>{"ab", ""}));
  CHECK_FALSE(SplitParts<1>(joined));
  CHECK_FALSE(SplitParts<3>(joined));
  for (std::size_t size = 0; size < joined.size(); ++size) CHECK_FALSE(SplitParts<2>(joined.substr(0, size)));
}

TEST_CASE("the character after a sequence that is cut short is kept") {
  using hotforge::detail::ValidUtf8;
  CHECK(ValidUtf8("caf\xE9 au lait") == "caf\uFFFD au lait");
  CHECK(ValidUtf8("\xF0\x9F\x98\xC3\xA9!\xE2\x82") == "\uFFFD\u00E9!\uFFFD");
  CHECK(ValidUtf8("\xED\xA0\x80x\xC0\xAFy\xF4\x90\x80\x80z\x80") == "\uFFFDx\uFFFD\uFFFDy\uFFFDz\uFFFD");
}

}  // namespace
}  // namespace test
