#include "race.hpp"

#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>

#include "../kernels.hpp"

void engines::Fail(const std::string& message) {
  std::fprintf(stderr, "FAILED: %s\n", message.c_str());
  std::exit(1);
}

namespace engines::detail {
namespace {

using namespace std::chrono_literals;
using Nanoseconds = std::chrono::duration<double, std::nano>;

Nanoseconds ThreadTime() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

/// Repeats `run` for at least `least` of this thread's time, and returns the mean.
Nanoseconds RunFor(Nanoseconds least, const std::function<void()>& run) {
  const Nanoseconds start = ThreadTime();
  // The clock is a system call, so it is read only between batches, which double.
  long runs = 0;
  do {
    const long batch = std::clamp(runs, 1L, 64L);
    for (long i = 0; i < batch; ++i) run();
    runs += batch;
  } while (ThreadTime() - start < least);
  return (ThreadTime() - start) / runs;
}

std::filesystem::path DumpDirectory() {
  const char* directory = std::getenv("HOTFORGE_ENGINES_DUMP");
  return directory != nullptr ? directory : "";
}

using StrictCacheType = std::remove_reference_t<decltype(StrictCache())>;

/// Returns the least of a few compiles of a 7-tap convolution. The first one also starts the compiler's process.
Nanoseconds TimeConvolutionCompile(StrictCacheType& cache) {
  const std::vector<float> taps{1, 2, 3, 4, 5, 6, 7};
  Nanoseconds least = Nanoseconds::max();
  for (int i = 0; i < 5; ++i) {
    const auto program = cache.Define<void(const float*, float*, std::size_t, hotforge::Const<std::span<const float>>)>(
        "convolve", hotforge::cpu::FromKernel<bench::Convolve>());
    ValueOf(program.Get(nullptr, nullptr, 0, taps));
    least = std::min<Nanoseconds>(least, program.Stats().compile_time);
  }
  return least;
}

struct Compiler {
  StrictCacheType cache{ValueOf(hotforge::cpu::Backend::Create({.keep_ir = Dumps()}))};
  Nanoseconds convolution = TimeConvolutionCompile(cache);
};

Compiler& GetCompiler() {
  static Compiler compiler;
  return compiler;
}

}  // namespace

void* FindInBaseline(void* function) {
  void* baseline = dlopen("baseline.so", RTLD_NOW | RTLD_LOCAL);
  if (baseline == nullptr) Fail(dlerror());
  Dl_info symbol{};
  if (dladdr(function, &symbol) == 0 || symbol.dli_saddr != function) Fail("a kernel needs external linkage");
  void* found = dlsym(baseline, symbol.dli_sname);
  if (found == nullptr) Fail(dlerror());
  return found;
}

StrictCacheType& StrictCache() { return GetCompiler().cache; }

bool Dumps() { return !DumpDirectory().empty(); }

void Dump(const std::string& name, const hotforge::cpu::Executable& code) {
  if (!Dumps()) return;
  std::filesystem::create_directories(DumpDirectory());
  const std::string stem = DumpDirectory() / absl::StrReplaceAll(name, {{", ", "."}, {" ", "_"}});
  std::ofstream(stem + ".ll") << code.ir();
  std::ofstream(stem + ".not_folded") << code.not_folded();
}

std::string DescribeCompile(hotforge::Duration time, const hotforge::cpu::Executable& code) {
  return absl::StrFormat("compile %.0f ms, %.1f convolutions; not_folded() %s", Nanoseconds(time) / 1ms,
                         time / GetCompiler().convolution, code.not_folded().empty() ? "is empty" : "is not empty");
}

std::string Settle(const std::function<void()>& run) {
  hotforge::cpu::JitCache& cache = *hotforge::cpu::GetJitCache();
  const hotforge::Stats before = cache.Stats();
  for (int round = 0; round < 3; ++round) {
    RunFor(500ms, run);
    cache.Drain();
  }
  const hotforge::Stats after = cache.Stats();
  return absl::StrFormat("compiles %d, in %.0f ms; failures %d", after.compiles - before.compiles,
                         Nanoseconds(after.compile_time - before.compile_time) / 1ms, after.failures - before.failures);
}

void Report(const std::string& name, std::size_t inputs, std::span<const Runner> runners) {
  std::vector<Nanoseconds> least(runners.size(), Nanoseconds::max());
  for (int round = 0; round < 15; ++round) {
    for (std::size_t i = 0; i < runners.size(); ++i) least[i] = std::min(least[i], RunFor(4ms, runners[i].run));
  }
  const auto each = [&](std::size_t i) { return least[i].count() / static_cast<double>(inputs); };
  for (std::size_t i = 1; i < runners.size(); ++i) {
    const Runner& runner = runners[i];
    std::string notes = runner.notes;
    if (i > 1) notes += absl::StrFormat("; %.2f of the time with %s", least[i] / least[1], runners[1].way);
    if (!runner.target.empty()) notes += "; target: " + runner.target;
    absl::PrintF("%-36s %-9s %8.1f / %8.1f ns = gain %5.2f  %s\n", name, runner.way, each(0), each(i),
                 least[0] / least[i], notes);
  }
  std::fflush(stdout);
}

}  // namespace engines::detail
