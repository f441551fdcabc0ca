// Usage: core hit|write DIRECTORY. It uses what version 0.2.0 added to the core, with a backend of a user's own.
#include <absl/hash/hash.h>

#include <complex>
#include <hotforge/constants.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/plan.hpp>
#include <hotforge/store/directory.hpp>
#include <hotforge/strided.hpp>
#include <hotforge/strided_view.hpp>
#include <hotforge/testing/manual_clock.hpp>
#include <hotforge/tuned.hpp>
#include <hotforge/version.hpp>
#include <unordered_set>

#include "../7efb82c/check.hpp"

#if HOTFORGE_VERSION < 200
#error "HOTFORGE_VERSION must never fall"
#endif

using hotforge::Const;
using hotforge::Specialization;
using namespace std::chrono_literals;

const auto kClock = std::make_shared<hotforge::testing::ManualClock>();

/// Its code is the number that the source computes. A call returns that number, and takes as many microseconds.
struct NumberBackend {
  using Source = long (*)(const Specialization&);
  struct Executable {
    long operator()(const auto&... /*arguments*/) const {
      kClock->Advance(std::chrono::microseconds(number));
      return number;
    }
    long number;
  };
  static absl::StatusOr<Source> Lower(Source source, const Specialization& /*spec*/) { return source; }
  static hotforge::Fields Fingerprint(Source /*source*/) { return {{"text", "0.2.0"}}; }
  static hotforge::Fields Target() { return {}; }
  static absl::StatusOr<hotforge::Artifact> Emit(Source source, const Specialization& spec) {
    return std::to_string(source(spec));
  }
  static absl::StatusOr<Executable> Load(const hotforge::Artifact& code, const Specialization& /*spec*/) {
    return Executable{std::stol(code)};
  }
};

long One(const Specialization& /*spec*/) { return 1; }

struct Node {
  int value = 0;
  const Node* next = nullptr;
  const short* codes = nullptr;
  std::size_t count = 0;
  void* other = nullptr;
  void* function = nullptr;
  int visits = 0;
};

void HotforgeConstants(hotforge::Constants& keep, const Node& node) {
  keep(node.value, node.next, node.count);
  keep.Array(node.codes, node.count);
  keep.Object<Node>(node.other);
  keep.Function(node.function);
}

struct Mdspan {
  static constexpr std::size_t rank() { return 1; }
  float* data_handle() const { return data; }
  static int extent(std::size_t /*d*/) { return 2; }
  static int stride(std::size_t /*d*/) { return 3; }
  float* data;
};

/// Makes one record of each new kind of key, or else checks that each is a hit.
void CallEverything(const char* directory, bool writing) {
  hotforge::Cache cache(NumberBackend{},
                        {.store = std::make_shared<hotforge::DirectoryStore>(directory), .clock = kClock});
  cache.ForbidCompiling(!writing);

  const short codes[] = {1, 2, 3};
  Node leaf{.value = 7, .codes = codes, .count = 3, .visits = writing ? 1 : 2};
  Check(Must(cache.Define<long(Const<Node>)>("graph", One)({.value = 5, .next = &leaf, .other = &leaf})) == 1);

  using Numbers =
      long(Const<_Float16>, Const<std::complex<double>>, Const<__int128>, Const<std::vector<std::complex<float>>>);
  const auto numbers = cache.Define<Numbers>(
      "numbers", +[](const Specialization& spec) {
        return static_cast<long>(spec.Constant<_Float16>(0)) +
               static_cast<long>(spec.Constant<std::complex<double>>(1).imag()) +
               static_cast<long>(spec.Constant<__int128>(2) >> 100);
      });
  Check(Must(numbers(static_cast<_Float16>(1), {0, 20}, __int128{300} << 100, {{1, 2}})) == 321);

  using Strided = hotforge::Strided<const float, 1>;
  const auto stride_of = +[](const Specialization& spec) {
    Check(spec.declaration().parameters[0].keyed == hotforge::Keyed::kStrides);
    return spec.Strides(0)[0] == hotforge::kUnknownStride ? 99 : spec.Strides(0)[0] * spec.Extents(0)[0];
  };
  Check(Must(cache.Define<long(Strided)>("strided", stride_of)(Mdspan{nullptr})) == 6);
  const auto widened = cache.Define<long(hotforge::Widenable<Strided>)>("widened", stride_of, {.widen_after = 0});
  Check(Must(widened({nullptr, {4}, {-1}})) == 99);

  const auto tuned = cache.Define<long(hotforge::Tuned<int, 64, 4, 16>)>(
      "tuned", +[](const Specialization& spec) -> long { return spec.Constant<int>(0); });
  for (int i = 0; writing && i < 2000; ++i) Must(tuned(64));
  Check(Must(tuned(64)) == 4);
  cache.Drain();
  Check(writing || (cache.Stats().compiles == 0 && cache.Stats().store_errors == 0));
}

void Conveniences() {
  const hotforge::Options options{.max_entries = 8};
  hotforge::Cache cache(NumberBackend{}, options);
  const auto program = cache.Define<long(Const<int>)>("f", One);
  Check(Must(program.GetUntil(std::chrono::steady_clock::now() + 1h, 1))(1) == 1);
  const auto attempt = program.TryGet(1);
  Check((*attempt)(1) == 1);
  const Specialization& spec = attempt->spec();
  Check(std::unordered_set{spec, spec}.size() == 1);
  Check(absl::Hash<Specialization>()(spec) == absl::Hash<Specialization>()(Must(program.Specialize(1))));
  program.Clear();
  Check(program.Stats().entries == 0);

  float values[] = {0, 1, 2, 3, 4, 5};
  const hotforge::StridedView<float, 2> dense = hotforge::View<float, 2>{values, {2, 3}};
  const hotforge::StridedView<const float, 2> view = dense;
  Check(view(1, 1) == 4 && view.data == values && view.extents[1] == 3 && view.strides[0] == 3);
  Check(SizeOf(hotforge::ElementType::kI128) == 16 && static_cast<int>(hotforge::ElementType::kU128) == 17);
  Check(hotforge::plan::ArrayOf<float>({2}).type == hotforge::ElementType::kF32);
}

struct Trials : hotforge::Observer {
  void OnTrial(const hotforge::TrialEvent& event) override {
    lost = event.spec.name() == "slow" && event.status.ok() && !event.won && event.baseline == nullptr &&
           event.time > event.baseline_time && event.calls > 0 && event.baseline_calls > 0;
  }
  bool lost = false;
};

void SlowerCode() {
  static_assert(hotforge::Facts{.payoff = 0.5}.payoff < 1);
  const auto trials = std::make_shared<Trials>();
  hotforge::Cache cache(NumberBackend{}, hotforge::BreakEven{.compile_guess = 1ms},
                        {.observer = trials, .clock = kClock});
  const auto slow = cache.Define<long(Const<int>)>(
      "slow", +[](const Specialization&) { return 1000L; },
      [](int) {
        kClock->Advance(100us);
        return 1000L;
      });
  for (int i = 0; i < 2000; ++i) Check(Must(slow(1)) == 1000);
  Check(trials->lost && slow.TryGet(1).reason() == hotforge::Reason::kSlower);
  Check(slow.Stats().time_saved < 0ns && slow.Stats().time_spent >= slow.Stats().compile_time);
}

int main(int argc, char** argv) {
  Check(argc == 3);
  CallEverything(argv[2], std::string_view(argv[1]) == "write");
  Conveniences();
  SlowerCode();
}
