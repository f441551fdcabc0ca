#include <random>

#include "fake.hpp"
#include "memory_store.hpp"

namespace test {
namespace {

using hotforge::Argument;
using hotforge::Duration;
using hotforge::Shaped;
using hotforge::Widenable;
using Strings = std::vector<std::string>;
using Attention = std::int64_t(Widenable<Shaped<float, 3>>);

hotforge::View<float, 3> Shape(std::int64_t batch, std::int64_t length, std::int64_t width = 64) {
  return {nullptr, {batch, length, width}};
}

/// Code answers with its number, so a test can tell which specialization served a call.
struct Varying : Rig {
  struct Reasons : hotforge::Observer {
    void OnBuild(const hotforge::BuildEvent& event) override { latest = event.why; }
    std::string latest;
  };

  Varying() { options.observer = reasons; }

  FakeBackend::Source Source() {
    return {.compile = [this](const Specialization& spec) -> absl::StatusOr<std::int64_t> {
              clock->Advance(10ms);
              if (check) check(spec);
              built.push_back(spec.ToString());
              return std::ssize(built) - 1;
            },
            .on_call = [this] { clock->Advance(call_time); }};
  }

  std::string ServedBy(const absl::StatusOr<std::int64_t>& answer) {
    return answer.value() < 0 ? "fallback" : built.at(static_cast<std::size_t>(*answer));
  }

  template <class P>
  static void Vary(const P& program) {
    for (int length = 1; length <= 5; ++length) CHECK(program(Shape(8, length)).ok());
  }

