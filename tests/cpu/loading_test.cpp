#include <sys/auxv.h>
#include <unistd.h>

#include <fstream>

#include "cpu_support.hpp"

// gdb's JIT interface.
extern "C" struct {
  std::uint64_t header;
  void* changed;
  void* first;
} __jit_debug_descriptor;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)

namespace test {
namespace {

using Scaling = double(double, Const<double>);

cpu::Source Scaler() {
  return cpu::FromModule("define double @f(double %x, double %k) { %r = fmul double %x, %k\n ret double %r }", "f");
}

TEST_CASE("bad options are errors") {
  CHECK_SAYS(cpu::Backend::Create({.optimization_level = 4}).status(), "use 0, 1, 2 or 3");
  CHECK_SAYS(cpu::Backend::Create({.target_cpu = "pentium-9000"}).status(), "\"pentium-9000\" is no processor");
  CHECK_SAYS(cpu::Backend::Create({.target_cpu = "i686"}).status(), "is no processor");
}

TEST_CASE("code for a lesser CPU runs, and code that this one cannot run is not loaded") {
  CHECK(Define<Scaling>(Scaler(), {.target_cpu = kOldestCpu})(2, 1.5).value() == 3);
#ifdef __x86_64__
  // No processor has both XOP and AVX-512.
  const char* other = __builtin_cpu_supports("xop") ? "skylake-avx512" : "bdver1";
#else
  // No processor has both SVE2 and the instructions for the least and the greatest of two integers.
  const char* other = (getauxval(AT_HWCAP2) & HWCAP2_SVE2) == 0 ? "neoverse-n2" : "ampere1b";
#endif
  CHECK_SAYS(Define<Scaling>(Scaler(), {.target_cpu = other})(2, 1.5).status(), "cannot run on this machine");
}

TEST_CASE("40,000 kernels load at a page each, in few mappings, and are really unmapped") {
  const cpu::Backend backend = cpu::Backend::Create().value();
  const auto spec = hotforge::Signature<Scaling>::Specialize("f", 0, 1.5).value();
  auto unit = backend.Lower(Scaler(), spec).value();
  const hotforge::Artifact artifact = backend.Emit(unit, spec).value();
  const auto executable_bytes = [] {
    std::ifstream maps("/proc/self/maps");
    std::size_t total = 0;
    for (std::string line; std::getline(maps, line);) {
      if (line.find(" r-xp 00000000 00:00 0") == std::string::npos) continue;
      total += std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - std::stoull(line, nullptr, 16);
    }
    return total;
  };
  const std::size_t mappings = MappingCount();
  const std::size_t before = executable_bytes();
  std::vector<cpu::Executable> loaded;
  loaded.reserve(40'000);
  for (int i = 0; i < 40'000; ++i) loaded.push_back(backend.Load(artifact, spec, unit).value());
  CHECK(loaded.back().Call<double(double, double)>(2.0, 1.5) == 3);
  CHECK(loaded.back().SizeBytes() == static_cast<std::size_t>(getpagesize()));
  CHECK(executable_bytes() == before + 40'000 * loaded.back().SizeBytes());
  CHECK(MappingCount() < mappings + 1000);
  loaded.clear();
  CHECK(executable_bytes() == before);
  CHECK_SAYS(backend.Load("rubbish", spec, unit).status(), "not one of this backend's");
}

TEST_CASE("real code compiles on several threads while others call and clear") {
  hotforge::Cache cache(cpu::Backend::Create().value(), hotforge::Strict{}, {.max_entries = 4});
  const auto scale = cache.Define<Scaling>("scale", Scaler());
  OnThreads(4, [&](int thread) {
    for (int i = 0; i < 60; ++i) {
      const double k = (i + thread) % 7;
      for (int x = 0; x < 100; ++x) REQUIRE(scale(x, k).value() == x * k);
      if (i % 16 == thread) cache.Clear();
    }
  });
}

TEST_CASE("gdb is told of code only when asked, and until it is unloaded") {
  const auto unregistered = Define<Scaling>(Scaler()).Get(0, 2).value();
  CHECK(__jit_debug_descriptor.first == nullptr);
  {
    const auto program = Define<Scaling>(Scaler(), {.register_with_gdb = true});
    CHECK((program(1, 2).ok() && program(1, 3).ok() && program(1, 4).ok()));
    CHECK(__jit_debug_descriptor.first != nullptr);
  }
  CHECK(__jit_debug_descriptor.first == nullptr);
}

TEST_CASE("perf is told of code only when asked") {
  const std::string map = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  std::filesystem::remove(map);
  CHECK(Define<Scaling>(Scaler())(1, 2).ok());
  CHECK_FALSE(std::filesystem::exists(map));
  CHECK(Define<Scaling>(Scaler(), {.register_with_perf = true})(1, 2).ok());
  CHECK_SAYS(ReadFile(map), " f(_, 2)\n");
  std::filesystem::remove(map);
}

}  // namespace
}  // namespace test
