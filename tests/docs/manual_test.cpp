// The manual's code, each block with the least around it that lets it run.
#include <hotforge/cpu/stream.hpp>
#include <hotforge/plan.hpp>
#include <hotforge/redis/store.hpp>
#include <hotforge/store/chain.hpp>
#include <hotforge/store/directory.hpp>
#include <hotforge/stream/event_pool.hpp>

#include "fake.hpp"
#include "function_backend.hpp"

struct Tensor {
  std::int64_t stride;
  std::array<std::int64_t, 1> extents;
};

template <>
struct hotforge::ParamTraits<Tensor> {
  static void Encode(KeySink auto& sink, const Tensor& array) {
    sink.Value(array.stride == 1);
    sink.Shape(hotforge::ElementType::kF32, std::span(array.extents));
  }
};

namespace test {
namespace {

using hotforge::Shaped;

struct OnlyStored {
  hotforge::Decision Decide(const hotforge::Facts&) const noexcept { return hotforge::Decision::LoadOnly(); }
};

TEST_CASE("parameters, and a policy of one's own") {
  using F = std::int64_t(Tensor);
  Cache cache(FakeBackend{}, OnlyStored{});
  const std::string name = "f";
  const FakeBackend::Source source;
  const auto fallback = [](const Tensor&) { return std::int64_t{-1}; };
  const hotforge::ProgramOptions options;
  auto program = cache.Define<F>(name, source, fallback, options);  // the last two are optional
  CHECK(program({1, {4}}).value() == -1);
  CHECK(program.Specialize({1, {4}})->ToString() == "f(<true, f32[4]>)");
}

template <hotforge::Policy Inner>
struct Pausable {
  Inner inner;
  const std::atomic<bool>* paused;

