#pragma once

#include <cstdint>

#include "evaluation.hpp"

// The evaluator is written as dataframe libraries write theirs, with nothing in it for Hotforge: it dispatches on the
// type and the operator of each instruction, and keeps each thread's partial results in shared memory.
namespace dataframe {

template <class T>
__device__ T FromWord(std::int64_t word) {
  if constexpr (sizeof(T) == sizeof(double)) return __longlong_as_double(word);
  return static_cast<T>(word);
}

template <class T>
__device__ std::int64_t ToWord(T value) {
  if constexpr (sizeof(T) == sizeof(double)) return __double_as_longlong(value);
  return static_cast<std::int64_t>(value);
}

/// Is one thread's view of its row and its slots.
struct Row {
  __device__ std::int64_t& Slot(std::int64_t slot) const { return slots[slot * kBlockSize]; }

  template <class T>
  __device__ T Read(const Operand& operand) const {
    if (operand.source == Operand::Source::kColumn) return static_cast<const T*>(table.columns[operand.word])[number];
    return FromWord<T>(operand.source == Operand::Source::kLiteral ? operand.word : Slot(operand.word));
  }

  template <class T>
  __device__ std::int64_t Apply(const Instruction& instruction) const {
    const T a = Read<T>(instruction.left);
    const T b = Read<T>(instruction.right);
    switch (instruction.op) {
      case Op::kAdd: return ToWord<T>(a + b);
      case Op::kSubtract: return ToWord<T>(a - b);
      case Op::kMultiply: return ToWord<T>(a * b);
      case Op::kDivide: return ToWord<T>(a / b);
      case Op::kLess: return a < b;
      case Op::kLessOrEqual: return a <= b;
      case Op::kEqual: return a == b;
      case Op::kAnd: return (a != 0) & (b != 0);
      case Op::kOr: return (a != 0) | (b != 0);
      default: return ToWord(a);
    }
  }

  const Table& table;
  std::int64_t* slots;
  std::int64_t number;
};

template <class Result>
__global__ void Evaluate(Table table, const Instruction* code, int count, Result* out, std::int64_t rows) {
  __shared__ std::int64_t slots[kSlots * kBlockSize];
  const std::int64_t step = std::int64_t{gridDim.x} * blockDim.x;
  for (std::int64_t number = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; number < rows; number += step) {
    const Row row{table, slots + threadIdx.x, number};
    for (int pc = 0; pc < count;) {
      const Instruction& instruction = code[pc++];
      if (instruction.op == Op::kJumpUnless) {
        if (!row.Read<bool>(instruction.left)) pc = instruction.target;
        continue;
      }
      switch (instruction.type) {
        case Type::kBool: row.Slot(instruction.target) = row.Apply<bool>(instruction); break;
        case Type::kInt32: row.Slot(instruction.target) = row.Apply<std::int32_t>(instruction); break;
        case Type::kFloat64: row.Slot(instruction.target) = row.Apply<double>(instruction); break;
      }
    }
    out[number] = FromWord<Result>(row.Slot(0));
  }
}

}  // namespace dataframe
