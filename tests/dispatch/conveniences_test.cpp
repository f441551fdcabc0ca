#include <absl/hash/hash.h>

#include <unordered_set>

#include "fake.hpp"

namespace test {
namespace {

TEST_CASE("HOTFORGE_VERSION is the version that the packages have") {
  const std::string line = "version: '" + std::to_string(HOTFORGE_VERSION / 10'000) + '.' +
                           std::to_string(HOTFORGE_VERSION / 100 % 100) + '.' + std::to_string(HOTFORGE_VERSION % 100) +
                           "',";
  CHECK_SAYS(ReadFile(std::filesystem::path(std::getenv("HOTFORGE_TEST_SOURCE")) / "../meson.build"), line);
}

TEST_CASE("a cache takes options with no policy, and a list of members is whichever has them") {
  const auto entries_after_two = [](auto cache) {
    const auto echo = cache.template Define<Echo>("echo", EchoSource(), Negated);
    CHECK((echo(1).ok() && echo(2).ok()));
    return cache.Stats().entries;
  };
  const hotforge::Options one_entry{.max_entries = 1};
  static_assert(std::same_as<decltype(Cache(FakeBackend{}, one_entry)), Cache<FakeBackend>>);
  CHECK(entries_after_two(Cache(FakeBackend{}, one_entry)) == 1);
  CHECK(entries_after_two(Cache(FakeBackend{}, {.max_entries = 1})) == 1);
  CHECK(entries_after_two(Cache(FakeBackend{}, {})) == 2);
  CHECK(entries_after_two(Cache<FakeBackend>(FakeBackend{}, {})) == 2);
  using LazyCache = Cache<FakeBackend, hotforge::Lazy>;
  CHECK(entries_after_two(LazyCache(FakeBackend{}, {.max_entries = 5})) == 1);
  CHECK(entries_after_two(LazyCache(FakeBackend{}, {.threshold = 1})) == 2);
  CHECK(entries_after_two(LazyCache(FakeBackend{}, {})) == 1);
}

TEST_CASE("equal specializations have one hash, for the standard library and for Abseil") {
  const auto spec = [](const char* name, int n) { return hotforge::Signature<Echo>::Specialize(name, n).value(); };
  CHECK(std::unordered_set{spec("a", 1), spec("b", 1), spec("a", 2)}.size() == 2);
  static_assert(
      std::is_invocable_r_v<std::size_t, absl::Hash<std::pair<Specialization, int>>, std::pair<Specialization, int>>);
  CHECK(absl::Hash<Specialization>()(spec("a", 1)) == absl::Hash<Specialization>()(spec("b", 1)));
  CHECK(absl::Hash<Specialization>()(spec("a", 1)) != absl::Hash<Specialization>()(spec("a", 2)));
}

TEST_CASE("an Attempt leads to its Lease as a pointer does") {
  const auto echo = Cache<FakeBackend>().Define<Echo>("echo", EchoSource());
  const auto attempt = echo.TryGet(3);
  CHECK((*attempt)(3) == 3);
  CHECK(attempt->spec().ToString() == "echo(3)");
  const EchoProgram::Lease& from_temporary = *echo.TryGet(4);
  echo.Clear();
  CHECK(from_temporary(4) == 4);
}

TEST_CASE("clearing a program drops its code, failures and queued builds, and no other program's") {
  const Rig rig;
  Cache cache(rig.backend, hotforge::Async{}, rig.options);
  bool fails = true;
  const auto source = EchoSource([&](int n) { return fails && n == 2 ? absl::InternalError("no") : absl::OkStatus(); });
  const auto cleared = cache.Define<Echo>("cleared", source, Negated);
  const auto kept = cache.Define<Echo>("kept", source, Negated);
  for (const EchoProgram& echo : {cleared, kept}) CHECK((echo.Get(1).ok() && !echo.Get(2).ok() && *echo(3) == -3));
  fails = false;
  cleared.Clear();
  rig.executor->RunAll();
  CHECK((cleared.Stats().entries == 0 && kept.Stats().entries == 2 && rig.backend.loaded() == 2));
  CHECK((cleared.Get(2).ok() && !kept.Get(2).ok()));
}

// Clang resolves the constructor again when it instantiates this.
template <class Unused>
std::uint64_t EntriesKeptInTemplate() {
  Cache cache(FakeBackend{}, {.max_entries = 1});
  const EchoProgram echo = cache.template Define<Echo>("echo", EchoSource());
  for (const int n : {1, 2, 3}) CHECK(*echo(n) == n);
  return cache.Stats().entries;
}

TEST_CASE("options that are given by name hold inside a template too") { CHECK(EntriesKeptInTemplate<int>() == 1); }

}  // namespace
}  // namespace test