  std::shared_ptr<Reasons> reasons = std::make_shared<Reasons>();
  Strings built;
  Duration call_time{};
  std::function<void(const Specialization&)> check;
};

TEST_CASE_FIXTURE(Varying, "the dimension that keeps varying is left to run time, and the rest stay fixed") {
  Cache cache(backend, hotforge::Strict{}, options);
  const auto attention = cache.Define<Attention>("attention", Source());
  CHECK(ServedBy(attention(Shape(4, 1))) == "attention(f32[4,1,64])");
  for (int length = 2; length <= 100; ++length) CHECK(attention(Shape(8, length)).ok());
  CHECK(built.size() == 5);
  CHECK(reasons->latest == "attention: dimension 1 of argument 0 varies; compiled f32[8,?,64]");
  CHECK(ServedBy(attention(Shape(8, 2))) == "attention(f32[8,2,64])");
  CHECK(ServedBy(attention(Shape(8, 0))) == "attention(f32[8,?,64])");
  CHECK(ServedBy(attention(Shape(8, 7, 32))) == "attention(f32[8,?,32])");
  CHECK_SAYS(attention(Shape(8, -1)).status(), "negative extent");
  CHECK_SAYS(attention.TryGet(Shape(8, -1)).status(), "negative extent");
  const hotforge::Stats stats = attention.Stats();
  CHECK((stats.compiles == 6 && stats.entries == 6 && stats.widened_hits == 96 && stats.hits == 97));
}

TEST_CASE_FIXTURE(Varying, "only marked parameters are widened, constants too") {
  Cache cache(backend, hotforge::Strict{}, options);
  const auto f =
      cache.Define<std::int64_t(Const<int>, Widenable<Const<int>>, Widenable<Const<std::string>>, int)>("f", Source());
  for (int i = 0; i < 20; ++i) CHECK(f(i, 0, "a", i).ok());
  CHECK(built.back() == R"(f(19, 0, "a", _))");
  for (int i = 1; i < 20; ++i) CHECK(f(0, i, "a", 0).ok());
  CHECK(ServedBy(f(0, 50, "a", 0)) == R"(f(0, ?, "a", _))");
  CHECK(ServedBy(f(1, 50, "a", 0)) == R"(f(1, ?, "a", _))");
  for (int i = 1; i < 20; ++i) CHECK(f(0, 7, std::string(static_cast<std::size_t>(i), 'b'), 0).ok());
  CHECK(reasons->latest == "f: argument 1 and argument 2 vary; compiled 0, ?, ?");
  CHECK(ServedBy(f(0, 99, "a", 0)) == R"(f(0, ?, "a", _))");

  const auto plain = cache.Define<std::int64_t(Shaped<float, 3>)>("plain", Source(), {.widen_after = 0});
  Vary(plain);
  CHECK(built.back() == "plain(f32[8,5,64])");
}

TEST_CASE_FIXTURE(Varying, "a Dynamic parameter's shapes are widened, and never its constants, types or ranks") {
  Cache cache(backend, hotforge::Strict{}, options);
  const auto f = cache.Define<std::int64_t(Widenable<hotforge::Dynamic>)>("f", Source());
  const auto call = [&](const std::vector<std::int64_t>& shape, std::int64_t constants = 1) {
    const std::array<int, 2> values{5, 6};
    const std::array arguments{Argument::Constant(hotforge::ElementType::kI32, values.data(), {&constants, 1}),
                               Argument::Shaped(hotforge::ElementType::kF32, nullptr, shape)};
    return ServedBy(f(arguments));
  };
  for (int n = 1; n <= 5; ++n) call({n, 3});
  CHECK(reasons->latest == "f: dimension 0 of item 1 of argument 0 varies; compiled [i32[1]{5}, f32[?,3]]");
  check = [](const Specialization& spec) {
    const std::vector<Argument> known = spec.KnownArguments(0);
    CHECK((known[0].Values<int>()[0] == 5 && known[1].extents()[0] == hotforge::kUnknownExtent));
  };
  CHECK(call({9, 3}, 2) == "f([i32[2]{5, 6}, f32[?,3]])");
  check = nullptr;
  CHECK(call({9, 3, 1}) == "f([i32[1]{5}, f32[?,3,1]])");
  std::vector<std::int64_t> deep(100, 1);
  for (deep[90] = 0; deep[90] < 50; ++deep[90]) call(deep);
  CHECK(built.size() <= 12);
}

TEST_CASE_FIXTURE(Varying, "however shapes vary, at most 17 compiles are unpaid, and each call's code fits it") {
  using Extents = std::array<std::int64_t, 8>;
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::vector<std::vector<std::int64_t>> known;
    check = [&](const Specialization& spec) {
      known.emplace_back(spec.KnownExtents(0).begin(), spec.KnownExtents(0).end());
    };
    built.clear();
    const auto f =
        Cache(backend, hotforge::Strict{}, options).Define<Widenable<std::int64_t(Shaped<float, 8>)>>("f", Source());
    std::mt19937 random(seed);
    bool fits = true;
    Extents extents{};
    for (std::size_t call = 0; call < 400; ++call) {
      extents[seed % 2 == 0 ? call / 50 : random() % 8] = static_cast<std::int64_t>(random() % (2 + 5 * seed));
      const auto& code = known.at(static_cast<std::size_t>(f({nullptr, extents}).value()));
      fits = fits &&
             std::ranges::equal(code, extents, [](auto a, auto b) { return a == b || a == hotforge::kUnknownExtent; });
    }
    CHECK(fits);
    CHECK(built.size() <= 17);
  }
}

TEST_CASE_FIXTURE(Varying, "a signature gets exact code once its time in the variant has paid, as the policy says") {
  Cache cache(backend, hotforge::Async{}, options);
  const auto f = cache.Define<Attention>("f", Source());
  Vary(f);
  call_time = 1ms;
  for (int i = 0; i < 10; ++i) CHECK(ServedBy(f(Shape(8, 9))) == "f(f32[8,?,64])");
  executor->RunAll();
  for (int i = 0; i < 3; ++i) CHECK(ServedBy(f(Shape(8, 9))) == "f(f32[8,?,64])");
  executor->RunAll();
  CHECK(ServedBy(f(Shape(8, 9))) == "f(f32[8,9,64])");
  CHECK(built.size() == 6);

  cache.ForbidCompiling();
  for (int i = 0; i < 30; ++i) CHECK(ServedBy(f(Shape(8, 10))) == "f(f32[8,?,64])");
  CHECK_SAYS(f(Shape(9, 10)).status(), "f(f32[9,10,64]): its code is neither resident nor stored");
}

TEST_CASE_FIXTURE(Varying, "exact code is paid for by the guesses of the cache's own BreakEven") {
  const auto store = std::make_shared<MemoryStore>();
  options.store = store;
  call_time = 1ms;
  const auto define = [this](hotforge::BreakEven guesses) {
    return Cache(backend, hotforge::Megamorphic{guesses}, options).Define<Attention>("f", Source(), {.widen_after = 0});
  };

  const auto slow_store = define({.load_guess = 1h});
  CHECK(ServedBy(slow_store(Shape(8, 1))) == "f(f32[?,?,?])");
  store->gets = 0;
  for (int i = 0; i < 5; ++i) CHECK(slow_store(Shape(8, 1)).ok());
  CHECK(store->gets == 0);

  // The variant is now loaded and not compiled, so the guess is all that is known of a compile's time.
  for (const auto& [guess, wanted] : {std::pair(1h + 0ms, "f(f32[?,?,?])"), std::pair(3ms, "f(f32[8,1,64])")}) {
    const auto f = define({.compile_guess = guess});
    for (int i = 0; i < (guess == 1h ? 100 : 5); ++i) CHECK(f(Shape(8, 1)).ok());
    CHECK(ServedBy(f(Shape(8, 1))) == wanted);
  }
}

TEST_CASE_FIXTURE(Varying, "under BreakEven, signatures that would never pay alone pay for a variant together") {
  const auto f = Cache(backend, hotforge::BreakEven{}, options).Define<Attention>("f", Source(), [this](const auto&) {
    clock->Advance(1ms);
    return std::int64_t{-1};
  });
  for (int length = 1; length <= 1000; ++length) CHECK(f(Shape(8, length)).ok());
  CHECK(built == Strings{"f(f32[8,?,64])"});
  CHECK(f.Stats().fallbacks == 34);
}

TEST_CASE_FIXTURE(Varying, "a source that reads what is not known fails once, and then gets exact specializations") {
  check = [](const Specialization& spec) { static_cast<void>(spec.Extents(0)); };
  const auto f = Cache(backend, hotforge::Strict{}, options).Define<Attention>("f", Source());
  Vary(f);
  CHECK(ServedBy(f(Shape(8, 6))) == "f(f32[8,6,64])");
  CHECK(f.Stats().failures == 1);
  REQUIRE(warnings->Get().size() == 1);
  CHECK_SAYS(warnings->Get()[0], "f(f32[8,?,64]): argument 0 is left to run time");
}

TEST_CASE_FIXTURE(Varying, "exact code that fails leaves the variant in service") {
  const auto f = Cache(backend, hotforge::Strict{}, options).Define<Attention>("f", Source(), {.widen_after = 0});
  check = [](const Specialization& spec) { spec.is_widened() ? void() : throw std::logic_error("too large"); };
  call_time = 5ms;
  for (int i = 0; i < 10; ++i) CHECK(ServedBy(f(Shape(8, 6))) == "f(f32[?,?,?])");
  CHECK(f.Stats().failures == 1);
}

TEST_CASE_FIXTURE(Varying, "exact code that failed, and was forgotten, must be paid for again") {
  options.max_failures = 0;
  const auto f = Cache(backend, hotforge::Strict{}, options).Define<Attention>("f", Source(), {.widen_after = 0});
  check = [](const Specialization& spec) { spec.is_widened() ? void() : throw std::logic_error("too large"); };
  call_time = 1ms;
  for (int i = 0; i < 100; ++i) CHECK(f(Shape(8, 6)).ok());
  CHECK(f.Stats().failures == 9);
}

TEST_CASE_FIXTURE(Varying, "a reported cost pays for one build, and a hit on exact code for none") {
  const auto f =
      Cache(backend, hotforge::BreakEven{}, options)
          .Define<std::int64_t(Widenable<Const<int>>)>("f", Source(), Negated, {.time_calls = false, .widen_after = 0});
  CHECK(f.Get(7).ok());
  f.ReportCost(1s, 7);
  CHECK(ServedBy(f(10)) == "fallback");
  f.ReportCost(6ms, 10);
  f.ReportCost(6ms, 11);
  for (int i = 0; i < 2; ++i) CHECK(ServedBy(f(10)) == "f(?)");
  f.ReportCost(12ms, 10);
  CHECK(ServedBy(f(10)) == "f(10)");
}

TEST_CASE_FIXTURE(Varying,
                  "stored exact code is preferred to a new variant, and a variant's calls ask the store once") {
  struct OnlyStored {
    static hotforge::Decision Decide(const hotforge::Facts& /*facts*/) noexcept {
      return hotforge::Decision::LoadOnly();
    }
  };
  const auto store = std::make_shared<MemoryStore>();
  options.store = store;
  const auto first = Cache(backend, hotforge::Strict{}, options).Define<Attention>("f", Source());
  for (int length = 10; length < 20; ++length) CHECK(first.Get(Shape(8, length)).ok());
  const auto second = Cache(backend, hotforge::Strict{}, options).Define<Attention>("f", Source());
  for (int length = 10; length < 20; ++length) CHECK(second(Shape(8, length)).ok());
  CHECK((second.Stats().compiles == 0 && second.Stats().store_hits == 10));
  CHECK(ServedBy(second(Shape(8, 20))) == "f(f32[8,?,64])");

  const auto third = Cache(backend, OnlyStored{}, options).Define<Attention>("f", Source(), [](const auto&) {
    return std::int64_t{-1};
  });
  Vary(third);
  call_time = 1ms;
  store->gets = 0;
  for (int i = 0; i < 100; ++i) CHECK(ServedBy(third(Shape(8, 21))) == "f(f32[8,?,64])");
  CHECK(store->gets == 1);
}

TEST_CASE_FIXTURE(Varying, "Get is exact, and a Lease from TryGet takes whatever its variant covers") {
  const auto f = Cache(backend, hotforge::Strict{}, options).Define<Attention>("f", Source());
  Vary(f);
  CHECK(ServedBy(f.Get(Shape(8, 20)).value()(Shape(8, 20))) == "f(f32[8,20,64])");
  const auto lease = f.TryGet(Shape(8, 21)).lease();
  CHECK(ServedBy(lease(Shape(8, 22))) == "f(f32[8,?,64])");
  CHECK_SAYS(InChild([&] { return static_cast<int>(lease(Shape(9, 22))); }).output,
             "f(f32[8,?,64]) was called as f(f32[9,22,64])");
}

TEST_CASE_FIXTURE(Varying, "a variant's stored key is as the format says") {
  const auto store = std::make_shared<MemoryStore>();
  options.store = store;
  const auto f = Cache(backend, hotforge::Strict{}, options)
                     .Define<Widenable<std::int64_t(Const<int>, Shaped<float, 1>)>>("f", Source(), {.widen_after = 0});
  CHECK(f(1, {nullptr, {2}}).ok());
  const std::array<std::uint64_t, 5> words{8, 10, 16, 4 + (12 << 8) + (1 << 16), UINT64_MAX};
  const hotforge::Fields& identity = store->records.begin()->first;
  CHECK(identity.at("specialization") == std::string(reinterpret_cast<const char*>(words.data()), sizeof words));
  CHECK(identity.at("parameters") == "i64(const i32, shaped f32[rank 1])");
}

TEST_CASE_FIXTURE(Varying, "variants are cleared, evicted and stored like other code") {
  options.store = std::make_shared<MemoryStore>();
  options.max_entries = 1;
  Cache cache(backend, hotforge::Strict{}, options);
  const auto f = cache.Define<Attention>("f", Source());
  Vary(f);
  CHECK(f.Get(Shape(8, 30)).ok());
  CHECK((f.Stats().evictions == 5 && backend.loaded() == 1));
  CHECK(ServedBy(f(Shape(8, 31))) == "f(f32[8,?,64])");
  CHECK(reasons->latest == "f: dimension 1 of argument 0 varies; loaded f32[8,?,64]");
  cache.Clear();
  CHECK((backend.loaded() == 0 && f.Stats().entries == 0));

  const auto restarted = Cache(backend, hotforge::Strict{}, options).Define<Attention>("f", Source());
  Vary(restarted);
  call_time = 1ms;
  CHECK(ServedBy(restarted(Shape(8, 30))) == "f(f32[8,?,64])");
  CHECK(ServedBy(restarted(Shape(8, 30))) == "f(f32[8,30,64])");
  CHECK(restarted.Stats().compiles == 0);
}

}  // namespace
}  // namespace test
