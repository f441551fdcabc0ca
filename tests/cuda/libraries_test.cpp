// The toolkit's own libraries, and the standard headers that are made of them. NVRTC is real.
#include "offline.hpp"

namespace test {
namespace {

// With a sanitizer it takes minutes to digest the toolkit's headers.
#ifndef HOTFORGE_TEST_SANITIZED

TEST_CASE_FIXTURE(ToPtx, "CUB compiles with no folder given, and each specialization has its own size") {
  const cuda::Source source = cuda::FromCuda(R"(#include <cub/block/block_reduce.cuh>
    template <int kThreads> __global__ void __launch_bounds__(kThreads) Sum(int* x, int n) {
      using Reduce = cub::BlockReduce<int, kThreads>;
      __shared__ typename Reduce::TempStorage storage;
      const int sum = Reduce(storage).Sum(x[threadIdx.x]);
      if (threadIdx.x == 0) x[0] = sum, x[1] = n;
    })",
                                             "Sum<hotforge::arg2::value>");
  for (const int threads : {64, 256}) {
    const std::string ptx = PtxFor(source, threads);
    CHECK((Stores(ptx, threads) && warning.empty()));
    CHECK_SAYS(ptx, ".maxntid " + std::to_string(threads));
  }
}

TEST_CASE_FIXTURE(ToPtx, "Thrust's complex numbers compile, though their header has functions for the host") {
  const cuda::Source source = cuda::FromCuda(R"(#include <thrust/complex.h>
    __global__ void F(int* p, int n) { const thrust::complex<float> z(n, 1); *p = (z * z).real() == 8 ? 77 : 0; })",
                                             "F");
  CHECK(Stores(PtxFor(source, 3), 77));
}

TEST_CASE_FIXTURE(Offline, "a record with the toolkit's headers has at most 100 KiB beside its cubin") {
  for (const std::string header : {"cuda_fp16.h", "cub/warp/warp_scan.cuh"}) {
    const cuda::Source source = cuda::FromCuda("#include <" + header + ">\n__global__ void F(int*, int) {}", "F");
    CHECK(Compiles(source).value());
    CHECK_FALSE(Compiles(source).value());
  }
  const auto items = store->bytes().List().value();
  CHECK(items.size() == 2);
  for (const auto& item : items) {
    const std::string bytes = store->bytes().Get(item.key, hotforge::ByteStore::Access::kInspect).value().value_or("");
    CHECK(bytes.size() - hotforge::detail::DecodeRecord(bytes, "").value().artifact.size() <= 100 << 10);
  }
}

TEST_CASE_FIXTURE(ToPtx, "the common standard headers work, beside the runtime's own") {
  std::string text;
  for (const char* header :
       {"cuda_runtime.h", "algorithm", "array",    "assert.h", "cassert",     "cfloat",   "climits",
        "cmath",          "complex",   "cstddef",  "cstdint",  "cstdio",      "cstdlib",  "cstring",
        "float.h",        "limits",    "limits.h", "math.h",   "stdbool.h",   "stddef.h", "stdint.h",
        "stdio.h",        "stdlib.h",  "string.h", "tuple",    "type_traits", "utility"}) {
    text += std::string("#include <") + header + ">\n";
  }
  const cuda::Source source = cuda::FromCuda(text + R"(
    static_assert(std::is_same_v<std::uint8_t, uint8_t> && sizeof(std::size_t) == 8 && INT_MAX == INT32_MAX);
    static_assert(std::numeric_limits<float>::max() == FLT_MAX && INFINITY > FLT_MAX && M_PI > 3.14);
    static_assert(std::numeric_limits<float>::min() == FLT_MIN && std::numeric_limits<float>::epsilon() == FLT_EPSILON);
    static_assert(std::numeric_limits<double>::min() == DBL_MIN && std::numeric_limits<double>::max() == DBL_MAX);
    __global__ void F(std::int32_t* p, int n) {
      assert(n > 0);
      const std::array<int, 2> pair{std::max(n, 3), std::get<0>(std::make_tuple(std::move(n)))};
      *p = pair[0] + pair[1] + (std::sqrt(16.0F) + sqrtf(4) + std::abs(-1) + std::complex<float>(1, 2).imag() == 9);
    })",
                                             "F");
  CHECK(Stores(PtxFor(source, 20), 41));
}

TEST_CASE_FIXTURE(ToPtx, "the functions of complex numbers are found with or without their namespace") {
  const cuda::Source source = cuda::FromCuda(R"(#include <cfloat>
    #include <complex>
    #include <cstddef>
    static_assert(sizeof(std::byte) == 1 && FLT_TRUE_MIN > 0 && FLT_TRUE_MIN < FLT_MIN);
    __global__ void F(std::complex<float>* z, int n) {
      z[0] = std::exp(z[1]) * std::abs(z[2]) + std::pow(2.0F, z[3]) + std::sqrt(1.0F * n);
      using namespace std;
      z[4] = exp(z[1]) * abs(z[2]) + pow(z[3], z[2]) + pow(z[3], 2.0F);
    })",
                                             "F");
  CHECK_SAYS(PtxFor(source, 3), ".entry hotforge_F");
}

TEST_CASE_FIXTURE(ToPtx, "a kernel that takes a pair of halves is specialized") {
  const cuda::Source source =
      cuda::FromCuda("#include <cuda_fp16.h>\n__global__ void F(int* p, half2, int n) { *p = 2 * n; }", "F");
  CHECK(Stores(PtxOf<absl::Status(Launch, int*, int, hotforge::Const<int>)>(source, Launch{}, nullptr, 0, 21), 42));
}

TEST_CASE_FIXTURE(ToPtx, "C's headers bear using namespace std, and a folder's own header comes before ours") {
  cuda::Source source = cuda::FromCuda(R"(#include <cmath>
    #include <cstdint>
    #include <algorithm>
    using namespace std;
    __global__ void F(int32_t* p, int n) { *p = max(n, 2) + (sqrt(4.0F) + fabs(-1.0) == 3); })",
                                       "F");
  CHECK(Stores(PtxFor(source, 20), 21));
  source.include_directories = {Write("cmath", "#error their own").parent_path()};
  CHECK_SAYS(PtxFor(source, 20), "their own");
}

#endif

}  // namespace
}  // namespace test
