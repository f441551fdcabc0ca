// Uses the package `hotforge`: the cache, its policies, the exporters and the test doubles.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <hotforge/argument.hpp>
#include <hotforge/attempt.hpp>
#include <hotforge/backend.hpp>
#include <hotforge/cache.hpp>
#include <hotforge/clock.hpp>
#include <hotforge/declaration.hpp>
#include <hotforge/element_type.hpp>
#include <hotforge/entry.hpp>
#include <hotforge/executor.hpp>
#include <hotforge/export/prometheus.hpp>
#include <hotforge/export/table.hpp>
#include <hotforge/export/trace.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/key_reader.hpp>
#include <hotforge/lease.hpp>
#include <hotforge/observer.hpp>
#include <hotforge/options.hpp>
#include <hotforge/params.hpp>
#include <hotforge/policy.hpp>
#include <hotforge/policy/async.hpp>
#include <hotforge/policy/break_even.hpp>
#include <hotforge/policy/lazy.hpp>
#include <hotforge/policy/megamorphic.hpp>
#include <hotforge/policy/strict.hpp>
#include <hotforge/program.hpp>
#include <hotforge/signature.hpp>
#include <hotforge/specialization.hpp>
#include <hotforge/stats.hpp>
#include <hotforge/store.hpp>
#include <hotforge/testing/backend_laws.hpp>
#include <hotforge/testing/fake_backend.hpp>
#include <hotforge/testing/manual_clock.hpp>
#include <hotforge/testing/manual_executor.hpp>
#include <hotforge/view.hpp>
#include <hotforge/warm_up.hpp>
#include <hotforge/widenable.hpp>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "check.hpp"
#include "keys.hpp"