  static constexpr bool kCountsRequests = hotforge::PolicyTraits<Inner>::kCountsRequests;
  hotforge::Decision Decide(const hotforge::Facts& facts) const noexcept {
    return *paused ? hotforge::Decision::Decline() : inner.Decide(facts);
  }
  hotforge::Decision DecideInVariant(const hotforge::Facts& facts) const noexcept {
    return hotforge::PolicyTraits<Inner>::DecideInVariant(inner, facts);
  }
};

TEST_CASE("a policy that wraps another") {
  std::atomic<bool> paused = true;
  Cache cache(FakeBackend{}, Pausable<hotforge::Strict>{{}, &paused});
  const auto echo = cache.Define<Echo>("echo", EchoSource(), Negated);
  CHECK(*echo(1) == -1);
  paused = false;
  CHECK(*echo(1) == 1);
}

float Trace(hotforge::StridedView<const float, 2> matrix) {
  float sum = 0;
  for (std::int64_t i = 0; i < matrix.extents[0]; ++i) sum += matrix(i, i);
  return sum;
}

TEST_CASE("strided arrays") {
  Cache<FunctionBackend<float(hotforge::Strided<const float, 2>)>> cache;
  const auto source = Trace;
  const std::array<float, 12> padded_columns{1, 0, 0, 9, 0, 2, 0, 9, 0, 0, 4, 9};
  const float* data = padded_columns.data();
  auto trace = cache.Define<float(hotforge::Strided<const float, 2>)>("trace", source, Trace);
  absl::StatusOr<float> sum = trace({data, {3, 3}, {1, 4}});  // the data, its extents and its strides
  CHECK(sum.value() == 7);
}

TEST_CASE("binding constants") {
  const auto power = Cache<FakeBackend>().Define<std::int64_t(long, Const<int>)>(
      "power", {.compile = [](const hotforge::Specialization& spec) { return 1 << spec.Constant<int>(1); }});
  const auto tenth_power = power.Bind(10);
  long y = tenth_power(2).value();
  CHECK(y == 1024);
}

TEST_CASE("deadlines") {
  const Rig rig;
  Cache cache(rig.backend, rig.options);
  const auto power = cache.Define<std::int64_t(long, Const<int>)>("power", {});
  auto lease = power.GetUntil(std::chrono::steady_clock::now() + std::chrono::milliseconds(50), 2, 10);
  if (absl::IsDeadlineExceeded(lease.status())) std::puts("not ready yet");
  CHECK(absl::IsDeadlineExceeded(lease.status()));
}

TEST_CASE("nested policies") {
  const FakeBackend backend;
  hotforge::Cache cache(backend, hotforge::Megamorphic{hotforge::Async{hotforge::Lazy{.threshold = 3}}});
  CHECK(cache.Define<Echo>("echo", EchoSource(), Negated)(1).value() == -1);
}

TEST_CASE("reporting a cost") {
  using Scale = std::int64_t(float, Const<int>);
  Cache cache(FakeBackend{}, hotforge::BreakEven{.compile_guess = 400us});
  const FakeBackend::Source source;
  const auto fallback = [](float, int) { return std::int64_t{-1}; };
  const float x = 1;
  const int factor = 2;
  auto scale = cache.Define<Scale>("scale", source, fallback, {.time_calls = false});
  scale.ReportCost(std::chrono::microseconds(250), x, factor);
  CHECK(scale(x, factor).value() == 0);
}

TEST_CASE("tuning") {
  Cache<FunctionBackend<void(const float*, float*, int, int)>> cache;
  const auto source = [](const float*, float* out, int, int tile) { *out = static_cast<float>(tile); };
  auto transpose =
      cache.Define<void(const float*, float*, Const<int>, hotforge::Tuned<int, 4, 16, 64>)>("transpose", source);
  float tile = 0;
  CHECK_OK(transpose(nullptr, &tile, 1, 16));
  CHECK(tile == 16);
}

TEST_CASE("a program inside a pool's tasks") {
  const struct {
    static void ParallelFor(int count, const std::function<void(int)>& body) {
      for (int i = 0; i < count; ++i) body(i);
    }
  } pool;
  const auto convolve_row = KernelOf<void(const float*, float*, Const<int>)>(
      [](const float* x, float* y, int n) { *y = *x * static_cast<float>(n); });
  std::array<float, 4> numbers{1, 2};
  const float* in = numbers.data();
  float* out = &numbers[2];
  const int rows = 2;
  const std::ptrdiff_t width = 1;
  const int taps = 3;
  // NOLINTNEXTLINE(readability-static-accessed-through-instance)
  pool.ParallelFor(rows, [&](int row) { convolve_row(in + row * width, out + row * width, taps).IgnoreError(); });
  CHECK(numbers[3] == 6);
}

TEST_CASE("widening") {
  Cache<FunctionBackend<void(Shaped<float, 3>, int)>> cache;
  const auto source = [](const auto&, int) {};
  auto attention = cache.Define<void(hotforge::Widenable<Shaped<float, 3>>, Const<int>)>("attention", source);
  for (int length = 0; length < 5; ++length) CHECK_OK(attention({nullptr, {8, length, 64}}, 2));
  const auto attempt = attention.TryGet({nullptr, {8, 9, 64}}, 2);
  CHECK(attempt.lease().spec().ToString() == "attention(f32[8,?,64], 2)");
}

// Only compiled: it would use the default directory, and a server that is not there.
[[maybe_unused]] void ChainStores(const FakeBackend& backend) {
  hotforge::Options options;
  options.store = std::make_shared<hotforge::ChainStore>(
      std::make_shared<hotforge::DirectoryStore>(),                 // <hotforge/store/directory.hpp>
      hotforge::RedisStore::Create("redis://cache:6379").value());  // <hotforge/redis/store.hpp>
  hotforge::Cache cache(backend, hotforge::Strict{}, options);
}

TEST_CASE("warm-up") {
  const auto power = Cache<FakeBackend>().Define<std::int64_t(long, Const<int>)>("power", {});
  std::vector<hotforge::Specialization> specs;
  for (int n : {2, 3, 10}) specs.push_back(power.Specialize(0, n).value());
  absl::Status status =
      power.WarmUp(specs, {.progress = [](const hotforge::WarmUpProgress& step) { std::printf("%zu\n", step.done); }});
  CHECK((status.ok() && power.Stats().compiles == 3));
}

TEST_CASE("event pools") {
  hotforge::cpu::Stream first;
  hotforge::cpu::Stream second;
  hotforge::EventPool events(first);                    // for that stream's device
  auto done = events.AllocateAndRecord(first).value();  // goes back to the pool when destroyed
  absl::Status status = done.WaitOn(second);
  CHECK_OK(status);
}

TEST_CASE("plans and their profiles") {
  const auto scale =
      KernelOf<void(Shaped<const float, 1>, Const<float>, float*)>([](const auto& x, float by, float* y) {
        for (std::int64_t i = 0; i < x.size(); ++i) y[i] = by * x.data[i];
      });
  std::array<float, 2> values{1, 0};
  const hotforge::View<const float, 1> in{values.data(), {1}};
  const hotforge::View<float, 1> out{&values[1], {1}};
  namespace plan = hotforge::plan;
  using Stream = hotforge::cpu::Stream;

  hotforge::Cache<plan::Backend<Stream>> plans;
  auto scale_twice = plans.Define<absl::Status(plan::Runner<Stream>&, Shaped<const float, 1>, Shaped<float, 1>)>(
      "scale twice", [scale](plan::Builder<Stream>& b) {
        plan::Buffer between = b.Temporary("between", plan::ArrayOf<float>({b.spec().Extents(1)[0]}));
        b.Kernel("first", scale, Read(b.Parameter("in", 1)), 2.0F, Write(between));
        b.Kernel("second", scale, Read(between), 3.0F, Write(b.Result("out", 2)));
      });

  Stream stream;
  plan::Runner runner(stream);
  absl::Status status = scale_twice(runner, in, out);
  status.Update(stream.Synchronize());

  plan::Profiler profiler(runner);
  status.Update(scale_twice(runner, in, out));
  plan::Profile profile = profiler.Collect().value();  // Waits for the stream.
  std::string table = FormatTable(profile);            // Steps by their share of the time.
  std::string trace = FormatTrace(profile);            // For Perfetto.
  CHECK((status.ok() && values[1] == 6));
  auto lease = scale_twice.Get(runner, in, out).value();
  std::string schedule = FormatTable(lease.executable().layout());
  std::string dot = FormatGraphviz(lease.executable().layout());
  CHECK_SAYS(schedule + dot, "between");
  CHECK_SAYS(table + trace, "second");
}

TEST_CASE("moving from TensorFlow") {
  const FunctionBackend<absl::Status(hotforge::Dynamic)> backend;
  const auto graph = [](auto) { return absl::OkStatus(); };
  const auto run_op_by_op = [](auto) { return absl::InternalError("the first call is compiled"); };
  const float* data = nullptr;
  const std::array<std::int64_t, 1> extents{3};
  const int axis = 0;
  using hotforge::Argument;
  hotforge::Cache cache(backend, hotforge::Megamorphic{hotforge::Lazy{}});
  auto cluster = cache.Define<absl::Status(hotforge::Dynamic)>("cluster_0", graph, run_op_by_op);

  std::array arguments{Argument::Shaped(hotforge::ElementType::kF32, data, extents), Argument::Constant(axis)};
  absl::Status status = cluster(arguments);
  CHECK_OK(status);
}

}  // namespace
}  // namespace test
