#pragma once

#include <vector>

#include "folded.hpp"

// These name instances of kernel templates, which only a CUDA file can.
namespace test::kernels {

/// Sets each value `x` to `(111 * x + 210) / divisor + *added`, by a lambda that holds an array and another lambda.
Folded FoldAndRunLambda(int divisor, const int* added, std::vector<int>& values);

/// Folds a kernel in which CUB adds up `count` numbers from each thread.
Folded FoldReduction(int count);

}  // namespace test::kernels
