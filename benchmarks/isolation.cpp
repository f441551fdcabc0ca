// What compiling in a child costs, and what a process saves by holding no LLVM.
#include <benchmark/benchmark.h>
#include <spawn.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>

#include "kernels.hpp"
#include "ratios.hpp"
#include "support.hpp"

namespace {

namespace cpu = hotforge::cpu;
using Convolution = void(const float*, float*, std::size_t, hotforge::Const<std::span<const float>>);

void Compile(const cpu::Backend& backend) {
  const auto convolve = hotforge::Cache(backend).Define<Convolution>("convolve", cpu::FromKernel<bench::Convolve>());
  if (!convolve(nullptr, nullptr, 0, bench::kTaps).ok()) hotforge::detail::Abort("the compile failed");
}

/// The threads share 20 compiles, by compilers that have worked before.
void RegisterCompiles(const char* name, bool isolate, int threads) {
  benchmark::RegisterBenchmark(name,
                               [=](benchmark::State& state) {
                                 const cpu::Backend backend = cpu::Backend::Create({.isolate = isolate}).value();
                                 const auto compile = [&](int times) {
                                   test::OnThreads(threads, [&](int /*thread*/) {
                                     for (int i = 0; i < times; ++i) Compile(backend);
                                   });
                                 };
                                 compile(2);
                                 for ([[maybe_unused]] auto iteration : state) compile(20 / threads);
                               })
      ->Iterations(1)
      ->UseRealTime();
}

void FirstCompiles(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    for (int i = 0; i < 20; ++i) Compile(cpu::Backend::Create().value());
  }
}
BENCHMARK(FirstCompiles)->Iterations(1)->UseRealTime();

/// Times a build of warm_start.cpp, which lies beside this program. It returns the most KiB that it had resident.
double RegisterWarmStart(const std::string& name, const std::string& store) {
  const std::string program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("warm_start_" + name);
  benchmark::RegisterBenchmark(
      name.c_str(),
      [program = program, store = store](benchmark::State& state) mutable {
        const std::array<char*, 3> arguments{program.data(), store.data(), nullptr};
        for ([[maybe_unused]] auto iteration : state) {
          pid_t child = 0;
          test::Require(posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments.data(), environ) == 0 &&
                            test::ExitCodeOf(child) == 0,
                        "run stored code");
        }
      })
      ->Iterations(20)
      ->UseRealTime();
  const auto run = [&] { return test::InChild([&] { return test::Exec({program, store, "--memory"}); }); };
  run();  // The first run fills the store.
  return std::stod(run().output);
}

}  // namespace

int main(int argc, char** argv) {
  const test::TemporaryDirectory store;
  const double with = RegisterWarmStart("with_llvm", store.path());
  const double without = RegisterWarmStart("without_llvm", store.path());
  RegisterCompiles("in process", false, 1);
  RegisterCompiles("in a child", true, 1);
  RegisterCompiles("in two children", true, 2);
  const int status = bench::RunAndCompare(
      argc, argv,
      {{"a compile with a running child / in process", "in a child", "in process", "at most 1.10"},
       {"a compile that starts and ends a child / in process", "FirstCompiles", "in process"},
       {"throughput of two compiles at once / one", "in a child", "in two children", "at least 1.7"},
       {"a process that calls stored code: with LLVM / without", "with_llvm", "without_llvm", "at least 5"}});
  std::printf("its resident memory: without LLVM / with  %.0f / %.0f KiB = %.2f  at most 0.25\n", without, with,
              without / with);
  return status;
}
