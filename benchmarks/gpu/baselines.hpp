#pragma once

#include <cstdint>

#include "../../examples/dataframe/queries.hpp"
#include "../../examples/dataframe/table.hpp"

#define TAPS 0.03F, 0.11F, 0.22F, 0.28F, 0.21F, 0.12F, 0.04F

// nvcc builds these, in baselines.cu.
namespace by_nvcc {

inline constexpr int kSide = 8;
inline constexpr int kEach = 16;

__global__ void Charge(dataframe::Table table, double* out, std::int64_t rows);
__global__ void IsDiscounted(dataframe::Table table, bool* out, std::int64_t rows);
__global__ void IsPromoted(dataframe::Table table, bool* out, std::int64_t rows);
__global__ void KnownStencil(const float* x, float* y, int n);
__global__ void KnownProduct(const float* x, float* y, int n);
__global__ void KnownReduction(const float* x, float* y, int n);

}  // namespace by_nvcc
