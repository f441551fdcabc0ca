// A direct backend of a user's own, in a program that is built with -fno-exceptions and -fno-rtti.
#include <hotforge/hotforge.hpp>
#include <string_view>

#include "check.hpp"

namespace {

struct Counting {
  struct Source {
    int weight = 1;
  };
  struct Executable {
    int answer = 0;
    int operator()(std::string_view /*word*/, int extra) const { return answer + extra; }
  };
  static absl::StatusOr<Executable> Compile(const Source& source, const hotforge::Specialization& spec) {
    const auto word = spec.Constant<std::string_view>(0);
    if (word.empty()) return absl::InvalidArgumentError("the word is empty");
    return Executable{source.weight * static_cast<int>(word.size())};
  }
};
static_assert(hotforge::DirectBackend<Counting>);

}  // namespace

int main() {
  hotforge::Cache<Counting> cache;
  const auto count = cache.Define<int(hotforge::Const<std::string_view>, int)>(
      "count", Counting::Source{10}, hotforge::ProgramOptions{.max_constant_bytes = 16});
  Check(Must(count("abc", 1)) == 31 && Must(count("abc", 2)) == 32);
  Check(absl::IsInvalidArgument(count("", 0).status()));
  Check(!count("this is longer than the program allows", 0).ok());
  Check(cache.Stats().compiles == 1 && cache.Stats().failures == 1);
}
