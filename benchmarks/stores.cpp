// What a store saves, and whether it slows as it fills.
#include <benchmark/benchmark.h>

#include <filesystem>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/redis/store.hpp>
#include <hotforge/store/directory.hpp>
#include <random>

#include "kernels.hpp"
#include "ratios.hpp"
#include "servers.hpp"

namespace {

namespace cpu = hotforge::cpu;
using Convolution = void(const float*, float*, std::size_t, hotforge::Const<std::span<const float>>);

/// The first call of a new program in a new cache, with a new backend.
void FirstCall(const char* name, const std::shared_ptr<hotforge::Store>& store) {
  const auto first_call = [store] {
    hotforge::Cache cache(cpu::Backend::Create().value(), hotforge::Strict{}, {.store = store});
    const auto convolve = cache.Define<Convolution>("convolve", cpu::FromKernel<bench::Convolve>());
    const auto start = std::chrono::steady_clock::now();
    if (!convolve(nullptr, nullptr, 0, bench::kTaps).ok()) hotforge::detail::Abort("the call failed");
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  first_call();
  benchmark::RegisterBenchmark(name,
                               [first_call](benchmark::State& state) {
                                 for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(first_call());
                               })
      ->UseManualTime()
      ->Iterations(10);
}

hotforge::Record RecordNumber(std::size_t i) {
  return {{{"n", std::to_string(1'000'000'000 + i)}}, std::string(3000, 'x')};
}

/// A store that is full at `count` records, so that puts must trim. Each repetition spans whole rounds of trimming.
void GetAndPut(const std::string& name, const std::filesystem::path& folder, std::size_t count) {
  const std::size_t record_bytes = hotforge::detail::EncodeRecord(RecordNumber(0), "").size();
  const auto store =
      std::make_shared<hotforge::DirectoryStore>(folder / name, hotforge::DirectoryOptions{count * record_bytes});
  const auto next = std::make_shared<std::size_t>(0);
  while (*next < count) store->Put(RecordNumber((*next)++)).value();
  benchmark::RegisterBenchmark(("put " + name).c_str(),
                               [=](benchmark::State& state) {
                                 for ([[maybe_unused]] auto iteration : state)
                                   store->Put(RecordNumber((*next)++)).value();
                               })
      ->Iterations(20'000)
      ->Repetitions(5)
      ->UseRealTime();
  benchmark::RegisterBenchmark(("get " + name).c_str(), [=](benchmark::State& state) {
    std::mt19937_64 random(*next);
    for ([[maybe_unused]] auto iteration : state) {
      benchmark::DoNotOptimize(store->Get({{"n", std::to_string(1'000'000'000 + *next - 1 - random() % (count / 2))}}));
    }
  })->UseRealTime();
}

}  // namespace

int main(int argc, char** argv) {
  const test::TemporaryDirectory folder;
  const test::RedisServer redis;
  FirstCall("cold", nullptr);
  FirstCall("directory", std::make_shared<hotforge::DirectoryStore>(folder.path() / "kernels"));
  FirstCall("redis", hotforge::RedisStore::Create(redis.Url()).value());
  GetAndPut("few", folder.path(), 1000);
  GetAndPut("many", folder.path(), 100'000);
  return bench::RunAndCompare(argc, argv,
                              {{"cold compile / first call from a directory", "cold", "directory", "at least 200"},
                               {"cold compile / first call from Redis", "cold", "redis", "at least 25"},
                               {"get, 100,000 records / 1,000", "get many", "get few", "at most 2"},
                               {"put with trimming, 100,000 records / 1,000", "put many", "put few", "at most 2"}});
}
