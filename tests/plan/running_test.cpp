#include <nlohmann/json.hpp>

#include "plan_support.hpp"

namespace test {
namespace {

using hotforge::Argument;
using hotforge::ElementType;
using namespace std::chrono_literals;

struct TwoAdds : Host {
  /// Its temporary is as large as its input.
  hotforge::Program<plan::Backend<hotforge::cpu::Stream>, Map> twice =
      plans.Define<Map>("twice", [add = add](Builder& b) {
        const auto t = b.Temporary("t", ArrayOf<int>({b.spec().Extents(1)[0]}, 64));
        b.Kernel("first", add, Read(b.Parameter("in", 1)), 1, Write(t));
        b.Kernel("second", add, Read(t), 10, Write(b.Result("out", 2)));
      });
  Ints in{1, 2, 3, 4};
  Ints out = Ints(4);
};

TEST_CASE_FIXTURE(TwoAdds, "a plan is built once a shape, and a warm run looks up no kernel") {
  for (int i = 0; i < 5; ++i) CHECK_OK(twice(runner, ViewOf(in), ViewOf(out)));
  CHECK_OK(stream.Synchronize());
  CHECK(out == Ints{12, 13, 14, 15});
  CHECK((plans.Stats().compiles == 1 && plans.Stats().hits == 4));
  CHECK((add.Stats().compiles == 2 && add.Stats().hits == 0));
  CHECK(twice.Get(runner, ViewOf(in), {nullptr, {5}}).ok());
  CHECK((plans.Stats().compiles == 2 && add.Stats().compiles == 2));
}

TEST_CASE_FIXTURE(Host, "a queued run outlives its plan, its kernels' cache and its Runner") {
  Gate gate;
  Ints in{1};
  Ints out{0};
  auto token = std::make_shared<int>(5);
  const std::weak_ptr<int> loaded = token;
  CHECK_OK(stream.Then([&](const absl::Status&) { gate.Pass(); }));
  {
    const auto kernel = KernelOf<void(int*)>([held = std::move(token)](int* cell) { *cell = *held; });
    Runner brief(stream);
    CHECK_OK(Plans().Define<Map>("plan", [&](Builder& b) {
      const auto t = b.Temporary("t", ArrayOf<int>({1}));
      b.Kernel("k", kernel, Write(t));
      b.Copy("c", b.Result("out", 2), t);
    })(brief, ViewOf(in), ViewOf(out)));
  }
  CHECK_FALSE(loaded.expired());
  gate.Open();
  CHECK_OK(stream.Synchronize());
  CHECK((out == Ints{5} && loaded.expired()));
}

TEST_CASE_FIXTURE(TwoAdds, "an arena comes from the allocator, only grows, and is freed once the stream has passed") {
  std::vector<std::size_t> asked;
  std::atomic<int> held = 0;
  Gate gate;
  Ints large(100, 1);
  Ints large_out(100);
  CHECK_OK(stream.Then([&](const absl::Status&) { gate.Pass(); }));
  {
    Runner own(stream, [&](std::size_t bytes, std::size_t alignment) -> absl::StatusOr<std::shared_ptr<void>> {
      if (bytes > 1000) return absl::ResourceExhaustedError("the pool is empty");
      asked.push_back(bytes);
      ++held;
      return std::shared_ptr<void>(std::aligned_alloc(alignment, 1024), [&](void* data) { --held, std::free(data); });
    });
    for (int i = 0; i < 2; ++i) {
      CHECK_OK(twice(own, ViewOf(in), ViewOf(out)));
      CHECK_OK(twice(own, ViewOf(large), ViewOf(large_out)));
    }
    Ints huge(2000);
    CHECK_SAYS(twice(own, {huge.data(), {1000}}, {huge.data() + 1000, {1000}}),
               "twice(_, i32[1000], i32[1000]): the pool is empty");
  }
  CHECK((asked == std::vector<std::size_t>{16, 400} && held == 2));
  gate.Open();
  CHECK_OK(stream.Synchronize());
  CHECK((held == 0 && large_out == Ints(100, 12)));
}

TEST_CASE_FIXTURE(TwoAdds, "a supplied arena is used where it is aligned, and refused if it is too small") {
  alignas(64) std::array<std::byte, 80> memory{};
  Runner tight(stream, std::span(memory).subspan(1, 78));
  CHECK_SAYS(twice(tight, ViewOf(in), ViewOf(out)), "needs an arena of 16 bytes, aligned to 64");
  Runner enough(stream, std::span(memory).subspan(1));
  CHECK_OK(twice(enough, ViewOf(in), ViewOf(out)));
  CHECK_OK(stream.Synchronize());
  CHECK(memory[64] == std::byte{2});
}

TEST_CASE_FIXTURE(TwoAdds, "streams run one plan at once, each in its own arena") {
  OnThreads(4, [&](int thread) {
    hotforge::cpu::Stream own_stream;
    Runner own(own_stream);
    Ints mine(5000, thread);
    std::vector<Ints> results(50, Ints(5000));
    for (Ints& result : results) CHECK_OK(twice(own, ViewOf(mine), ViewOf(result)));
    CHECK_OK(own_stream.Synchronize());
    CHECK(results == std::vector(50, Ints(5000, thread + 11)));
  });
  CHECK(plans.Stats().compiles == 1);
}

TEST_CASE_FIXTURE(TwoAdds, "the caller's memory is checked at each run, and a refusal leaves the stream usable") {
  CHECK_SAYS(twice(runner, {nullptr, {4}}, ViewOf(out)), R"("in", argument 1, is null)");
  CHECK_SAYS(twice(runner, ViewOf(in), ViewOf(in)), "overlaps");
  CHECK_SAYS(twice(runner, {in.data(), {2}}, {in.data() + 1, {2}}), R"("out", argument 2, overlaps "in")");
  CHECK_SAYS(twice(runner, {in.data() + 1, {2}}, {in.data(), {2}}), R"("in", argument 1, overlaps "out")");
  CHECK_OK(twice(runner, {in.data(), {2}}, {in.data() + 2, {2}}));
  CHECK_OK(twice(runner, {nullptr, {0}}, {nullptr, {0}}));
  const auto fill = plans.Define<absl::Status(Runner&, std::span<char>, const int*, Const<std::size_t>)>(
      "fill", [](Builder& b) { b.Fill("f", b.Result("r", b.spec().Constant<std::size_t>(3), ArrayOf<int>({1})), 0); });
  alignas(4) std::array<char, 8> bytes{};
  CHECK_SAYS(fill(runner, std::span(bytes).first(3), nullptr, 1), "smaller than the plan declares");
  CHECK_SAYS(fill(runner, std::span(bytes).subspan(1), nullptr, 1), "not aligned");
  CHECK_SAYS(fill(runner, {}, in.data(), 2), "is const");
  CHECK_OK(stream.Synchronize());
}

TEST_CASE_FIXTURE(Host, "an aliased parameter is read before it is overwritten, in whatever order that was declared") {
  const auto program = plans.Define<Map>("plan", [&](Builder& b) {
    const auto in = b.Parameter("in", 1);
    const auto out = b.Result("out", 2);
    const auto t = b.Temporary("t", ArrayOf<int>({1}));
    b.Alias(out, in);
    b.Fill("clear", out, 0);
    b.CopyIn("save", t, in.Slice(0, 4));
    b.CopyOut("restore", out.Slice(4, 4), t);
  });
  Ints same{7, 8, 9};
  Ints apart{1, 1};
  CHECK_OK(program(runner, {same.data(), {2}}, ViewOf(apart)));
  CHECK_SAYS(program(runner, {same.data(), {2}}, {same.data() + 1, {2}}), "overlaps");
  CHECK_OK(program(runner, ViewOf(same), ViewOf(same)));
  CHECK_OK(stream.Synchronize());
  CHECK((apart == Ints{0, 7} && same == Ints{0, 7, 0}));
}

TEST_CASE_FIXTURE(Host, "a step owns its fixed arguments, and gets a Value from each run") {
  using Kernel = void(Const<std::span<const int>>, std::string_view, Const<std::string>, float, int*);
  const auto kernel = KernelOf<Kernel>([](auto numbers, auto view, const auto& text, float scale, int* out) {
    *out += static_cast<int>(scale * static_cast<float>(numbers[1] + view[30] + text[30]));
  });
  const auto program = plans.Define<absl::Status(Runner&, Shaped<int, 1>, float)>("plan", [&](Builder& b) {
    b.Parameter("before", 1);
    b.Kernel("k", kernel, Ints{0, 1}, std::string(40, 2), std::string(40, 3), b.Value("scale", 2),
             Update(b.Result("after", 1)));
  });
  Ints total{1};
  for (const float scale : {10.F, -0.5F}) CHECK_OK(program(runner, ViewOf(total), scale));
  CHECK_OK(stream.Synchronize());
  CHECK((total == Ints{58} && plans.Stats().compiles == 1));
}

TEST_CASE_FIXTURE(Host, "a step that fails or throws is named, and nothing after it runs") {
  for (const bool throws : {false, true}) {
    hotforge::cpu::Stream own_stream;
    Runner own(own_stream);
    std::string called;
    const auto failing =
        KernelOf<absl::Status()>([=] { return throws ? throw std::runtime_error("why") : absl::DataLossError("why"); });
    CHECK_OK(plans.Define<absl::Status(Runner&)>("plan", [&](Builder& b) {
      b.Sequence("all", [&] {
        b.Callback("before", [&](const auto&) { called += 'b'; });
        b.Kernel("bad", failing);
        b.Callback("after", [&](const auto&) { called += 'a'; });
      });
    })(own));
    CHECK_SAYS(own_stream.Synchronize(), R"(plan(_): step "bad": why)");
    CHECK(called == "b");
  }
}

TEST_CASE_FIXTURE(TwoAdds, "policies, fallbacks and eviction apply to whole plans") {
  hotforge::Cache lazy(plan::Backend<hotforge::cpu::Stream>(), hotforge::Lazy{.compile_first_call = false},
                       {.max_entries = 1});
  const auto program = lazy.Define<absl::Status(Runner&, Const<int>)>(
      "plan", [](Builder&) {}, [](Runner&, int) { return absl::OkStatus(); });
  for (const int n : {1, 1, 1, 2, 2}) CHECK_OK(program(runner, n));
  const hotforge::Stats stats = lazy.Stats();
  CHECK((stats.fallbacks == 2 && stats.compiles == 2 && stats.hits == 1 && stats.evictions == 1 && stats.bytes > 0));
}

TEST_CASE_FIXTURE(Host, "an operation is keyed by its name, attributes and arguments, and not by its labels") {
  const auto kernel = KernelOf<void(hotforge::Dynamic)>([](std::span<const Argument> items) {
    void* const result = const_cast<void*>(items[2].data());
    *static_cast<int*>(result) = items[0].Values<int>()[1] * items[1].Values<int>()[0];
  });
  const auto run = plans.Define<absl::Status(Runner&, plan::Operation, hotforge::Dynamic)>("op", [&](Builder& b) {
    const auto operation = plan::Operation::From(b.spec(), 1);
    if (operation.name != "scale") return absl::UnimplementedError("no such operation");
    const auto items = b.spec().Arguments(2);
    const int factor = static_cast<int>(std::get<std::int64_t>(operation.attributes.at("factor")));
    b.Kernel(operation.name, kernel,
             std::vector<plan::Operand>{{items[0], Read(b.Parameter("in", {2, 0}))},
                                        {Argument::Constant(factor)},
                                        {items[1], Write(b.Result("out", {2, 1}, ArrayOf<int>({1})))}});
    return absl::OkStatus();
  });
  const Ints in{0, 7};
  const std::array<std::int64_t, 1> extents{2};
  int out = 0;
  const std::array arguments{Argument::Shaped(ElementType::kI32, in.data(), extents),
                             Argument::Runtime(ElementType::kI32, &out)};
  const auto result = [&](const plan::Operation& operation) {
    CHECK_OK(run(runner, operation, arguments));
    CHECK_OK(stream.Synchronize());
    return out;
  };
  CHECK(result({"scale", {{"factor", 2}}, {{"node", "a"}}}) == 14);
  CHECK(result({"scale", {{"factor", 2}}, {{"node", "b"}}}) == 14);
  CHECK(plans.Stats().compiles == 1);
  CHECK(result({"scale", {{"factor", 3}}}) == 21);
  CHECK_SAYS(run(runner, {"shift", {{"factor", 3}}}, arguments), "no such operation");
}

TEST_CASE_FIXTURE(Host, "a profiler adds each step's time to its index, for as long as it exists") {
  struct CountingClock : hotforge::Clock {
    hotforge::Duration Now() const override { return ++reads, time; }
    mutable int reads = 0;
    hotforge::Duration time = 5ms;
  };
  const auto clock = std::make_shared<CountingClock>();
  const auto program = plans.Define<absl::Status(Runner&)>("plan", [&](Builder& b) {
    const auto wait = [&](const char* label, hotforge::Duration span) {
      b.Callback(label, [=](const auto&) { clock->time += span; });
    };
    wait("short", 1ms);
    b.Sequence("both", [&] { wait("\"long\"\n", 6ms), wait("middle", 3ms); });
  });
  plan::Profile profile;
  {
    plan::Profiler profiler(runner, {.max_traced_steps = 10, .clock = clock});
    for (int i = 0; i < 3; ++i) CHECK_OK(program(runner));
    plans.Clear();
    profile = profiler.Collect().value();
  }
  CHECK(profile.plans.at(0).steps == std::vector<hotforge::Duration>{3ms, 27ms, 18ms, 9ms});
  CHECK(plan::FormatTable(profile) ==
        "plan(_): 3 runs, 10000.000 us each\n"
        "share  us a run  step      kind  label\n"
        "90.0%  9000.000     1  sequence  both\n"
        "60.0%  6000.000     2  callback  \"long\"\\n\n"
        "30.0%  3000.000     3  callback  middle\n"
        "10.0%  1000.000     0  callback  short\n");
  const auto events = nlohmann::json::parse(plan::FormatTrace(profile)).at("traceEvents");
  REQUIRE(events.size() == 10);
  CHECK((events[3]["name"] == "\"long\"\n" && events[3]["ts"] == 16000 && events[3]["dur"] == 6000));
  const int reads = clock->reads;
  CHECK_OK(program(runner));
  CHECK_OK(stream.Synchronize());
  CHECK(clock->reads == reads);
}

}  // namespace
}  // namespace test
