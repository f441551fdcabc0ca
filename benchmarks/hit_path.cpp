// The cost of a call that needs no compile: three rank-2 shapes and a constant, the call of the code included.
#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>
#include <benchmark/benchmark.h>
#include <tbb/concurrent_hash_map.h>

#include <array>
#include <cstdint>
#include <hotforge/hotforge.hpp>
#include <memory>
#include <vector>

#include "ratios.hpp"

// Every contender is written into the timed loop, as it would be in its caller.
#define INLINED __attribute__((always_inline))

namespace {

using Matrix = hotforge::View<const float, 2>;
using Shape = hotforge::Shaped<const float, 2>;
using Code = std::int64_t (*)(const Matrix&, const Matrix&, const Matrix&, int);

[[gnu::noinline]] std::int64_t Kernel(const Matrix& a, const Matrix& /*b*/, const Matrix& /*c*/, int k) {
  return a.extents[0] + k;
}

Code OpaqueKernel() {
  const volatile Code code = Kernel;
  return code;
}

struct Call {
  Matrix a, b, c;
  int k;
};

Call CallNumber(std::int64_t i) {
  const std::int64_t m = 1 + i % 100;
  const std::int64_t n = 1 + i / 100;
  return {{nullptr, {m, 64}}, {nullptr, {64, n}}, {nullptr, {m, n}}, static_cast<int>(i % 3)};
}

std::vector<Call> Calls(std::int64_t count) {
  std::vector<Call> calls;
  calls.reserve(static_cast<std::size_t>(count));
  for (std::int64_t i = 0; i < count; ++i) calls.push_back(CallNumber(i));
  return calls;
}

struct Key {
  explicit Key(const Call& call)
      : extents{call.a.extents[0], call.a.extents[1], call.b.extents[0],
                call.b.extents[1], call.c.extents[0], call.c.extents[1]},
        k(call.k) {}
  bool operator==(const Key&) const = default;

  template <class H>
  friend H AbslHashValue(H state, const Key& key) {
    return H::combine(std::move(state), key.extents, key.k);
  }

  std::array<std::int64_t, 6> extents;
  int k;
};

struct PointerBackend {
  struct Source {};
  using Executable = Code;
  static absl::StatusOr<Code> Compile(const Source& /*source*/, const hotforge::Specialization& /*spec*/) {
    return OpaqueKernel();
  }
};

/// Its code takes a vector in place of one matrix, and does as little.
struct VectorBackend {
  struct Source {};
  using Executable = std::int64_t (*)(const Matrix&, const Matrix&, const std::vector<int>&, int);
  static absl::StatusOr<Executable> Compile(const Source& /*source*/, const hotforge::Specialization& /*spec*/) {
    return +[](const Matrix& a, const Matrix& /*b*/, const std::vector<int>& /*numbers*/, int k) {
      return a.extents[0] + k;
    };
  }
};

template <hotforge::FunctionType F, hotforge::Backend B = PointerBackend>
auto Define() {
  return hotforge::Cache<B>().template Define<F>("bound", {});
}

using Declared = std::int64_t(Shape, Shape, Shape, hotforge::Const<int>);
using Program = hotforge::Program<PointerBackend, Declared>;

template <hotforge::Policy P>
Program Warm(P policy, std::int64_t keys) {
  const Program program =
      hotforge::Cache(PointerBackend{}, policy, {.warn = nullptr}).template Define<Declared>("matmul", {}, Kernel);
  for (const Call& call : Calls(keys)) program.Get(call.a, call.b, call.c, call.k).IgnoreError();
  return program;
}

/// Has met five numbers of rows that no timed call has. Its compiles seem to take hours, so no signature pays for one.
auto WarmWidened() {
  struct LeapingClock : hotforge::Clock {
    [[nodiscard]] hotforge::Duration Now() const override { return Clock::Now() + (lead += leap); }
    mutable hotforge::Duration lead{};
    hotforge::Duration leap = std::chrono::hours(1);
  };
  const auto clock = std::make_shared<LeapingClock>();
  const auto program = hotforge::Cache(PointerBackend{}, hotforge::Strict{}, {.slow_compile = {}, .clock = clock})
                           .Define<hotforge::Widenable<Declared>>("matmul", {});
  for (std::int64_t i = 0; i < 8; ++i) {
    program({nullptr, {1000 + i, 64}}, {nullptr, {64, 1}}, {nullptr, {1000 + i, 1}}, static_cast<int>(i % 3))
        .IgnoreError();
  }
  clock->leap = {};
  return program;
}

template <hotforge::FunctionType F>
auto Calling(const hotforge::Program<PointerBackend, F>& program) {
  return [program](const Call& call) INLINED { return *program(call.a, call.b, call.c, call.k); };
}

auto UnsynchronizedMap(std::int64_t keys) {
  absl::flat_hash_map<Key, Code> map;
  for (const Call& call : Calls(keys)) map.emplace(Key(call), OpaqueKernel());
  return [map](const Call& call) INLINED { return map.find(Key(call))->second(call.a, call.b, call.c, call.k); };
}

auto LockedMap(std::int64_t keys) {
  absl::flat_hash_map<Key, std::shared_ptr<Code>> map;
  for (const Call& call : Calls(keys)) map.emplace(Key(call), std::make_shared<Code>(OpaqueKernel()));
  return [map, mutex = std::make_shared<absl::Mutex>()](const Call& call) INLINED {
    const auto find = [&] {
      const absl::ReaderMutexLock lock(mutex.get());
      return map.find(Key(call))->second;
    };
    return (*find())(call.a, call.b, call.c, call.k);
  };
}

auto TbbMap(std::int64_t keys) {
  struct HashCompare {
    static std::size_t hash(const Key& key) { return absl::Hash<Key>{}(key); }  // NOLINT(readability-identifier-naming)
    static bool equal(const Key& a, const Key& b) { return a == b; }            // NOLINT(readability-identifier-naming)
  };
  using Map = tbb::concurrent_hash_map<Key, Code, HashCompare>;
  Map map;
  for (const Call& call : Calls(keys)) map.emplace(Key(call), OpaqueKernel());
  return [map](const Call& call) INLINED {
    Map::const_accessor found;
    map.find(found, Key(call));
    return found->second(call.a, call.b, call.c, call.k);
  };
}

void InTurn(const char* name, std::int64_t keys, int threads, const std::invocable<const Call&> auto& lookup) {
  benchmark::RegisterBenchmark(name,
                               [lookup, calls = Calls(keys)](benchmark::State& state) {
                                 std::size_t i = calls.size() / 2 * static_cast<std::size_t>(state.thread_index());
                                 for ([[maybe_unused]] auto iteration : state) {
                                   benchmark::DoNotOptimize(lookup(calls[i]));
                                   if (++i == calls.size()) i = 0;
                                 }
                               })
      ->Threads(threads)
      ->UseRealTime();
}

/// Every call has a signature that no call has had.
void EverNew(const char* name, int threads) {
  const auto next = std::make_shared<std::atomic<std::int64_t>>(0);
  benchmark::RegisterBenchmark(name,
                               [next, lookup = Calling(Warm(hotforge::Megamorphic{}, 64))](benchmark::State& state) {
                                 std::vector<Call> calls = Calls(64);
                                 std::int64_t fresh = (1 + next->fetch_add(1)) << 32;
                                 std::size_t i = 0;
                                 for ([[maybe_unused]] auto iteration : state) {
                                   calls[(i + 32) % 64].a.extents[1] =
                                       ++fresh;  // Well ahead, so that the store is done before it is read.
                                   benchmark::DoNotOptimize(lookup(calls[i]));
                                   i = (i + 1) % 64;
                                 }
                               })
      ->Threads(threads)
      ->UseRealTime();
}

}  // namespace

