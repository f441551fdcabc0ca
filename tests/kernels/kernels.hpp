#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <hotforge/constants.hpp>
#include <hotforge/strided_view.hpp>
#include <hotforge/view.hpp>
#include <span>

// kernels.cu defines these. The tests that name them are built by the project's own compiler.
namespace test::kernels {

/// An instruction of the warp's machine is one of these and an operand. Each thread has one number.
enum WarpOp : std::uint8_t {
  kAdd,
  kMultiply,
  kShuffle,    // It adds the number of the thread whose lane differs in the operand's bits.
  kVote,       // It adds how many threads' numbers have the operand's bit.
  kRotate,     // It takes the number of the thread that many lanes on, through shared memory and two barriers.
  kSkipIfOdd,  // The operand counts instructions.
  kSkip,
  kRepeat,  // It goes back that many instructions, as many times as the kernel's `rounds` says.
  kEnd,
};

__global__ void Warp(const int* code, unsigned* values, int rounds);

/// A tree of sums and products of a number, literals, and elements of device memory.
struct Node {
  enum Kind : std::uint8_t { kInput, kLiteral, kElement, kSum, kProduct };

  Kind kind;
  float literal = 0;
  const float* element = nullptr;
  const Node* left = nullptr;
  const Node* right = nullptr;

  friend void HotforgeConstants(hotforge::Constants& keep, const Node& node) {
    keep(node.kind, node.literal, node.element, node.left, node.right);
  }
};

__global__ void Tree(const Node* root, float* values);

/// Adds up each row of `in`, `times` over, and negates the sum if it is told to.
__global__ void SumRows(hotforge::StridedView<const float, 2> in, hotforge::View<float, 1> out, double times,
                        bool negates);

/// Filters with `__ldg`, and then looks each result up in `table`.
__global__ void Filter(const int* taps, int count, std::span<const int> table, int* values);

/// The kernel changes its own copy of this.
struct Steps {
  int count;
  int step;

  friend void HotforgeConstants(hotforge::Constants& keep, const Steps& steps) { keep(steps.count, steps.step); }
};

__global__ void CountDown(Steps steps, int* values);

/// Uses a `__constant__` array, a `__device__` variable and a static local, each for one bit of `which`.
__global__ void UseVariables(int* values, int which);

/// Computes `a * b + c` for three pairs of factors, and the factor `b` is the argument.
__global__ void Fuse(float* values, float b);

/// Each result is undefined in C++ for some argument, and is clamped on a GPU.
__global__ void Clamp(unsigned* values, int bits, float number);

/// Updates a local array of `size.x` numbers, `size.y` times.
__global__ void Relax(float* values, int2 size);

/// Points to numbers in host memory, and into itself.
struct Range {
  const int* begin;
  const int* end;
  int own[2];
  const int* cursor;

  friend void HotforgeConstants(hotforge::Constants& keep, const Range& range) {
    keep.Array(range.begin, static_cast<std::size_t>(range.end - range.begin));
    keep(range.end, range.own, range.cursor);
  }
};

__global__ void SumRange(Range range, int* sum);

__global__ void SyncGrid(int* values, int n);

/// Calls one of two functions, through a table in device memory.
__global__ void CallPointer(int* values, int which);

}  // namespace test::kernels
