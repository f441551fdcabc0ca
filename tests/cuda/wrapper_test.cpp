// Unchanged kernels get their constants. Real NVRTC makes the PTX, and nothing runs it.
#include <absl/strings/str_split.h>

#include <complex>

#include "compile/toolchain.hpp"
#include "offline.hpp"

namespace test {
namespace {

/// Returns the operations in the PTX, with its attributes, but without names, registers or their order.
std::multiset<std::string> OperationsIn(const std::string& ptx) {
  REQUIRE_MESSAGE(ptx.find(".entry") != std::string::npos, ptx);
  std::multiset<std::string> operations;
  const std::regex names(R"(%[a-z]+[0-9]+|\[\w+_param_|\$\w+|_Z\w+)");
  for (const absl::string_view line : absl::StrSplit(ptx.substr(ptx.find(')', ptx.find(".entry"))), '\n')) {
    const std::string plain = std::regex_replace(std::string(line), names, "");
    if (plain.find(".reg ") == std::string::npos && plain.find("//") == std::string::npos) operations.insert(plain);
  }
  return operations;
}

using Plain = absl::Status(Launch, const float*, float*, int);
using Keyed = absl::Status(Launch, const float*, float*, Const<int>);

TEST_CASE_FIXTURE(ToPtx, "an unchanged kernel gives the code that it would with its constant written in") {
  const auto source = [](const std::string& parameter, const std::string& first_line) {
    return cuda::FromCuda(R"(
      __device__ float Sum(const float* x, int n) { float s = 0; for (int j = 0; j < n; ++j) s += x[j * n]; return s; }
      template <class T, int kThreads>
      __global__ void __launch_bounds__(kThreads, 2) F(const T* __restrict__ x, T* __restrict__ y, )" +
                              parameter + ") {" + first_line + R"(
        __shared__ T tile[kThreads];
        tile[threadIdx.x] = Sum(x + threadIdx.x, n);
        __syncthreads();
        y[threadIdx.x] = tile[threadIdx.x % n];
      })",
                          "F<float, 128>");
  };
  for (const int n : {3, 7}) {
    const std::string ptx = PtxOf<Keyed>(source("int n", ""), Launch{}, nullptr, nullptr, n);
    CHECK((warning.empty() && Has(ptx, "ld.global.nc") && Has(ptx, ".maxntid 128") && !Has(ptx, "bra")));
    const cuda::Source by_hand = source("int", "constexpr int n = " + std::to_string(n) + ";");
    CHECK(OperationsIn(ptx) == OperationsIn(PtxOf<Plain>(by_hand, Launch{}, nullptr, nullptr, 0)));
  }
}

/// Returns, for each architecture in turn, how many more read-only loads the kernel has as it is than with a constant.
std::vector<long> LostReadOnlyLoads(ToPtx& to_ptx, const cuda::Source& source, std::span<const int> architectures) {
  const auto count = [](const std::string& ptx) {
    REQUIRE_MESSAGE(Has(ptx, ".entry"), ptx);
    return std::ssize(std::vector<std::string>(absl::StrSplit(ptx, "ld.global.nc"))) - 1;
  };
  std::vector<long> lost;
  for (const int architecture : architectures) {
    to_ptx.backend = cuda::Backend::CreateOffline({.architecture = "compute_" + std::to_string(architecture)}).value();
    const long as_it_is = count(to_ptx.PtxOf<Plain>(source, Launch{}, nullptr, nullptr, 0));
    REQUIRE(as_it_is > 0);
    lost.push_back(as_it_is - count(to_ptx.PtxOf<Keyed>(source, Launch{}, nullptr, nullptr, 1000)));
  }
  return lost;
}

// Without the qualifier on the entry, a local array loses those loads, and on compute_100 so does a barrier.
const std::string kBodyWithArrayAndBarrier = R"({
  float t[4];
  for (int k = 0; k < 4; ++k) t[k] = in[k * n + threadIdx.x];
  __syncthreads();
  out[0] += t[(int)in[0] & 3];
  out[1] += in[threadIdx.x + 1];
})";

