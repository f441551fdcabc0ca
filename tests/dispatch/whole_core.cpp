// Uses each part of the core once, with no test framework, so that it can be built with unusual flags.
#include <cstdio>
#include <hotforge/export/prometheus.hpp>
#include <hotforge/export/table.hpp>
#include <hotforge/export/trace.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/plan.hpp>
#include <hotforge/stream/event_pool.hpp>
#include <hotforge/testing/fake_backend.hpp>

// A user's own backend may include LLVM's ELF header, whose enumerators have the names of the macros in <elf.h>.
#if defined(EM_X86_64) || defined(EV_NONE)
#error "Hotforge's headers must not include <elf.h>"
#endif

int main() {
  using hotforge::Specialization;
  const auto trace = std::make_shared<hotforge::TraceRecorder>();
  hotforge::Cache cache(hotforge::testing::FakeBackend(), hotforge::Async{hotforge::BreakEven{.compile_guess = {}}},
                        {.observer = trace, .warn = nullptr});
  const auto compile = [](const Specialization& spec) -> absl::StatusOr<std::int64_t> {
    if (!spec.IsKnown(0)) return 100;
    if (spec.Constant<int>(0) == 2) return absl::InternalError("two");
    return spec.Constant<int>(0);
  };
  const auto program = cache.Define<hotforge::Widenable<std::int64_t(hotforge::Const<int>)>>(
      "f", {.compile = compile}, [](int n) -> std::int64_t { return -n; });

  std::int64_t sum = 0;
  for (int n = 1; n <= 5; ++n) {
    sum += *program(n);
    cache.Drain();
    sum += 1000 * *program(n);
  }
  const bool warmed = program.WarmUp(std::array{*program.Specialize(9)}).ok() && *program(9) == 9;
  std::printf("%ld\n%s", sum, hotforge::FormatTable(cache.StatsByProgram()).c_str());
  return sum == 106'000 - 15 && warmed && FormatTrace(*trace).find("two") != std::string::npos ? 0 : 1;
}
