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

}  // namespace
}  // namespace test
