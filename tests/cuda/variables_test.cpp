// Signatures share their variables. NVRTC is real, and the driver is the double, whose memory is the host's.
#include <cstring>

#include "double_support.hpp"
#include "offline.hpp"
#include "ptx/shared_variables.hpp"

namespace test {
namespace {

template <class T>
T ValueAt(const void* address, std::size_t offset = 0) {
  T value{};
  std::memcpy(static_cast<void*>(&value), static_cast<const char*>(address) + offset, sizeof value);
  return value;
}

struct WithVariables : OneDevice {
  StoreProgram Define(const std::string& variables, const std::string& body, const cuda::Variables& shared = {}) {
    cuda::Source source = cuda::FromCuda(variables + "\n__global__ void F(int* p, int n) { " + body + " }", "F");
    source.variables = shared;
    return cache.Define<Store>("f", source);
  }

  /// Launches, and returns the addresses that the kernel would use.
  std::vector<void*> ImportsOf(const StoreProgram& program, int n) {
    CHECK_OK(program({stream}, nullptr, n));
    CHECK_OK(stream.Synchronize());
    return state.launches.empty() ? std::vector<void*>() : state.launches.back().imports;
  }
};

TEST_CASE_FIXTURE(WithVariables,
                  "all signatures use one copy of a variable, which outlives them but not their program") {
  for (const char* variable : {"__device__ int count = 7;", "static __device__ int count = 7;",
                               "namespace a { namespace { __device__ int count = 7; } } using namespace a;"}) {
    CAPTURE(variable);
    {
      const auto tick = Define(variable, "if (n > 0) ++count; *p = count;");
      const std::vector<void*> first = ImportsOf(tick, 0);
      REQUIRE(first.size() == 1);
      CHECK(ImportsOf(tick, 1) == first);
      ++*static_cast<int*>(first[0]);
      cache.Clear();
      device.Collect();
      CHECK(state.modules == 0);
      CHECK((ImportsOf(tick, 2) == first && ValueAt<int>(first[0]) == 8));
    }
    device.Collect();
    CHECK(state.allocations == 0);
  }
}

TEST_CASE_FIXTURE(WithVariables, "the host reads and writes variables by name, also before any compile") {
  const cuda::Variables variables{"a::weights", "total<int>"};
  const auto program =
      Define("namespace a { __constant__ float weights[4] = {1, 2, 3}; } template <class T> __device__ T total;",
             "*p = a::weights[n];", variables);
  std::array<float, 4> weights{};
  const float nine = 9;
  CHECK_SAYS(variables.Read(stream, "a::weights", weights.data(), 16), "has been loaded yet");
  CHECK_OK(variables.Write(stream, "a::weights", &nine, 4, 4));
  const std::vector<void*> imports = ImportsOf(program, 1);
  CHECK_OK(variables.Write(stream, "a::weights", &nine, 4, 8));
  CHECK_OK(variables.Read(stream, "a::weights", weights.data(), 16));
  CHECK(ImportsOf(program, 2) == imports);
  CHECK(weights == std::array<float, 4>{1, 9, 9, 0});
  CHECK(std::ranges::any_of(imports, [](void* address) { return ValueAt<float>(address) == 1; }));
  CHECK_SAYS(variables.Write(stream, "total<int>", weights.data(), 8), "not within the variable total<int>");
  CHECK_SAYS(variables.Write(stream, "weights", &nine, 4), "was not given");
  CHECK_SAYS(Define("", "", variables)({stream}, nullptr, 1), "NVRTC_ERROR_COMPILATION");

  const cuda::Variables early{"x"};
  CHECK_OK(early.Write(stream, "x", weights.data(), 8));
  CHECK_SAYS(Define("__device__ int x;", "", early)({stream}, nullptr, 1), "not within the variable x");
}

TEST_CASE_FIXTURE(WithVariables, "two kernels share variables if their sources do, and each device has its own") {
  const cuda::Variables variables;
  cuda::Source source =
      cuda::FromCuda("namespace { __device__ int x; } __global__ void G(int*, int n) { x = n; }", "G");
  source.variables = variables;
  const std::vector<void*> imports = ImportsOf(cache.Define<Store>("f", source), 1);
  CHECK(ImportsOf(Define("namespace { __device__ int x; }", "*p = x;", variables), 1) == imports);
  CHECK(ImportsOf(Define("namespace { __device__ int x; }", "*p = x;"), 1) != imports);

  const cuda::Device second = cuda::Device::Open(1).value();
  stream = cuda::Stream::Create(second).value();
  CHECK(ImportsOf(hotforge::Cache(cuda::Backend::Create(second).value()).Define<Store>("f", source), 1) != imports);
}

TEST_CASE_FIXTURE(WithVariables,
                  "a variable starts with its value, whatever its type, and addresses in that are shared") {
  const auto program = Define(R"(
    __device__ __align__(1024) int pool[4] = {5, -6};
    __device__ int* cursor = pool + 1;
    struct __attribute__((packed)) Packed { char tag; int* at; };
    __device__ Packed packed = {3, pool + 2};
    __device__ double real = -1.5;
    __device__ short small = -2;
    __device__ const char* text = "hi";)",
                              "*p = *cursor++ + *packed.at + real + small + text[*p];");
  const std::vector<void*> imports = ImportsOf(program, 1);
  REQUIRE(imports.size() == 7);
  auto* const pool = static_cast<int*>(imports[0]);
  CHECK((reinterpret_cast<std::uintptr_t>(pool) % 1024 == 0 &&
         ValueAt<std::array<int, 4>>(pool) == std::array{5, -6, 0, 0}));
  CHECK(ValueAt<int*>(imports[1]) == pool + 1);
  CHECK((ValueAt<char>(imports[2]) == 3 && ValueAt<int*>(imports[2], 1) == pool + 2));
  CHECK((ValueAt<double>(imports[3]) == -1.5 && ValueAt<short>(imports[4]) == -2));
  CHECK(std::string(ValueAt<const char*>(imports[6])) == "hi");
}

TEST_CASE_FIXTURE(WithVariables, "a table that follows the constants is each signature's own, and goes with its code") {
  const auto program =
      Define("constexpr __device__ int table[] = {hotforge::arg2::value, 5, 9, 2};", "*p = table[*p];");
  for (const int n : {1, 2, 1}) CHECK(ValueAt<int>(ImportsOf(program, n).at(0)) == n);
  cache.Clear();
  device.Collect();
  CHECK(state.allocations == 0);
}

TEST_CASE_FIXTURE(WithVariables, "a variable that cannot be shared is refused") {
  const auto sized = Define("__device__ int scratch[hotforge::arg2::value];", "scratch[*p] = 1;");
  CHECK_OK(sized({stream}, nullptr, 4));
  CHECK_SAYS(sized({stream}, nullptr, 8), "the variable scratch, since its type or its first value differs");
  CHECK_SAYS(
      Define("__device__ void G() {} __device__ void (*hook)() = G;", "hook(); hook = nullptr;")({stream}, nullptr, 1),
      "the variable hook, since it holds the address of a function");
  CHECK_SAYS(Define("", "static int calls; *p = calls += hotforge::arg2::value;")({stream}, nullptr, 1),
             "cannot share a static local variable");
}

TEST_CASE_FIXTURE(ToPtx,
                  "a kernel that writes a static local is compiled as it is, even where a constant skips the write") {
  const cuda::Source source =
      cuda::FromCuda("__global__ void F(int* p, int n) { static int calls; if (n) ++calls; *p = calls; }", "F");
  CHECK(Has(PtxFor(source, 0), "hotforge_imports[1]"));
  CHECK_SAYS(warning, "it writes a static local variable");
}

TEST_CASE_FIXTURE(ToPtx, "what cannot change stays in the module, and constant memory stays that") {
  const std::string ptx = PtxFor(cuda::FromCuda(R"(
    __device__ int unused;
    __constant__ int weights[4] = {1, 2, 3, 4};
    __device__ __noinline__ int A(int x) { return x + 1; }
    __device__ __noinline__ int B(int x) { return x * 3; }
    __device__ int (*const steps[])(int) = {A, B};
    __global__ void F(int* p, int n) {
      printf("%d", steps[*p](weights[*p] + n + sinf(*p)));
    })",
                                                "F"),
                                 1);
  CHECK((Has(ptx, "ld.const") && compiled.variables.empty() && warning.empty()));
}

