#include "flag_kernels.hpp"

#include <hotforge/cpu/kernel.hpp>

int Grow(Eigen::VectorXf* vector, int size) {
  vector->setOnes(size);
  return EIGEN_MAX_ALIGN_BYTES;
}
HOTFORGE_KERNEL(Grow);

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

int Macro() { return ONLY_FOR_THIS_FILE; }
HOTFORGE_KERNEL(Macro);
