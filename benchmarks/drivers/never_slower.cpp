// Ordinary loops, each at four sizes, against the same file's generic build. An argument keeps only the loops whose
// names contain it.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/hotforge.hpp>
#include <string>

#include "eigen_loops.hpp"
#include "in_turn.hpp"

namespace {

using ordinary_loops::Loop;
using ordinary_loops::Type;
using Program = hotforge::Program<hotforge::cpu::Backend, Type>;

/// The greatest of some ratios.
struct Worst {
  double Add(double ratio, const Loop& loop, int n) {
    if (ratio > value) *this = {ratio, loop.name + ", n = " + std::to_string(n)};
    return ratio;
  }

  void Print(const char* what, const char* target) const {
    std::printf("%-44s %5.2f  at most %s  (%s)\n", what, value, target, where.c_str());
  }

  double value = 0;
  std::string where;
};

struct TrialCount : hotforge::Observer {
  void OnTrial(const hotforge::TrialEvent& /*event*/) override { ++trials; }
  int trials = 0;
};

void CheckBits(const Loop& loop, const Program& program, bench::Arrays& arrays, int n) {
  loop.generic(arrays.a(), arrays.b(), arrays.c(), n);
  const std::vector<float> wanted(arrays.c(), arrays.c() + loop.Floats(n));
  if (program(arrays.a(), arrays.b(), arrays.c(), n).ok() &&
      std::ranges::equal(wanted, std::span(arrays.c(), wanted.size())))
    return;
  std::printf("%s is wrong for n = %d\n", loop.name.c_str(), n);
  std::exit(1);
}

}  // namespace

int main(int argc, char** argv) {
  const auto backend = hotforge::cpu::Backend::Create().value();
  hotforge::Cache strict(backend);
  const auto observer = std::make_shared<TrialCount>();
  hotforge::Cache break_even(backend, hotforge::BreakEven{}, {.observer = observer});
  std::vector<Loop> loops = ordinary_loops::All();
  std::ranges::move(ordinary_loops::InEigen(), std::back_inserter(loops));
  std::erase_if(loops, [&](const Loop& loop) { return argc > 1 && loop.name.find(argv[1]) == std::string::npos; });

  Worst of_code;
  Worst of_strict;
  Worst of_break_even;
  std::printf(
      "For each size: the time against generic of the code alone, of a call under Strict, and under BreakEven\n");
  for (const Loop& loop : loops) {
    std::printf("%-17s", loop.name.c_str());
    const Program always = strict.Define<Type>(loop.name, loop.source);
    for (const int n : loop.sizes) {
      bench::Arrays arrays(loop.Floats(n));
      float* const a = arrays.a();
      float* const b = arrays.b();
      float* const c = arrays.c();
      CheckBits(loop, always, arrays, n);
      const auto code = always.Bind(n);
      const Program checked = break_even.Define<Type>(loop.name, loop.source, loop.generic);
      for (const int before = observer->trials; observer->trials == before;) checked(a, b, c, n).IgnoreError();
      const auto generic = [&] { loop.generic(a, b, c, n); };
      std::printf(" |%7d %4.2f", n,
                  of_code.Add(bench::RatioInTurn([&] { code(a, b, c).IgnoreError(); }, generic), loop, n));
      std::printf(" %4.2f",
                  of_strict.Add(bench::RatioInTurn([&] { always(a, b, c, n).IgnoreError(); }, generic), loop, n));
      std::printf(" %4.2f",
                  of_break_even.Add(bench::RatioInTurn([&] { checked(a, b, c, n).IgnoreError(); }, generic), loop, n));
    }
    std::printf(" | %4.0f ms\n", std::chrono::duration<double, std::milli>(always.Stats().compile_time).count() / 4);
  }
  of_code.Print("The worst of the code alone", "1.10");
  of_strict.Print("The worst under Strict", "1.10");
  of_break_even.Print("The worst under BreakEven", "1.03");

  const Loop plain = ordinary_loops::All().front();
  const Program checks = strict.Define<Type>("plain", plain.source);
  const Program promises = strict.Define<Type>("restricted", ordinary_loops::RestrictedProduct().source);
  Worst of_product;
  for (const int n : {4, 5, 8, 12, 16, 23, 32, 48, 64}) {
    bench::Arrays arrays(plain.Floats(n));
    const auto call = [&](const Program& program) {
      return [&] { program(arrays.a(), arrays.b(), arrays.c(), n).IgnoreError(); };
    };
    const double gain = bench::RatioInTurn([&] { plain.generic(arrays.a(), arrays.b(), arrays.c(), n); }, call(checks));
    std::printf("The plain product at n = %2d gains %5.1f; against its __restrict form %5.2f\n", n, gain,
                of_product.Add(bench::RatioInTurn(call(checks), call(promises)), plain, n));
  }
  of_product.Print("The worst against __restrict", "1.15");
}
