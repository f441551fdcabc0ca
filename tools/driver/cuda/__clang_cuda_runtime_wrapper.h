// Clang includes a header of this name before each CUDA file. This one adds what nvcc has and Clang's own lacks.
#pragma once

// Builds often define N, and Clang includes cuda.h, whose parameters have that name.
#pragma push_macro("N")
#undef N
#include_next <__clang_cuda_runtime_wrapper.h>
#pragma pop_macro("N")

// Under nvcc, host code has `isnan`, `min` and the like with no `std::`. Any other overload is preferred to these two.
#include <math.h>

#include <type_traits>

template <class __A, class __B>
using __hotforge_number = typename std::enable_if<std::is_arithmetic<__A>::value && std::is_arithmetic<__B>::value,
                                                  decltype(__A() + __B())>::type;
template <class __A, class __B>
__host__ __hotforge_number<__A, __B> min(__A __a, __B __b) {
  const __hotforge_number<__A, __B> __x = __a, __y = __b;
  return __y < __x || __x != __x ? __y : __x;
}
template <class __A, class __B>
__host__ __hotforge_number<__A, __B> max(__A __a, __B __b) {
  const __hotforge_number<__A, __B> __x = __a, __y = __b;
  return __y > __x || __x != __x ? __y : __x;
}

// The toolkit leaves these to the compiler.
extern "C" {
__device__ inline unsigned short __nv_bswap16_impl(unsigned short __x) { return __builtin_bswap16(__x); }
__device__ inline unsigned __nv_bswap32_impl(unsigned __x) { return __builtin_bswap32(__x); }
__device__ inline unsigned long long __nv_bswap64_impl(unsigned long long __x) { return __builtin_bswap64(__x); }
}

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
