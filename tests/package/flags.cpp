// Prints whether a file that a driver builds gets the project's flags. Eigen chooses its allocator by the processor's
// features, and a loop is parallel only with OpenMP.
#include <dlfcn.h>

#include <cstdio>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>
#include <thread>

#include "flag_kernels.hpp"

int main() {
  using hotforge::Const, hotforge::cpu::FromKernel;
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value());
  Eigen::VectorXf vector(10);
  const int alignment =
      cache.Define<int(Eigen::VectorXf*, Const<int>)>("grow", FromKernel<Grow>())(&vector, 99).value();

  constexpr int kSteps = 200'000;
  std::array<long, 2> counts{};
  Guarded guarded{};
  omp_init_lock(&guarded.lock);
  const auto count = cache.Define<int(volatile long*, Guarded*, Const<int>)>("count", FromKernel<Count>())
                         .Get(nullptr, nullptr, kSteps)
                         .value();
  std::thread host([&] { Count(counts.data(), &guarded, kSteps); });
  const int threads = count(counts.data(), &guarded, kSteps);
  host.join();

  std::printf("%s alignment, sum %g, threads %d, counts %ld %ld %d, macro %d, %s libgomp\n",
              alignment == EIGEN_MAX_ALIGN_BYTES ? "same" : "other", static_cast<double>(vector.sum()), threads,
              counts[0], counts[1], guarded.count, cache.Define<int()>("macro", FromKernel<Macro>())().value(),
              dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD) != nullptr ? "with" : "no");
}