TEST_CASE_FIXTURE(ToPtx, "the entry keeps __restrict__ on each architecture") {
  const std::vector<int>& all = cuda::detail::ChooseToolchain(nullptr, {"sm_90"}).value().nvrtc->architectures;
  const cuda::Source source = cuda::FromCuda(
      "__global__ void F(const float* __restrict__ in, float* __restrict__ out, int n)" + kBodyWithArrayAndBarrier,
      "F");
  CHECK(LostReadOnlyLoads(*this, source, all) == std::vector<long>(all.size()));
}

TEST_CASE_FIXTURE(ToPtx, "the entry keeps __restrict__ however it is spelled") {
  for (const auto& [start, kernel] : std::vector<std::pair<std::string, std::string>>{
           {"__global__ void __launch_bounds__(64) F(const float* const __restrict in, float* __restrict out, int n)",
            "F"},
           {"#include <k.h>\n__global__ void F(In in, float* R out, int n)", "F"},
           {"template <class T> __global__ void F(const T* __restrict__ in, T* __restrict__ out, int n)", "F<float>"},
           {"__device__ void G(float* __restrict__ p) { float* __restrict__ q = p + 1; G(q + 1); }\n"
            "__global__ void F(const float* __restrict__ in, float* __restrict__ out, int n)",
            "F"}}) {
    CAPTURE(start);
    cuda::Source source = cuda::FromCuda(start + kBodyWithArrayAndBarrier, kernel);
    source.headers["k.h"] = "#define R __restrict__\nusing In = const float* R;";
    CHECK(LostReadOnlyLoads(*this, source, std::array{90}) == std::vector{0L});
  }
}

TEST_CASE_FIXTURE(ToPtx, "the entry keeps __restrict__ in a source that uses the qualifier a great deal") {
  for (const char* use : {"Get(p + 1);", "++p;"}) {
    std::string text = "__device__ void Get(float* __restrict__) {} __device__ void G(float* __restrict__ p) {";
    for (int i = 0; i < 150; ++i) text += use;
    text +=
        "} __global__ void F(const float* __restrict__ in, float* __restrict__ out, int n)" + kBodyWithArrayAndBarrier;
    CHECK(LostReadOnlyLoads(*this, cuda::FromCuda(text, "F"), std::array{90}) == std::vector{0L});
  }
}

TEST_CASE_FIXTURE(ToPtx, "the entry gets no __restrict__ that the kernel lacks") {
  const auto has_it = [&](const std::string& start, const std::string& kernel, int n) {
    const std::string ptx =
        PtxOf<Keyed>(cuda::FromCuda(start + kBodyWithArrayAndBarrier, kernel), Launch{}, nullptr, nullptr, n);
    REQUIRE_MESSAGE(Has(ptx, ".entry hotforge_F"), ptx);
    return Has(ptx, "ld.global.nc");
  };
  const std::string plain = "(const float* in, float* out, int n)";
  const std::string marked = "(const float* __restrict__ in, float* __restrict__ out, int n)";
  CHECK(!has_it("__global__ void G" + marked + "{} __global__ void F" + plain, "F", 9));
  CHECK(!has_it("__global__ void F" + marked + "; __global__ void F" + plain, "F", 9));
  CHECK(
      !has_it("template <int> __global__ void F" + marked + "{} template <> __global__ void F<1>" + plain, "F<1>", 9));
  const std::string by_constant = R"(template <int> struct In { using Type = const float*; };
    template <> struct In<8> { using Type = const float* __restrict__; };
    __global__ void F(In<hotforge::arg3::value>::Type in, float* out, int n))";
  for (const int n : {8, 9, 8}) CHECK(has_it(by_constant, "F", n) == (n == 8));
}

