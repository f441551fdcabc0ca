#include <cstdlib>
#include <hotforge/detail/process/process_member.hpp>
#include <unordered_map>

#include "allocations.hpp"
#include "fake.hpp"

namespace test {
namespace {

namespace detail = hotforge::detail;

/// A program whose cache's locks a test can take, by pretending that a fork is under way.
template <hotforge::FunctionType F>
struct Lockable {
  template <hotforge::Policy P>
  Lockable(P policy, const hotforge::Options& options, FakeBackend::Source source, std::int64_t (*fallback)(int))
      : core(detail::CreateCore(std::make_unique<detail::DeciderFor<P>>(std::move(policy)), options)),
        program(detail::ProgramAccess::Make<hotforge::Program<FakeBackend, F>>(
            core,
            detail::ProgramSetup{
                .declaration = hotforge::Signature<F>::Declare("f"),
                .compiler = std::make_shared<detail::CompilerFor<FakeBackend>>(std::make_shared<FakeBackend>(), source),
                .options = {},
                .has_fallback = fallback != nullptr,
                .can_be_stored = false},
            detail::FallbackTraits<std::int64_t(int)>::Hold(fallback))) {}

  /// Runs `calls` with every lock held, so a call that needed one would hang. It returns their allocations.
  int AllocationsWhileLocked(const std::function<void()>& calls) const {
    auto& member = dynamic_cast<detail::ProcessMember&>(*core);
    member.BeforeFork();
    Allocations() = 0;
    calls();
    const int allocated = Allocations();
    member.AfterForkInParent();
    core->Close();
    return allocated;
  }

  std::shared_ptr<detail::Core> core;
  hotforge::Program<FakeBackend, F> program;
};

TEST_CASE("the allocation counter sees every way to allocate") {
  // The compiler may remove an allocation whose address goes nowhere.
  const auto used = [](void* block) {
    asm volatile("" : "+r"(block));
    return block;
  };
  Allocations() = 0;
  std::free(used(std::realloc(used(std::malloc(8)), 4096)));
  std::free(used(std::calloc(8, 8)));
  operator delete(used(operator new(8)));
  operator delete(used(operator new(128, std::align_val_t{128})), std::align_val_t{128});
  const int allocated = Allocations();
  CHECK(allocated == 5);

  if (hotforge::detail::kThreadSanitizer) return;  // It does not call its hook for aligned_alloc.
  Allocations() = 0;
  std::free(used(std::aligned_alloc(64, 64)));
  const int aligned = Allocations();
  CHECK(aligned == 1);
}

TEST_CASE("a warm hit allocates nothing, whatever its parameters") {
  using Attributes = std::unordered_map<std::string, std::optional<int>>;
  Cache<FakeBackend> cache;
  const auto program =
      cache.Define<std::int64_t(hotforge::Shaped<float, 2>, Const<std::string>, Const<Attributes>, hotforge::Dynamic)>(
          "f", {});
  const std::string text(1000, 'x');
  Attributes attributes;
  for (int i = 0; i < 50; ++i) attributes.emplace(std::string(40, 'k') + std::to_string(i), i);
  const std::array arguments{hotforge::Argument::Constant(1)};
  const auto call = [&] { return program({nullptr, {2, 3}}, text, attributes, arguments).ok(); };
  REQUIRE(call());
  Allocations() = 0;
  for (int i = 0; i < 1000; ++i) call();
  CHECK(Allocations() == 0);
  CHECK(cache.Stats().hits == 1000);
}

TEST_CASE("hits and declined calls go on, without allocating, while the cache's lock is held") {
  const Rig rig;
  const auto source = EchoSource([](int n) { return n == 0 ? absl::InternalError("zero") : absl::OkStatus(); });
  const Lockable<Echo> cache(hotforge::Async{hotforge::Lazy{}, 1U}, rig.options, source, Negated);
  const EchoProgram& echo = cache.program;
  // One key is ready, one has failed and one is queued. The queue is then full.
  REQUIRE((echo.Get(1).ok() && !echo.Get(0).ok() && *echo(2) == -2 && *echo(2) == -2));

  std::int64_t sum = 0;
  const auto calls = [&] {
    for (int i = 0; i < 1000; ++i) sum += *echo(1) + *echo(0) + *echo(2) + *echo(3) + *echo(10 + i) + 10 + i;
  };
  CHECK(cache.AllocationsWhileLocked(calls) == 0);
  CHECK(sum == 1000 * (1 - 2 - 3));
}

TEST_CASE("a call that a widened variant serves takes no lock and allocates nothing") {
  using Declared = std::int64_t(hotforge::Widenable<Const<int>>);
  const Rig rig;
  const FakeBackend::Source source{.compile = [&](const Specialization&) { return rig.clock->Advance(30ms), 0; }};
  const Lockable<Declared> cache(hotforge::Strict{}, rig.options, source, nullptr);
  const auto& program = cache.program;
  for (int n = 0; n < 5; ++n) REQUIRE(program(n).ok());

  const auto calls = [&] {
    for (int n = 0; n < 100'000; ++n) program(5 + n % 30'000).IgnoreError();
  };
  CHECK(cache.AllocationsWhileLocked(calls) == 0);
  CHECK(program.Stats().widened_hits == 100'000);
}

}  // namespace
}  // namespace test
