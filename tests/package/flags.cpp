// Prints whether kernels get the host's flags. Eigen chooses its allocator by the processor's features, and a loop is
// parallel only with OpenMP.
#include <omp.h>

#include <Eigen/Core>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>

int Grow(Eigen::VectorXf* vector, int size) {
  vector->setOnes(size);
  return EIGEN_MAX_ALIGN_BYTES;
}
HOTFORGE_KERNEL(Grow);

struct Guarded {
  omp_lock_t lock;
  int count;
};

/// Returns a bit for each thread that took part. Only the critical sections and the lock keep the counts exact.
int Count(volatile long* counts, Guarded* guarded, int steps) {
  int threads = 0;
#pragma omp parallel for num_threads(2) reduction(| : threads)
  for (int i = 0; i < steps; ++i) {
    threads |= 1 << omp_get_thread_num();
#pragma omp critical
    counts[0] = counts[0] + 1;
#pragma omp critical(second)
    counts[1] = counts[1] + 1;
    omp_set_lock(&guarded->lock);
    ++guarded->count;
    omp_unset_lock(&guarded->lock);
  }
  return threads;
}
HOTFORGE_KERNEL(Count);

#ifndef ONLY_FOR_KERNELS
#define ONLY_FOR_KERNELS 0
#endif

int Macros() { return ONLY_FOR_THIS_FILE + ONLY_FOR_KERNELS; }
HOTFORGE_KERNEL(Macros);

#ifndef HOTFORGE_EMBEDDING
#include <dlfcn.h>

#include <cstdio>
#include <thread>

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

  std::printf("%s alignment, sum %g, threads %d, counts %ld %ld %d, macros %d, %s libgomp\n",
              alignment == EIGEN_MAX_ALIGN_BYTES ? "same" : "other", static_cast<double>(vector.sum()), threads,
              counts[0], counts[1], guarded.count, cache.Define<int()>("macros", FromKernel<Macros>())().value(),
              dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD) != nullptr ? "with" : "no");
}
#endif
