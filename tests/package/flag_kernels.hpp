#pragma once

#include <omp.h>

#include <Eigen/Core>

struct Guarded {
  omp_lock_t lock;
  int count;
};

int Grow(Eigen::VectorXf* vector, int size);
/// Returns a bit for each thread that took part. Only the critical sections and the lock keep the counts exact.
int Count(volatile long* counts, Guarded* guarded, int steps);
int Macro();