TEST_CASE_FIXTURE(ToPtx, "products are fused as under nvcc, unless that is turned off") {
  const cuda::Source source = cuda::FromCuda("__global__ void F(float* p, int n) { p[0] = p[1] * p[2] + n; }", "F");
  CHECK(Has(PtxFor(source, 3), "fma.rn.f32"));
  backend = cuda::Backend::CreateOffline({.architecture = "compute_90", .contract = false}).value();
  CHECK(Has(PtxFor(source, 3), "mul.rn.f32"));
}

TEST_CASE_FIXTURE(ToPtx, "a kernel is specialized however it is declared and named") {
  for (const auto& [text, kernel] : std::vector<std::pair<std::string, std::string>>{
           {R"(extern "C" __global__ void F(int* p, const int n) { *p = n; })", "F"},
           {"static inline void __global__ F(int* p, int n) { *p = n; }", "&F"},
           {"namespace a { namespace { __global__ void F(int* p, int n = 1) { *p = n; } } }", "a::F"},
           {"template <class T> __global__ void F(T* p, T n) { *p = n; }\ntemplate __global__ void F(int*, int);",
            "F<int>"},
           {"__global__ void F(int* p, int n) { *p = n; }\n__global__ void F(float*) {}", "(void (*)(int*, int))F"},
           {"enum class E {}; __global__ void F(int* p, E n) { *p = int(n); } // It ends so: \\", "F"},
           {"__global__ void F(int* p, int n) { *p = n; }\n__global__ void __launch_bounds__(32) G() {}", "F"},
           {"struct S { int a; }; __global__ void F(int* p, const __grid_constant__ S s) { *p = s.a; }", "F"},
           {"#define int long\n#define value 1\n__global__ void F(unsigned* p, unsigned n) { *p = n; }", "F"}}) {
    CAPTURE(text);
    const std::string ptx = PtxFor(cuda::FromCuda(text, kernel), 41);
    CHECK((Stores(ptx, 41) && warning.empty() && !Has(ptx, ".maxntid")));
  }
}

TEST_CASE_FIXTURE(ToPtx, "each constant goes to its own parameter, past those that stay on the host") {
  struct Pair {
    int a, b;
  };
  using Declared = absl::Status(Launch, Const<std::string>, Pair, const std::vector<int>&, int,
                                Const<std::span<const int>>, Const<std::int8_t>, Const<bool>, Const<double>, int*);
  const cuda::Source source = cuda::FromCuda(R"(struct Pair { int a, b; };
    __global__ void F(Pair pair, int n, signed char c, bool b, double d, int* p) { *p = c * 100 + b * 10 + (d == 4.5); p[1] = n + pair.b; })",
                                             "F");
  const std::string ptx = PtxOf<Declared>(source, Launch{}, "text", Pair{}, std::vector<int>{}, 0, std::array{1},
                                          std::int8_t{-3}, true, 4.5, nullptr);
  CHECK((Stores(ptx, -289) && Has(ptx, "_param_0+4]") && Has(ptx, "_param_1]")));
}

TEST_CASE_FIXTURE(ToPtx, "a parameter of another type gets the bits that a launch would give it") {
  const cuda::Source source = cuda::FromCuda("__global__ void F(int* p, int n) { *p = n; }", "F");
  CHECK(Stores(PtxOf<absl::Status(Launch, int*, Const<float>)>(source, Launch{}, nullptr, 1.0F), 0x3F800000));
  // This launch is refused for its sizes.
  CHECK(Has(PtxOf<absl::Status(Launch, int*, Const<long>)>(source, Launch{}, nullptr, 1L), "_param_1]"));
}