namespace core_part {

namespace hf = hotforge;
using namespace std::chrono_literals;
using Fake = hf::testing::FakeBackend;
using Square = std::int64_t(hf::Const<int>);

inline std::int64_t SquareOf(int n) { return std::int64_t{n} * n; }
inline absl::StatusOr<std::int64_t> CompileSquare(const hf::Specialization& spec) {
  return SquareOf(spec.Constant<int>(0));
}
inline Fake::Source SquareSource() { return {.compile = CompileSquare}; }

static_assert(hf::Backend<Fake> && hf::PersistentBackend<Fake> && !hf::DirectBackend<Fake>);
static_assert(hf::FunctionType<Square> && hf::Scalar<Mode> && !hf::Scalar<Tile>);
static_assert(std::same_as<hf::Signature<Square>::Prototype, std::int64_t(int)>);
static_assert(std::same_as<hf::Program<Fake, Square>::Result, absl::StatusOr<std::int64_t>>);
static_assert(std::same_as<hf::Program<Fake, Square>::Lease, hf::Lease<Fake, Square>>);
static_assert(std::is_class_v<hf::Entry<Fake>> && Fake::kUnloaded < 0);
static_assert(hf::kDefaultMaxConstantBytes >= (16U << 20));

inline void ElementTypesKeepTheirNumbers() {
  using enum hf::ElementType;
  const std::array types{kOpaque, kBool, kI8,  kI16,  kI32, kI64, kU8,  kU16,
                         kU32,    kU64,  kF16, kBF16, kF32, kF64, kC64, kC128};
  const std::array<std::size_t, 16> sizes{0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
  for (std::size_t i = 0; i < types.size(); ++i) {
    Check(static_cast<std::size_t>(types[i]) == i && hf::SizeOf(types[i]) == sizes[i]);
  }
  Check(hf::NameOf(kF32) == "f32" && hf::ElementTypeOf<Mode>() == kU8 && hf::ElementTypeOf<Tile>() == kOpaque);
}

inline void SpecializationsHoldTheKeyedValues() {
  using Form = hf::ValueType::Form;
  using Mixed = hf::Signature<void(int*, hf::Const<int>, hf::Shaped<const float, 2>, hf::Dynamic, Strided)>;
  std::array<float, 6> numbers{1, 2, 3, 4, 5, 6};
  const hf::View<float, 2> view{.data = numbers.data(), .extents = {2, 3}};
  Check(view.size() == 6);
  const std::array arguments{hf::Argument::Constant(5),
                             hf::Argument::Constant(hf::ElementType::kF32, view.data, view.extents),
                             hf::Argument::Shaped(hf::ElementType::kF32, view.data, view.extents),
                             hf::Argument::Runtime(hf::ElementType::kF32, view.data)};
  Check(arguments[2].data() == view.data && hf::Argument().extents().empty());
  const Strided strided{.extents = {4, 5}, .stride = 1};
  const hf::Specialization spec = Must(Mixed::Specialize("mixed", nullptr, 7, view, arguments, strided));

  Check(spec.name() == "mixed" && !spec.is_widened() && !spec.IsKnown(0) && spec.IsKnown(1));
  Check(spec.Constant<int>(1) == 7 && spec.Reader(1).Value<int>() == 7);
  Check(std::ranges::equal(spec.Extents(2), view.extents) && spec.KnownExtents(2)[1] == 3);
  const std::vector<hf::Argument> seen = spec.Arguments(3);
  Check(seen.size() == 4 && spec.KnownArguments(3).size() == 4 && spec.Reader(3).Arguments().size() == 4);
  Check(seen[0].binding() == hf::Binding::kConstant && seen[0].Values<int>()[0] == 5);
  Check(seen[1].size() == 6 && seen[1].Values<float>()[5] == 6);
  Check(seen[2].binding() == hf::Binding::kShaped && seen[2].extents()[1] == 3);
  Check(seen[3].binding() == hf::Binding::kRuntime && seen[3].type() == hf::ElementType::kF32);
  hf::KeyReader reader = spec.Reader(4);
  Check(reader.Value<bool>() && !reader.AtEnd() && reader.Extents()[1] == 5 && reader.AtEnd());

  const hf::Specialization same = Must(Mixed::Specialize("renamed", nullptr, 7, view, arguments, strided));
  Check(spec == same && hash_value(spec) == hash_value(same));
  Check(spec != Must(Mixed::Specialize("mixed", nullptr, 8, view, arguments, strided)));
  Check(!Mixed::Specialize("mixed", nullptr, 7, {nullptr, {-1, 3}}, arguments, strided).ok());
  std::ostringstream printed;
  printed << spec;
  Check(printed.str() == spec.ToString() && Mentions(printed.str(), "mixed"));
  bool thrown = false;
  try {
    static_cast<void>(spec.Constant<double>(1));
  } catch (const std::logic_error&) {
    thrown = true;
  }
  Check(thrown);

  const hf::Declaration& declared = spec.declaration();
  const std::vector<hf::Parameter>& parameters = declared.parameters;
  Check(declared.name == "mixed" && declared.result.form == Form::kVoid);
  Check(parameters == Mixed::Declare("mixed").parameters && !parameters[1].widenable);
  Check(parameters[0].keyed == hf::Keyed::kNothing && parameters[0].type.form == Form::kPointer);
  Check(parameters[1].keyed == hf::Keyed::kValue && parameters[1].type.form == Form::kScalar);
  Check(parameters[2].keyed == hf::Keyed::kExtents);
  Check(parameters[2].type == hf::ValueType{.form = Form::kView, .element = hf::ElementType::kF32, .rank = 2});
  Check(parameters[3].keyed == hf::Keyed::kDynamic && parameters[3].type.form == Form::kSequence);
  Check(parameters[4].keyed == hf::Keyed::kCustom && parameters[4].type.form == Form::kObject);
  Check(hf::Signature<hf::Widenable<Square>>::Declare("wide").parameters[0].widenable);
}

inline void CodeIsCompiledOnceAndLeasesOutliveTheCache() {
  const Fake backend;
  hf::Lease<Fake, Square> lease;
  Check(!lease);
  {
    hf::Cache<Fake> first(backend);
    hf::Cache<Fake> cache;
    cache = std::move(first);
    int calls = 0;
    const hf::Program<Fake, Square> square =
        cache.Define<Square>("square", Fake::Source{.compile = CompileSquare,
                                                    .on_call = [&calls] { ++calls; },
                                                    .size = [](const hf::Specialization&) { return std::size_t{1000}; },
                                                    .fingerprint = "square"});
    Check(square.name() == "square" && Must(square(3)) == 9 && Must(square(3)) == 9 && calls == 2);
    const hf::Stats stats = square.Stats();
    Check(stats.compiles == 1 && stats.hits == 1 && stats.entries == 1 && stats.bytes >= 1000);
    Check(stats.widened_hits + stats.fallbacks + stats.store_hits + stats.store_errors == 0);
    Check(stats.failures + stats.evictions == 0 && stats.compile_time >= 0s && !stats.megamorphic);
    hf::Stats sum = cache.Stats();
    Check(sum == stats && (sum += stats).compiles == 2 && cache.backend().compiles() == 1);
    Check(static_cast<bool>(Must(square.Get(3))));

    const std::vector specs{Must(square.Specialize(4)), Must(square.Specialize(5))};
    std::size_t done = 0;
    const auto progress = [&done](const hf::WarmUpProgress& step) {
      Check(step.status.ok() && step.total == 2 && step.spec.name() == "square");
      done = step.done;
    };
    CheckOk(square.WarmUp(specs, hf::WarmUpOptions{.threads = 2, .store_only = false, .progress = progress}));
    cache.ForbidCompiling();
    Check(done == 2 && Must(square(5)) == 25 && absl::IsFailedPrecondition(square(6).status()));
    const auto refused = square.TryGet(6);
    Check(!refused && refused.reason() == hf::Reason::kError && !refused.status().ok());
    cache.ForbidCompiling(false);

    const std::vector<hf::ProgramStats> programs = cache.StatsByProgram();
    Check(programs.size() == 1 && programs[0].name == "square" && programs[0].stats.compiles == 3);
    Check(Mentions(hf::FormatTable(programs), "square"));
    Check(Mentions(hf::FormatPrometheus(programs), "hotforge_compiles_total{program=\"square\"} 3\n"));
    lease = Must(cache.Define<Square>("other", SquareSource()).Get(6));
    cache.Clear();
    Check(cache.Stats().entries == 0);
  }
  Check(lease(6) == 36 && lease.spec().Constant<int>(0) == 6);
  Check(lease.executable().SizeBytes() > 0 && backend.loaded() == 1);
  lease = {};
  Check(backend.loaded() == 0);
  CheckOk(
      hf::testing::CheckBackendLaws<Square>(Fake(), SquareSource(), SquareOf, std::vector<std::tuple<int>>{{2}, {3}}));
}

struct OnlyStored {
  static hf::Decision Decide(const hf::Facts& /*facts*/) noexcept { return hf::Decision::LoadOnly(); }
};
static_assert(hf::Policy<OnlyStored> && hf::Policy<hf::Async<hf::BreakEven>> && !hf::Policy<int>);

inline void PoliciesDecideAsDocumented() {
  using Action = hf::Decision::Action;
  const hf::Facts facts{.requests = 2,
                        .first_call = false,
                        .compiles = 20,
                        .hits = 0,
                        .background_builds = 1,
                        .spent = 1ms,
                        .call_time = 1ms,
                        .compile_time = 1s,
                        .load_time = 1s,
                        .may_be_stored = false};
  const hf::Decision background = hf::Decision::Background(3);
  Check(background.action() == Action::kBackground && background.max_outstanding() == 3 && !background.is_timed());
  Check(hf::Decision::Decline().Timed().is_timed() && hf::Decision::Decline().reason() == hf::Reason::kCold);
  Check(hf::Decision::LoadOnly().action() == Action::kLoadOnly && hf::Decision::Wait() != background);
  Check(hf::Strict{}.Decide(facts).action() == Action::kWait);
  Check(hf::Lazy{.threshold = 3}.Decide(facts).action() == Action::kDecline);
  Check(hf::Lazy{.threshold = 2, .compile_first_call = false}.Decide(facts).action() == Action::kWait);
  Check(hf::Async{}.Decide(facts).action() == Action::kBackground);
  Check(hf::Async<>{.inner = {}, .max_outstanding = 1}.Decide(facts).reason() == hf::Reason::kQueueFull);
  const hf::Megamorphic<> guard{.inner = {}, .max_compiles = 10, .min_hits_per_compile = 50, .hot_requests = 50};
  Check(guard.Decide(facts).reason() == hf::Reason::kMegamorphic);
  Check(hf::Megamorphic{}.Decide({}).action() == Action::kWait);
  Check(hf::BreakEven{}.Decide(facts).action() == Action::kDecline);

  hf::Cache stored(Fake(), OnlyStored{});
  const auto absent = stored.Define<Square>("absent", SquareSource(), SquareOf);
  Check(Must(absent(3)) == 9 && absent.Stats().fallbacks == 1 && absent.TryGet(3).reason() == hf::Reason::kNotStored);

  hf::Cache paying(Fake(), hf::BreakEven{.compile_guess = 1h, .load_guess = 1h});
  const auto paid = paying.Define<Square>("paid", SquareSource(), SquareOf, hf::ProgramOptions{.time_calls = false});
  Check(Must(paid(3)) == 9 && paid.Stats().compiles == 0);
  paid.ReportCost(2h, 3);
  Check(Must(paid(3)) == 9 && paid.Stats().compiles == 1);
}

inline void BackgroundBuildsGoToTheExecutor() {
  const auto manual = std::make_shared<hf::testing::ManualExecutor>();
  const std::shared_ptr<hf::Executor> executor = manual;
  const hf::Megamorphic policy{hf::Async{hf::Lazy{.threshold = 1}}};
  hf::Cache cache(Fake(), policy, {.executor = executor});
  const auto square = cache.Define<Square>("square", SquareSource(), SquareOf);
  Check(Must(square(3)) == 9 && manual->queued() == 1 && square.TryGet(3).reason() == hf::Reason::kBuilding);
  Check(manual->RunOne() && manual->queued() == 0);
  const hf::Attempt<hf::Lease<Fake, Square>> attempt = square.TryGet(3);
  Check(attempt && attempt.status().ok() && attempt.lease()(3) == 9 && square.TryGet(3).lease()(3) == 9);
  Check(Must(square(4)) == 16 && manual->DropOne() && Must(square(5)) == 25);
  manual->RunAll();
  Check(square.Stats().compiles == 2 && square.Stats().fallbacks == 3);

  struct AtOnce : hf::Executor {
    void Submit(std::function<void()> task) override { task(); }
  };
  for (const hf::Options& options : {hf::Options{.workers = 1}, hf::Options{.executor = std::make_shared<AtOnce>()}}) {
    hf::Cache other(Fake(), policy, options);
    const auto program = other.Define<Square>("square", SquareSource(), SquareOf);
    Check(Must(program(3)) == 9);
    other.Drain();
    Check(program.Stats().compiles == 1);
  }
}

struct Counter : hf::Observer {
  void OnBuild(const hf::BuildEvent& event) override {
    Check(event.spec.name() == "square" && event.started >= 0s && event.time >= 0s && !event.from_store);
    Check(event.compiles >= 1 && event.total_time >= event.time && event.why.empty() == (builds == 0));
    ++builds;
  }
  void OnFailure(const hf::FailureEvent& event) override {
    Check(event.spec.IsKnown(0) && absl::IsUnavailable(event.status) && event.will_retry);
    Check(event.started >= 0s && event.time >= 0s);
    ++failures;
  }
  void OnEviction(const hf::EvictionEvent& event) override {
    Check(event.spec.IsKnown(0) && event.when >= 0s && event.bytes > 0);
    ++evictions;
  }
  void OnStoreError(const hf::StoreErrorEvent& event) override {
    Check(event.spec.IsKnown(0) && !event.status.ok());
    ++store_errors;
  }
  void OnSlowCompile(const hf::SlowCompileEvent& event) override {
    Check(event.spec.IsKnown(0) && event.elapsed > 0s && event.occasion >= 1);
    ++slow;
  }
  std::atomic<int> builds = 0;
  std::atomic<int> failures = 0;
  std::atomic<int> evictions = 0;
  std::atomic<int> store_errors = 0;
  std::atomic<int> slow = 0;
};

/// It has only the members that a Store requires.
struct BrokenStore : hf::Store {
  Lookup Get(const hf::Fields& /*identity*/) override { return {.errors = {absl::UnavailableError("down")}}; }
  absl::StatusOr<bool> Put(const hf::Record& /*record*/) override { return false; }
};

inline void ObserversHearOfEverything() {
  const auto clock = std::make_shared<hf::testing::ManualClock>();
  const auto counter = std::make_shared<Counter>();
  std::atomic<int> warnings = 0;
  hf::Cache cache(Fake(), hf::Strict{},
                  hf::Options{.max_bytes = 1 << 20,
                              .max_entries = 2,
                              .max_failures = 8,
                              .max_constant_bytes = 1024,
                              .store = std::make_shared<BrokenStore>(),
                              .store_namespace = "test",
                              .retry_delay = 1s,
                              .max_retry_delay = 2s,
                              .workers = 1,
                              .executor = nullptr,
                              .observer = counter,
                              .warn = [&warnings](std::string_view) { ++warnings; },
                              .slow_compile = 1min,
                              .clock = clock});
  bool busy = true;
  const auto compile = [&](const hf::Specialization& spec) -> absl::StatusOr<std::int64_t> {
    if (busy) return absl::UnavailableError("busy");
    // The alarm rings on another thread, so the compile lasts until it has.
    for (int i = 0; i < 10'000 && counter->slow == 0; ++i) {
      clock->Advance(1min);
      std::this_thread::sleep_for(1ms);
    }
    return CompileSquare(spec);
  };
  const auto square = cache.Define<Square>("square", Fake::Source{.compile = compile});
  Check(absl::IsUnavailable(square(1).status()) && counter->failures == 1);
  busy = false;
  Check(!square(1).ok());
  clock->Advance(3s);
  Check(clock->Now() == 3s && clock->RealTimeFor(1h) < 1h);
  for (int n = 1; n <= 5; ++n) Check(Must(square(n)) == SquareOf(n));
  Check(counter->builds == 5 && counter->evictions >= 3 && counter->store_errors > 0 && counter->slow > 0);
  Check(square.Stats().entries <= 2 && square.Stats().store_errors > 0 && warnings > 0);

  struct Stopped : hf::Clock {
    [[nodiscard]] hf::Duration Now() const override { return 1s; }
    [[nodiscard]] hf::Duration RealTimeFor(hf::Duration span) const override { return span; }
  };
  const auto trace = std::make_shared<hf::TraceRecorder>(10);
  hf::Cache traced(Fake(), hf::Strict{},
                   {.observer = trace, .warn = hf::WarnOnStderr, .clock = std::make_shared<Stopped>()});
  Check(Must(traced.Define<Square>("traced", SquareSource())(2)) == 4 && traced.Stats().compile_time == 0s);
  Check(Mentions(hf::FormatTrace(*trace), "\"traced\"") &&
        hf::FormatTrace(hf::TraceRecorder()) != hf::FormatTrace(*trace));
  Check(hf::Clock().Now() > 0s && hf::Clock().RealTimeFor(1s) == 1s);
}

inline void Run() {
  ElementTypesKeepTheirNumbers();
  SpecializationsHoldTheKeyedValues();
  CodeIsCompiledOnceAndLeasesOutliveTheCache();
  PoliciesDecideAsDocumented();
  BackgroundBuildsGoToTheExecutor();
  ObserversHearOfEverything();
}

}  // namespace core_part