int main(int argc, char** argv) {
  InTurn("hit", 64, 1, Calling(Warm(hotforge::Strict{}, 64)));
  InTurn("map", 64, 1, UnsynchronizedMap(64));
  InTurn("hit_2", 64, 2, Calling(Warm(hotforge::Strict{}, 64)));
  InTurn("locked_2", 64, 2, LockedMap(64));
  InTurn("tbb_2", 64, 2, TbbMap(64));
  InTurn("hit_many", 10'000, 1, Calling(Warm(hotforge::Strict{}, 10'000)));
  InTurn("map_many", 10'000, 1, UnsynchronizedMap(10'000));

  const Call one = CallNumber(0);
  const Program::Lease lease = *Warm(hotforge::Strict{}, 1).Get(one.a, one.b, one.c, one.k);
  InTurn("lease", 1, 1, [lease](const Call& call) INLINED { return lease(call.a, call.b, call.c, call.k); });
  const auto bound =
      Define<std::int64_t(const Matrix&, const Matrix&, const Matrix&, hotforge::Const<int>)>().Bind(one.k);
  InTurn("bound", 1, 1, [bound](const Call& call) INLINED { return *bound(call.a, call.b, call.c); });
  const std::vector<int> numbers(1000, 1);
  const auto borrowing =
      Define<std::int64_t(const Matrix&, const Matrix&, hotforge::Const<std::vector<int>>, int), VectorBackend>().Bind(
          numbers);
  InTurn("borrowing", 1, 1, [borrowing](const Call& call) INLINED { return *borrowing(call.a, call.b, call.k); });
  InTurn("bare", 1, 1,
         [code = OpaqueKernel()](const Call& call) INLINED { return code(call.a, call.b, call.c, call.k); });

  const auto widened = WarmWidened();
  InTurn("widened", 64, 1, Calling(widened));

  const hotforge::Lazy never{.threshold = UINT64_MAX, .compile_first_call = false};
  InTurn("declined", 64, 1, Calling(Warm(never, 0)));
  InTurn("declined_2", 64, 2, Calling(Warm(never, 0)));
  InTurn("unpaid", 64, 1, Calling(Warm(hotforge::BreakEven{.compile_guess = std::chrono::minutes(10)}, 0)));
  EverNew("megamorphic", 1);
  EverNew("megamorphic_2", 2);

  const int exit_code = bench::RunAndCompare(
      argc, argv,
      {{"hit / unsynchronized flat_hash_map, 64 keys", "hit", "map", "at most 0.6"},
       {"locked map / hit, two threads", "locked_2", "hit_2", "at least 8"},
       {"tbb::concurrent_hash_map / hit, two threads", "tbb_2", "hit_2"},
       {"hit / unsynchronized flat_hash_map, 10,000 keys", "hit_many", "map_many", "at most 0.9"},
       {"bound / bare indirect call", "bound", "bare", "at most 1.5"},
       {"bound, with a borrowed constant / bare indirect call", "borrowing", "bare", "at most 1.5"},
       {"lease / bare indirect call", "lease", "bare"},
       {"served by a widened variant / hit", "widened", "hit", "at most 2.5"},
       {"declined by BreakEven / declined by Lazy", "unpaid", "declined"},
       {"declined, 64 signatures / hit", "declined", "hit", "at most 1.5"},
       {"declined, 64 signatures / hit, two threads", "declined_2", "hit_2", "at most 2"},
       {"declined, ever new signatures / hit", "megamorphic", "hit", "at most 1.5"},
       {"declined, ever new signatures / hit, two threads", "megamorphic_2", "hit_2", "at most 2"}});
  return widened.Stats().hits == widened.Stats().widened_hits ? exit_code : 1;
}
