// What a server sees over time: stalls under Async, memory for each kernel, and whether anything keeps growing.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/testing/fake_backend.hpp>
#include <iterator>
#include <thread>
#include <vector>

#include "kernels.hpp"

namespace {

namespace cpu = hotforge::cpu;
using hotforge::Const;
using hotforge::testing::FakeBackend;
using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;
using Scale = double(double, Const<double>);

double ResidentKiB() {
  double total = 0;
  double pages = 0;
  std::ifstream("/proc/self/statm") >> total >> pages;
  return pages * getpagesize() / 1024;
}

void PrintFootprint(const char* when, long count) {
  std::ifstream maps("/proc/self/maps");
  std::printf("  after %8ld %s: %7.0f KiB resident, %ld mappings\n", count, when, ResidentKiB(),
              std::count(std::istreambuf_iterator(maps), {}, '\n'));
}

double Quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(share * static_cast<double>(values.size() - 1))];
}

hotforge::Program<cpu::Backend, Scale> DefineScale(const hotforge::Options& options) {
  const auto source =
      cpu::FromModule("define double @f(double %x, double %k) { %r = fmul double %x, %k\n ret double %r }", "f");
  return hotforge::Cache(cpu::Backend::Create().value(), hotforge::Strict{}, options).Define<Scale>("scale", source);
}

void MemoryOfSmallKernels() {
  const auto scale = DefineScale({});
  for (int i = 1; i <= 20; ++i) scale(1, -i - 0.5).value();  // LLVM's own pages come in.
  const double before = ResidentKiB();
  for (int i = 0; i < 5000; ++i) scale(1, i + 0.5).value();
  std::printf("resident memory of a small kernel, over 5,000: %.1f KiB (at most 12)\n",
              (ResidentKiB() - before) / 5000);
}

void RealKernelsThroughLittleRoom() {
  std::puts("real kernels through room for 100:");
  const auto scale = DefineScale({.max_entries = 100});
  for (long i = 1; i <= 10'000; ++i) {
    scale(1, static_cast<double>(i) + 0.5).value();
    if (i % 2500 == 0) PrintFootprint("kernels", i);
  }
}

void OneOffSignatures() {
  std::puts("one-off signatures under Lazy:");
  hotforge::Cache cache(FakeBackend{}, hotforge::Lazy{.compile_first_call = false});
  const auto program = cache.Define<std::int64_t(Const<long>)>("f", {}, [](long n) { return n; });
  for (long i = 1; i <= 10'000'000; ++i) {
    program(i).value();
    if (i % 2'500'000 == 0) PrintFootprint("signatures", i);
  }
  std::printf("  %lu compiles\n", cache.Stats().compiles);
}

/// With the cache full, so that each insert also evicts.
double InsertCost(std::size_t entries) {
  hotforge::Cache cache(FakeBackend{}, hotforge::Strict{}, {.max_entries = entries});
  const auto program = cache.Define<std::int64_t(Const<std::size_t>)>("f", {});
  constexpr std::size_t kInserts = 300'000;
  for (std::size_t i = 0; i < entries; ++i) program(i).value();
  const auto start = Clock::now();
  for (std::size_t i = entries; i < entries + kInserts; ++i) program(i).value();
  return Microseconds(Clock::now() - start).count() / kInserts;
}

void StallsUnderAsync() {
  struct CompileTimes : hotforge::Observer {
    void OnBuild(const hotforge::BuildEvent& event) override { times.push_back(Microseconds(event.time).count()); }
    std::vector<double> times;
  };
  const auto compiles = std::make_shared<CompileTimes>();
  hotforge::Cache cache(cpu::Backend::Create().value(), hotforge::Async{}, {.workers = 1, .observer = compiles});
  const auto convolve = cache.Define<void(const float*, float*, std::size_t, Const<std::span<const float>>)>(
      "convolve", cpu::FromKernel<bench::Convolve>(), bench::Convolve);
  std::array<float, 70> x{};
  std::array<float, 64> y{};
  auto taps = bench::kTaps;
  std::vector<double> calls;
  // Paced, so that the calls which queue a build are well over a thousandth of all.
  for (int i = 0; i < 200 * 100; ++i) {
    taps[0] = static_cast<float>(i - i % 100) + 0.5F;
    const auto start = Clock::now();
    convolve(x.data(), y.data(), y.size(), taps).IgnoreError();
    calls.push_back(Microseconds(Clock::now() - start).count());
    std::this_thread::sleep_for(std::chrono::microseconds(300));
  }
  cache.Drain();
  const double compile = Quantile(compiles->times, 0.5);
  std::printf(
      "under Async, over %zu compiles of %.0f us: 99.9th percentile call %.0f us = 1/%.0f (at most 1/50); slowest %.0f "
      "us\n",
      compiles->times.size(), compile, Quantile(calls, 0.999), compile / Quantile(calls, 0.999), Quantile(calls, 1));
}

}  // namespace

int main() {
  // First, while no freed memory can hide growth.
  OneOffSignatures();
  RealKernelsThroughLittleRoom();
  MemoryOfSmallKernels();
  StallsUnderAsync();
  const double few = InsertCost(1000);
  const double many = InsertCost(100'000);
  std::printf("insert at 100,000 entries / at 1,000: %.2f / %.2f us = %.2f (at most 2)\n", many, few, many / few);
}
