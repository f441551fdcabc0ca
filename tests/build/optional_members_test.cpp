// What a user's own backend or policy gets from each of the concepts' optional members.
#include <array>
#include <atomic>
#include <functional>
#include <hotforge/hotforge.hpp>
#include <memory>
#include <optional>
#include <vector>

#include "fake.hpp"

namespace test::optional_members {
namespace {

using hotforge::Cancellation;
using hotforge::Decision;
using hotforge::Duration;

/// Its calls only queue work, which is quickest with a tile of 16. The clock never moves.
struct QueueingBackend {
  struct Timer final : hotforge::QueuedTimer {
    explicit Timer(Duration work) : time(work) {}
    void Stop() override { is_stopped = true; }
    absl::StatusOr<std::optional<Duration>> Read() override { return is_stopped ? std::optional(time) : std::nullopt; }
    Duration time;
    bool is_stopped = false;
  };
  struct Executable {
    int operator()(int given) const { return given; }
    [[nodiscard]] std::string Warning() const { return "tile " + std::to_string(tile) + " spills"; }
    [[nodiscard]] std::unique_ptr<Timer> StartTimer(int /*given*/) const {
      return std::make_unique<Timer>(tile == 16 ? 1ms : 5ms);
    }
    int tile;
  };
  using Source = std::function<absl::Status(const Cancellation&)>;

  static absl::StatusOr<Executable> Compile(const Source& source, const Specialization& spec,
                                            const Cancellation& cancellation) {
    if (absl::Status status = source ? source(cancellation) : absl::OkStatus(); !status.ok()) return status;
    return Executable{spec.Constant<int>(0)};
  }
};
using Tiled = int(hotforge::Tuned<int, 4, 16, 64>);

TEST_CASE_FIXTURE(Rig, "an executable's own timer picks the winner, and its program gives its first warning") {
  Cache cache(QueueingBackend{}, hotforge::Strict{}, options);
  const auto tiled = cache.Define<Tiled>("f", {});
  for (int call = 0; call < 200; ++call) REQUIRE(tiled(4).ok());
  CHECK(*tiled(4) == 16);
  REQUIRE(warnings->Get().size() == 1);
  CHECK_SAYS(warnings->Get()[0], "tile 4 spills");
}

TEST_CASE("a cache that is destroyed cancels the compile that it would wait for") {
  std::atomic<bool> has_started = false;
  std::atomic<bool> was_cancelled = false;
  const auto compile = [&](const Cancellation& cancellation) {
    has_started = !cancellation.is_requested();
    was_cancelled = Eventually([&] { return cancellation.is_requested(); });
    return absl::CancelledError("");
  };
  std::optional cache(Cache(QueueingBackend{}, hotforge::Async{}));
  const auto tiled = cache->Define<Tiled>("f", compile, [](int tile) { return -tile; });
  CHECK(*tiled(4) == -4);
  REQUIRE(Eventually([&] { return has_started.load(); }));
  cache.reset();
  CHECK(was_cancelled);
  CHECK(tiled.Stats().failures == 0);
}

struct UnloadableBackend {
  using Executable = std::function<std::int64_t(int)>;
  using Source = int*;  // It counts the calls of `Emit`.

  static absl::StatusOr<int*> Lower(int* source, const Specialization& /*spec*/) { return source; }
  static hotforge::Fields Fingerprint(int* /*unit*/) { return {}; }
  static hotforge::Fields Target() { return {}; }
  static absl::StatusOr<hotforge::Artifact> Emit(int* unit, const Specialization& /*spec*/,
                                                 const Cancellation& /*cancellation*/) {
    return std::to_string(++*unit);
  }
  static absl::StatusOr<Executable> Load(const hotforge::Artifact& /*code*/, const Specialization& /*spec*/) {
    return CheckCanLoad();
  }
  static absl::Status CheckCanLoad() { return absl::PermissionDeniedError("the device is locked"); }
};

TEST_CASE("a backend that cannot load is not asked to compile") {
  int emits = 0;
  CHECK_SAYS(Cache<UnloadableBackend>().Define<Echo>("f", &emits)(1).status(), "the device is locked");
  CHECK(emits == 0);
}

/// Puts off each load for as long as it may.
struct PatientBackend : UnloadableBackend {
  static absl::Status CheckCanLoad() { return absl::OkStatus(); }
  [[nodiscard]] absl::StatusOr<Executable> Load(const hotforge::Artifact& /*code*/, const Specialization& /*spec*/,
                                                int* /*unit*/, absl::FunctionRef<bool()> may_wait) const {
    if (may_wait()) ++*waits;
    Require(Eventually([&] { return !may_wait(); }), "see the wait end");
    return Executable([](int n) { return n; });
  }
  std::atomic<int>* waits;
};

TEST_CASE("a load in the background may wait, holding up no other build, until a caller or the cache's end needs it") {
  std::atomic<int> waits = 0;
  std::array emits{0, 0};
  Cache cache(PatientBackend{{}, &waits}, hotforge::Async{hotforge::Strict{}}, {.workers = 1});
  const auto first = cache.Define<Echo>("f", emits.data(), Negated);
  const auto second = cache.Define<Echo>("g", &emits[1], Negated);
  CHECK((first.Get(5).ok() && waits == 0));
  CHECK((*first(1) == -1 && *second(2) == -2));
  REQUIRE(Eventually([&] { return waits == 2; }));
  CHECK(*first(1) == -1);
  CHECK((first.Get(1).ok() && *first(1) == 1 && *second(2) == -2));
}

/// Records the counts that it is shown, and wants exact code at once.
template <bool kCounts>
struct Eager {
  static constexpr bool kCountsRequests = kCounts;
  [[nodiscard]] Decision Decide(const hotforge::Facts& facts) const noexcept {
    *requests = facts.requests;
    return Decision::Decline();
  }
  static Decision DecideInVariant(const hotforge::Facts& /*facts*/) noexcept { return Decision::Wait(); }
  std::uint64_t* requests;
};

TEST_CASE("requests are counted only for a policy that reads them, through any wrapper") {
  const auto seen_after_three_calls = []<bool kCounts>(std::bool_constant<kCounts>) {
    std::uint64_t requests = 0;
    Cache cache(FakeBackend{}, hotforge::Async{Eager<kCounts>{&requests}});
    const EchoProgram echo = cache.template Define<Echo>("echo", EchoSource(), Negated);
    for (int call = 0; call < 3; ++call) CHECK(*echo(1) == -1);
    return requests;
  };
  CHECK(seen_after_three_calls(std::true_type()) == 3);
  CHECK(seen_after_three_calls(std::false_type()) == 1);
  CHECK(hotforge::PolicyTraits<hotforge::Megamorphic<>>::kCountsRequests);
}

TEST_CASE("wrappers forward what a policy says of variants, and a policy that says nothing goes by break-even") {
  using Wrapped = hotforge::Megamorphic<hotforge::Async<Eager<true>>>;
  CHECK(hotforge::PolicyTraits<Wrapped>::DecideInVariant({}, {}) == Decision::Wait());
  using Plain = hotforge::PolicyTraits<hotforge::Lazy>;
  CHECK(Plain::DecideInVariant({}, {.spent = 29ms}).action() == Decision::Action::kDecline);
  CHECK(Plain::DecideInVariant({}, {.spent = 30ms}) == Decision::Wait());
}

}  // namespace
}  // namespace test::optional_members
