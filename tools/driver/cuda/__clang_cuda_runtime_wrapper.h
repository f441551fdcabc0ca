// Clang includes a header of this name before each CUDA file. This one adds what nvcc has and Clang's own lacks.
#pragma once

#include_next <__clang_cuda_runtime_wrapper.h>

// The toolkit defines these functions in PTX, so its headers serve. The names that Clang has already are set aside.
#define __ldg __hotforge_toolkit_ldg
#define __funnelshift_l __hotforge_toolkit_funnelshift_l
#define __funnelshift_lc __hotforge_toolkit_funnelshift_lc
#define __funnelshift_r __hotforge_toolkit_funnelshift_r
#define __funnelshift_rc __hotforge_toolkit_funnelshift_rc
#pragma push_macro("__CUDACC__")
#define __CUDACC__
#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#include <sm_32_intrinsics.hpp>  // It has the loads and stores with a hint for the cache, such as `__stcs`.
#if __clang_major__ < 22
#include <crt/sm_70_rt.hpp>  // It has `__match_any_sync`, `__nanosleep`, and `atomicCAS` of 16 bits.
#endif
#undef __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#pragma pop_macro("__CUDACC__")
#undef __ldg
#undef __funnelshift_l
#undef __funnelshift_lc
#undef __funnelshift_r
#undef __funnelshift_rc

// Clang would only warn that it ignores these, and the program would then be wrong.
#undef __managed__
#define __managed__ _Pragma("GCC error \"Clang has no __managed__ variables; use cudaMallocManaged\"")
#if !__has_attribute(cluster_dims)
#undef __cluster_dims__
#define __cluster_dims__(...) _Pragma("GCC error \"this Clang has no __cluster_dims__; give the size at the launch\"")
#endif