TEST_CASE_FIXTURE(ToPtx, "a view's extents are constants, and a widened variant reads just those that vary") {
  const cuda::Source source = cuda::FromCuda(
      "__global__ void F(hotforge::View<int, 2> v, int n) { *v.data = v.extents[0] * 100 + v.extents[1] * 10 + n; }",
      "F");
  CHECK(Stores(PtxOf<Measure>(source, Launch{}, hotforge::View<int, 2>{nullptr, {2, 3}}, 4), 234));

  hotforge::Cache cache(backend, hotforge::Strict{}, {.store = store, .warn = nullptr});
  std::string widened;
  const auto watch = [&](const hotforge::Specialization& spec) {
    if (spec.is_widened()) widened = backend.Emit(cuda::Backend::Lower(source, spec).value(), spec).value();
    return source.write(spec);
  };
  const auto program = cache.Define<Measure>("f", cuda::FromCuda(watch, "F"), {.widen_after = 1});
  for (int n = 1; n < 6; ++n) program({}, {nullptr, {2, n}}, n).IgnoreError();
  CHECK((!Has(widened, "_param_0+8]") && Has(widened, "_param_0+16]") && Has(widened, "_param_1]")));
}

TEST_CASE_FIXTURE(ToPtx, "the wrapper takes over each attribute, also where a constant decides it") {
  const auto with = [](const std::string& attribute) {
    return cuda::FromCuda("template <int N> __global__ void " + attribute + " F(int* p, int n) { *p = n; }",
                          "F<hotforge::arg2::value>");
  };
  for (const int n : {2, 4}) {
    const std::string ptx = PtxFor(with("__launch_bounds__(32 * N, N, N + 1)"), n);
    CHECK(Stores(ptx, n));
    CHECK_SAYS(ptx, ".maxntid " + std::to_string(32 * n));
    CHECK_SAYS(ptx, ".minnctapersm " + std::to_string(n));
    CHECK_SAYS(ptx, ".maxclusterrank " + std::to_string(n + 1));
    CHECK_SAYS(PtxFor(with("__cluster_dims__(N, 2)"), n), ".reqnctapercluster " + std::to_string(n) + ", 2, 1");
    CHECK_SAYS(PtxFor(with("__maxnreg__(16 * N)"), n), ".maxnreg " + std::to_string(16 * n));
    CHECK(warning.empty());
  }
  // NVRTC would ignore these without a word.
  CHECK_SAYS(PtxFor(with("__attribute__((cluster_dims(N)))"), 2), ".reqnctapercluster 2");
  if (backend.Target()["compiler"] >= "NVRTC 13")
    CHECK_SAYS(PtxFor(with("__block_size__((N, 1, 1))"), 32), ".reqntid 32");
}

TEST_CASE_FIXTURE(ToPtx, "an attribute that a header spells out is taken over too") {
  Write("bounds.h", "#define BOUNDS __attribute__((launch_bounds (96)))");
  cuda::Source source = cuda::FromCuda("#include <bounds.h>\n__global__ void BOUNDS F(int* p, int n) { *p = n; }", "F");
  source.include_directories = {folder.path()};
  CHECK_SAYS(PtxFor(source, 2), ".maxntid 96");
}

TEST_CASE_FIXTURE(ToPtx, "a keyed block is a constant and sets the bounds, unless the kernel's own are tighter") {
  using Declared = absl::Status(cuda::ConstBlockLaunch, int*);
  const auto with = [](const std::string& attribute) {
    return cuda::FromCuda(
        "__device__ int Threads() { return blockDim.x * blockDim.y * blockDim.z; }\n__global__ void " + attribute +
            " F(int* p) { *p = Threads() + hotforge::arg0::values[1]; }",
        "F");
  };
  const Launch launch{.block = {32, 3}};
  const std::string ptx = PtxOf<Declared>(with(""), launch, nullptr);
  CHECK((Stores(ptx, 99) && Has(ptx, ".maxntid 96")));
  const std::string loose = PtxOf<Declared>(with("__launch_bounds__(256, 2)"), launch, nullptr);
  CHECK((Has(loose, ".maxntid 96") && Has(loose, ".minnctapersm 2")));
  CHECK_SAYS(PtxOf<Declared>(with("__launch_bounds__(64)"), launch, nullptr), ".maxntid 64");
}

