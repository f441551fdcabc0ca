#include <cooperative_groups.h>

#include "../../examples/dataframe/evaluate.cuh"
#include "kernels.hpp"

template __global__ void dataframe::Evaluate(Table, const Instruction*, int, bool*, std::int64_t);
template __global__ void dataframe::Evaluate(Table, const Instruction*, int, double*, std::int64_t);

namespace test::kernels {

__global__ void Warp(const int* code, unsigned* values, int rounds) {
  __shared__ unsigned passed[32];
  unsigned value = values[threadIdx.x];
  for (int pc = 0; code[pc] != kEnd; pc += 2) {
    const int operand = code[pc + 1];
    const auto number = static_cast<unsigned>(operand);
    switch (code[pc]) {
      case kAdd: value += number; break;
      case kMultiply: value *= number; break;
      case kShuffle: value += __shfl_xor_sync(~0U, value, operand); break;
      case kVote: value += static_cast<unsigned>(__popc(__ballot_sync(~0U, (value >> number & 1) != 0))); break;
      case kRotate:
        passed[threadIdx.x] = value;
        __syncthreads();
        value = passed[(threadIdx.x + number) % 32];
        __syncthreads();
        break;
      case kSkipIfOdd: pc += value % 2 != 0 ? 2 * operand : 0; break;
      case kSkip: pc += 2 * operand; break;
      case kRepeat: pc -= --rounds > 0 ? 2 * operand + 2 : 0; break;
      default: break;
    }
  }
  values[threadIdx.x] = value;
}

__device__ float ValueOf(const Node& node, float input) {
  switch (node.kind) {
    case Node::kInput: return input;
    case Node::kLiteral: return node.literal;
    case Node::kElement: return *node.element;
    case Node::kSum: return ValueOf(*node.left, input) + ValueOf(*node.right, input);
    default: return ValueOf(*node.left, input) * ValueOf(*node.right, input);
  }
}

__global__ void Tree(const Node* root, float* values) { values[threadIdx.x] = ValueOf(*root, values[threadIdx.x]); }

__global__ void SumRows(hotforge::StridedView<const float, 2> in, hotforge::View<float, 1> out, double times,
                        bool negates) {
  for (std::int64_t row = threadIdx.x; row < out.extents[0]; row += blockDim.x) {
    double sum = 0;
    for (std::int64_t column = 0; column < in.extents[1]; ++column) sum += in(row, column);
    out.data[row] = static_cast<float>((negates ? -sum : sum) * times);
  }
}

__global__ void Filter(const int* taps, int count, std::span<const int> table, int* values) {
  int sum = 0;
  for (int k = 0; k < count; ++k) sum += __ldg(taps + k) * (values[threadIdx.x] + k);
  values[threadIdx.x] = table.empty() ? sum : table[static_cast<unsigned>(sum) % table.size()];
}

__global__ void CountDown(Steps steps, int* values) {
  for (; steps.count > 0; --steps.count)
    (values[threadIdx.x] % 2 != 0 ? steps.step : values[threadIdx.x]) += steps.step;
  values[threadIdx.x] += steps.step;
}

__constant__ int offsets[4];
__device__ int launches = 7;

__global__ void UseVariables(int* values, int which) {
  static int tickets = 100;
  if ((which & 1) != 0) values[threadIdx.x] += offsets[threadIdx.x % 4];
  if ((which & 2) != 0 && threadIdx.x == 0) ++launches;
  if ((which & 4) != 0) values[threadIdx.x] += atomicAdd(&tickets, 1);
}

__global__ void Fuse(float* values, float b) {
  values[0] = values[1] * b + values[2];
  values[3] = values[4] - values[5] * b;
  // As built, the product is not next to the sum. With a constant it is.
  float term = values[6];
  for (int i = 0; i < static_cast<int>(b); ++i) term *= values[7];
  values[6] = term + values[8];
}

__global__ void Clamp(unsigned* values, int bits, float number) {
  values[0] = (1U << bits) - 1;
  values[1] = static_cast<unsigned>(-8 >> bits);
  values[2] = static_cast<unsigned>(number);
  values[3] = static_cast<unsigned>(static_cast<int>(1 / (number + 1)));
  values[4] = static_cast<unsigned>(static_cast<int>(number * static_cast<float>(values[5])));
}

__global__ void Relax(float* values, int2 size) {
  float own[64];
  for (int i = 0; i < size.x; ++i) own[i] = values[i];
  for (int round = 0; round < size.y; ++round) {
    for (int i = 1; i < size.x; ++i) own[i] = own[i] * own[i - 1] + 1;
  }
  for (int i = 0; i < size.x; ++i) values[i] = own[i];
}

__global__ void SumRange(Range range, int* sum) {
  *sum = *range.cursor;
  for (const int* next = range.begin; next != range.end; ++next) *sum += *next;
}

__global__ void SyncGrid(int* values, int n) {
  if (n > 0) cooperative_groups::this_grid().sync();
  values[0] = n;
}

__device__ int Twice(int x) { return 2 * x; }
__device__ int Square(int x) { return x * x; }
__device__ int (*functions[])(int) = {Twice, Square};

__global__ void CallPointer(int* values, int which) { values[0] = functions[which](values[1]); }

}  // namespace test::kernels
