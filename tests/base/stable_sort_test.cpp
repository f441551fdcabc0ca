#include <hotforge/detail/base/stable_sort.hpp>
#include <string>
#include <vector>

#include "checks.hpp"

namespace test {
namespace {

TEST_CASE("a stable sort keeps the order of equal keys, in either direction") {
  using Words = std::vector<std::string>;
  const auto length = [](const std::string& word) { return word.size(); };
  Words words{"zz", "b", "ccc", "a", "yy"};
  hotforge::detail::StableSortBy(words, length);
  CHECK(words == Words{"b", "a", "zz", "yy", "ccc"});
  hotforge::detail::StableSortBy(words, length, std::greater());
  CHECK(words == Words{"ccc", "zz", "yy", "b", "a"});
}

}  // namespace
}  // namespace test
