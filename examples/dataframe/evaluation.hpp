#pragma once

#include <absl/status/status.h>
#include <cuda_runtime_api.h>

#include <cstdint>
#include <hotforge/cuda/launch.hpp>
#include <span>

#include "instruction.hpp"
#include "table.hpp"

namespace dataframe {

inline constexpr int kBlockSize = 256;

/// Writes the expression's value for each row: a mask for a filter, or a new column for a projection.
template <class Result>
__global__ void Evaluate(Table table, const Instruction* code, int count, Result* out, std::int64_t rows);

/// This says which of the kernel's arguments are constant.
template <class Result>
using Evaluation = absl::Status(hotforge::cuda::Launch, Table, hotforge::Const<std::span<const Instruction>>,
                                hotforge::Const<int>, Result*, std::int64_t);

}  // namespace dataframe