TEST_CASE_FIXTURE(ToPtx,
                  "code that uses variables by address is assembled for each architecture, and with each debug flag") {
  cuda::Source source = cuda::FromCuda(R"(
    __constant__ float weights[4], others[2] = {1, 2};
    __device__ int p, ret, param0;
    __device__ __managed__ int managed;
    __device__ __noinline__ float G(const float* w, int i) { return w[i] + atomicAdd(&ret, 1) + ++param0; }
    __global__ void F(int* out, int n) {
      asm volatile("{ .reg .pred p; setp.eq.s32 p, %0, 0; @p trap; }" :: "r"(*out));
      printf("$ {%d}", p = G(weights, n) + others[*out] + weights[1] + managed);
    })",
                                       "F");
  source.variables = {"weights"};
  const std::string ptx = PtxFor(source, 1);
  CHECK((Has(ptx, "ld.global.nc.f32") && !Has(ptx, "ld.const.f32") && !Has(ptx, "weights") && Has(ptx, "@p trap")));
  for (const cuda::Options& options : std::vector<cuda::Options>{{"sm_75"},
                                                                 {"sm_90a"},
                                                                 {"sm_100"},
                                                                 {"sm_120"},
                                                                 {.architecture = "sm_90", .flags = {"-G"}},
                                                                 {.architecture = "sm_90", .flags = {"-lineinfo"}}}) {
    const absl::StatusOr<cuda::Backend> offline = cuda::Backend::CreateOffline(options);
    if (!offline.ok()) continue;  // This NVRTC is older than the architecture.
    backend = *offline;
    const std::string cubin = PtxFor(source, 1);
    CHECK_MESSAGE((cubin.starts_with("\177ELF") && Has(cubin, "hotforge_imports") && Has(cubin, "hotforge_F")), cubin);
    CHECK(std::ranges::count(compiled.variables, true, &cuda::detail::Variable::is_managed) == 1);
  }
}

TEST_CASE("the variables of PTX that is written by hand are shared, or refused") {
  const auto share = [](const std::string& variables, const std::string& code = "st.global.u32 [x+4], 1;") {
    const std::string text = ".version 7.0 .target sm_75, texmode_unified // A comment.\n.address_size 64 " +
                             variables + "\n.entry F(.param.u64 p) { /* x */ " + code + " ret; }";
    return cuda::detail::ShareVariables(cuda::detail::PtxModule(text), {});
  };
  const cuda::detail::SharedVariables plain = share(".visible .global.f32 x[] = {0.5, 1e1, -2.0, 0f3F800000};").value();
  CHECK(ValueAt<std::array<float, 4>>(plain.variables.at(0).initial.data()) == std::array<float, 4>{0.5, 10, -2, 1});
  CHECK((Has(plain.body, "[%hotforge0+4]") && plain.header.ends_with(".address_size 64 ")));
  CHECK_SAYS(share(".global .u32 y, x[2];").status(), "cannot read its declaration");
  CHECK_SAYS(share(".global .u32 x[2][2] = {{1}, {2}};").status(), "cannot read its declaration");
  CHECK_SAYS(share("", ".global .u32 x;").status(), "inside a function");
}

}  // namespace
}  // namespace test
