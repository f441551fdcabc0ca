#include <array>
#include <atomic>
#include <span>

#include "../tuning/tuning_support.hpp"
#include "allocations.hpp"
#include "fake.hpp"

namespace test::binding {
namespace {

using tuning::ScriptedBackend;

struct Link {
  int value;
  const Link* next;
  std::atomic<int>* walks = nullptr;
};

void HotforgeConstants(hotforge::Constants& keep, const Link& link) {
  if (link.walks != nullptr) ++*link.walks;
  keep(link.value, link.next);
}

/// Its code answers with the first number that it was built for, and with the first that it is given.
auto DefineFirst(const hotforge::Options& options) {
  using Span = std::span<const int>;
  return Cache(ScriptedBackend<int(Span)>(), hotforge::Strict{}, options)
      .Define<int(Const<Span>)>(
          "first", {[](const Specialization& spec, Span given) { return 10 * spec.Constant<Span>(0)[0] + given[0]; }});
}

TEST_CASE_FIXTURE(Rig, "Bind takes the Const arguments wherever they stand, and leaves the others in order") {
  struct Joining {
    using Source = int;
    struct Executable {
      std::string operator()(int a, std::string_view b, std::string& c, int d, std::unique_ptr<int> e) const {
        return c += std::to_string(a) + std::string(b) + std::to_string(d) + std::to_string(*e);
      }
    };
    static absl::StatusOr<Executable> Compile(int /*source*/, const Specialization& /*spec*/) { return Executable(); }
  };
  const auto join =
      Cache(Joining(), hotforge::Strict{}, options)
          .Define<std::string(int, Const<std::string_view>, std::string&, Const<int>, std::unique_ptr<int>)>("join", 0);
  int number = 3;
  const auto bound = join.Bind(std::string("a text that is too long to be kept inline"), number);
  const std::function<absl::StatusOr<std::string>(int, std::string&, std::unique_ptr<int>)> literal =
      join.Bind("b", 'x' - 'v');
  number = 9;
  std::string text;
  CHECK(bound(1, text, std::make_unique<int>(4)).value() == "1a text that is too long to be kept inline34");
  text.clear();
  for (int call = 0; call < 2; ++call) literal(call, text, std::make_unique<int>(5)).IgnoreError();
  CHECK((text == "0b251b25" && number == 9));
}

TEST_CASE_FIXTURE(Rig, "a Bound follows the policy, and then keeps its code and needs no lookup") {
  Cache cache(backend, hotforge::Async{hotforge::Lazy{.threshold = 3, .compile_first_call = false}}, options);
  std::optional echo = cache.Define<Echo>("echo", EchoSource(), Negated);
  {
    const auto bound = echo->Bind(7);
    for (int call = 0; call < 4; ++call) CHECK((*bound() == -7 && executor->queued() == (call < 2 ? 0 : 1)));
    executor->RunAll();
    CHECK(*bound() == 7);
    Allocations() = 0;
    const std::int64_t later = *bound();
    const int allocated = Allocations();
    CHECK((later == 7 && allocated == 0 && echo->Stats().hits == 1 && echo->Stats().fallbacks == 4));
    cache.Clear();
    echo.reset();
    CHECK((*bound() == 7 && backend.loaded() == 1));
  }
  CHECK(backend.loaded() == 0);
}

TEST_CASE_FIXTURE(Rig, "a Bound whose build fails runs the fallback, or returns the error") {
  Cache cache(backend, hotforge::Strict{}, options);
  const FakeBackend::Source broken = EchoSource([](int) { return absl::InternalError("broken"); });
  const auto falls_back = cache.Define<Echo>("a", broken, Negated).Bind(1);
  const auto fails = cache.Define<Echo>("b", broken).Bind(1);
  const auto too_large = cache.Define<std::int64_t(Const<std::string>)>("c", {}, {.max_constant_bytes = 2}).Bind("abc");
  for (int call = 0; call < 3; ++call) {
    CHECK(*falls_back() == -1);
    CHECK_SAYS(fails().status(), "broken");
    CHECK_SAYS(too_large().status(), "more than 2 bytes");
  }
  CHECK(backend.compiles() == 2);
}

TEST_CASE_FIXTURE(Rig, "a Bound does not walk its graph, whether it is cold, building, compiled or slower") {
  hotforge::Duration code_time = 1us;
  SUBCASE("the code wins") {}
  SUBCASE("the fallback wins") { code_time = 50us; }
  Cache cache(backend, hotforge::Async{hotforge::BreakEven{}}, options);
  const auto program =
      cache.Define<std::int64_t(Const<Link>)>("sum", {.on_call = [&] { clock->Advance(code_time); }},
                                              [&](const Link&) { return clock->Advance(10us), Negated(1); });
  std::atomic<int> walks{0};
  const Link last{2, nullptr};
  const Link first{1, &last, &walks};
  const auto bound = program.Bind(first);
  // The constants are compared now and then, by the real clock. On a busy machine that may be at many calls.
  const auto seldom_walks = [&] {
    return Eventually([&] {
      walks = 0;
      for (int call = 0; call < 20; ++call) bound().IgnoreError();
      return walks == 0;
    });
  };
  CHECK(seldom_walks());
  while (executor->queued() == 0) bound().IgnoreError();
  CHECK(seldom_walks());
  executor->RunAll();
  for (int call = 0; call < 100; ++call) bound().IgnoreError();
  CHECK(seldom_walks());
  CHECK(*bound() == (code_time == 1us ? 0 : -1));
}

TEST_CASE_FIXTURE(Rig, "a Bound owns an rvalue, and borrows an lvalue at its own address") {
  const auto first = DefineFirst(options);
  std::vector<int> numbers{1, 2};
  const auto owning = first.Bind(std::vector(numbers));
  const auto viewing = first.Bind(std::span<const int>(numbers));
  CHECK((*owning() == 11 && *viewing() == 11));
  numbers[0] = 3;
  CHECK(Eventually([&] { return *viewing() == 33; }));
  CHECK(*owning() == 11);
  REQUIRE(warnings->Get().size() == 1);
  CHECK_SAYS(warnings->Get()[0], "first: a constant changed after Bind");
  numbers[0] = 4;
  CHECK(*viewing() == 44);

  const auto borrowing = first.Bind(numbers);
  CHECK(*borrowing() == 44);
  numbers.assign(1000, 5);
  CHECK(*borrowing() % 10 == 5);
  CHECK(Eventually([&] { return *borrowing() == 55; }));

  const auto late = first.Bind(numbers);
  numbers[0] = 6;
  CHECK(*late() == 66);
}

TEST_CASE_FIXTURE(Rig, "a Bound tells apart the shapes of its other arguments") {
  using View = hotforge::View<float, 1>;
  const auto length =
      Cache(ScriptedBackend<std::int64_t(std::string_view, const View&)>(), hotforge::Strict{}, options)
          .Define<std::int64_t(Const<std::string_view>, hotforge::Shaped<float, 1>)>(
              "length", {[](const Specialization& spec, std::string_view, const View&) { return spec.Extents(1)[0]; }});
  const auto bound = length.Bind("any text");
  for (int round = 0; round < 3; ++round) {
    for (std::int64_t extent = 0; extent < 12; ++extent) CHECK(*bound(View{nullptr, {extent}}) == extent);
  }
  CHECK((length.Stats().compiles == 12 && length.Stats().hits == 2 * 4));
}

TEST_CASE_FIXTURE(Rig, "a Bound takes part in tuning, and does not settle on a variant") {
  Cache cache(ScriptedBackend<int(int, int)>(), hotforge::Strict{}, options);
  const auto run = [&](const Specialization& spec, int /*size*/, int tile) {
    clock->Advance(tile == 16 ? 1ms : 9ms);
    return spec.is_widened() ? -tile : tile;
  };
  using Tiled = int(Const<int>, hotforge::Tuned<int, 4, 16, 64>);
  const auto tuned = cache.Define<Tiled>("tuned", {run}).Bind(1);
  const auto widened = cache.Define<hotforge::Widenable<Tiled>>("widened", {run}, {.widen_after = 0}).Bind(1);
  CHECK(*widened(4) == -4);
  for (int call = 0; call < 200; ++call) tuned(4).IgnoreError(), widened(4).IgnoreError();
  CHECK((*tuned(4) == 16 && *widened(4) == 16));
}

TEST_CASE("threads share a Bound while its code is built and cleared") {
  Cache cache(FakeBackend{}, hotforge::Async{});
  const auto program = cache.Define<std::int64_t(Const<Link>, hotforge::Shaped<float, 1>)>(
      "extent", {.compile = [](const Specialization& spec) { return spec.Extents(1)[0]; }},
      [](const Link&, const hotforge::View<float, 1>& view) { return view.extents[0]; });
  const Link link{1, nullptr};
  const auto bound = program.Bind(link);
  std::atomic<int> wrong{0};
  OnThreads(4, [&](int thread) {
    for (std::int64_t call = 0; call < 3000; ++call) {
      wrong += *bound({nullptr, {call % 10}}) != call % 10 ? 1 : 0;
      if (call % 1000 == thread) cache.Clear();
    }
  });
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace test::binding
