// A backend needs no LLVM: anything that is slow to prepare and quick to run will do. This one prepares a
// Boyer-Moore search for each word.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <hotforge/hotforge.hpp>
#include <string_view>

struct SearchBackend {
  struct Source {};

  struct Executable {
    std::boyer_moore_searcher<const char*> searcher;

    int operator()(std::string_view /*word*/, std::string_view text) const {
      const char* const end = text.data() + text.size();
      int count = 0;
      for (const char* at = text.data(); (at = std::search(at, end, searcher)) != end; ++at) ++count;
      return count;
    }
  };

  static absl::StatusOr<Executable> Compile(const Source& /*source*/, const hotforge::Specialization& spec) {
    // The searcher may point into the Specialization, which outlives it.
    const auto word = spec.Constant<std::string_view>(0);
    if (word.empty()) return absl::InvalidArgumentError("the word is empty");
    return Executable{{word.data(), word.data() + word.size()}};
  }
};

int main() {
  hotforge::Cache<SearchBackend> cache;
  auto count = cache.Define<int(hotforge::Const<std::string_view>, std::string_view)>("count", {});

  const int total = count("ana", "banana").value() + count("ana", "bandana").value();
  std::printf("%d matches from %lu compile\n", total, cache.Stats().compiles);
  std::printf("%s\n", count("", "banana").status().ToString().c_str());
  return total == 3 && cache.Stats().compiles == 1 ? 0 : 1;
}