TEST_CASE_FIXTURE(ToPtx, "a kernel that no wrapper can call is compiled as it is, with the reason") {
  for (const auto& [text, reason] : std::vector<std::pair<std::string, std::string>>{
           {"struct S { int a[2]; }; __global__ void F(const __grid_constant__ S s, int n) {\n"
            R"(asm volatile("prefetch.L2 [%0];" :: "l"(&s)); })",
            "__grid_constant__"},
           {"__global__ void F(int& p, int n) { p = n; }", "is a reference"},
           {"__attribute__((global)) void F(int* p, int n) { *p = n; }", "not declared with __global__"}}) {
    for (const int n : {1, 2}) {
      CHECK_SAYS(PtxFor(cuda::FromCuda(text, "F"), n), ".entry _Z1F");
      CHECK_SAYS(warning, reason);
    }
  }
}

TEST_CASE_FIXTURE(ToPtx, "an error is of the source as it was written, and is not held against other constants") {
  const cuda::Source source =
      cuda::FromCuda("static_assert(hotforge::arg2::value > 1);\n__global__ void F(int* p, int n) { *p = n; }", "F");
  const std::string error = PtxFor(source, 1);
  CHECK_SAYS(error, "kernel.cu(1): error: static assertion failed");
  CHECK(!Has(error, "hotforge_"));
  CHECK(Stores(PtxFor(source, 2), 2));
}

TEST_CASE_FIXTURE(ToPtx, "strides are constants in an unchanged kernel") {
  using OnGrid = absl::Status(Launch, int*, hotforge::Strided<float, 2>);
  const auto ptx_of = [&](const std::string& value) {
    const std::string text = "__global__ void F(int* p, hotforge::StridedView<float, 2> v) { *p = " + value + "; }";
    return PtxOf<OnGrid>(cuda::FromCuda(text, "F"), Launch{}, nullptr,
                         hotforge::StridedView<float, 2>{nullptr, {4, 8}, {100, -1}});
  };
  CHECK(Stores(ptx_of("&v(3, 7) - v.data + v.extents[1]"), 301));
  CHECK(Stores(ptx_of("hotforge::arg2::strides[0] * hotforge::arg2::extents[0]"), 400));
}

TEST_CASE_FIXTURE(ToPtx, "halves, complex numbers and wide integers are constants in an unchanged kernel") {
  __extension__ using Wide = __int128;
  __extension__ using Float16 = _Float16;
  backend = cuda::Backend::CreateOffline({.architecture = "compute_90", .flags = {"--device-int128"}}).value();
  const auto ptx_of = [&]<class T>(const std::string& text, const T& value) {
    return PtxOf<absl::Status(Launch, int*, Const<T>)>(cuda::FromCuda(text, "F"), Launch{}, nullptr, value);
  };
  CHECK(
      Stores(ptx_of("__global__ void F(int* p, __int128 x) { *p = (x >> 100) + (x & 15); }", (Wide{3} << 100) + 4), 7));
  CHECK(Stores(ptx_of("__global__ void F(int* p, double2 z) { *p = z.y - z.x == 1 ? 12 : 0; }", std::complex(3.0, 4.0)),
               12));
  CHECK(Stores(
      ptx_of("__global__ void F(int* p, unsigned short bits) { *p = hotforge::arg2::value_or(bits); }", Float16(1.0F)),
      0x3C00));
  const std::vector<std::complex<float>> roots{{1, 2}, {3, 9}};
  CHECK(Stores(
      ptx_of(
          "__global__ void F(int* p) { constexpr int k = hotforge::arg2::values[3] * hotforge::arg2::size; *p = k; }",
          roots),
      18));
}

}  // namespace
}  // namespace test
