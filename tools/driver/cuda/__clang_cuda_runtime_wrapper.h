// Clang includes a header of this name before each CUDA file. This one adds what nvcc has and Clang's own lacks.
#pragma once

#include_next <__clang_cuda_runtime_wrapper.h>

// The toolkit defines these functions in PTX, so its headers serve. Each Clang has some of them already. They are made
// templates here, so that a call prefers Clang's own.
#pragma push_macro("__CUDACC__")
#define __CUDACC__
#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#undef __SM_32_INTRINSICS_HPP__
#define static            \
  template <class = void> \
  static
#include <crt/sm_70_rt.hpp>      // It has `__match_any_sync`, `__nanosleep`, and `atomicCAS` of 16 bits.
#include <sm_32_intrinsics.hpp>  // It has the loads and stores with a hint for the cache, such as `__stcs`.
#undef static
#undef __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#pragma pop_macro("__CUDACC__")

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 750
template <class = void>
__device__ inline float __tanhf(float __x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(__x));
  return __x;
}
#endif

// Cooperative groups have clusters only if they are told that the compiler does.
#define _CG_CLUSTER_INTRINSICS_AVAILABLE

// Clang would only warn that it ignores these, and the program would then be wrong.
#undef __managed__
#define __managed__ _Pragma("GCC error \"Clang has no __managed__ variables; use cudaMallocManaged\"")
#if !__has_attribute(cluster_dims)
#undef __cluster_dims__
#define __cluster_dims__(...) _Pragma("GCC error \"this Clang has no __cluster_dims__; give the size at the launch\"")
#endif
