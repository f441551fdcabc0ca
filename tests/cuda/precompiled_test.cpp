// Precompiled headers never give a specialization another's constants, nor a header's old text. NVRTC is real.
#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_replace.h>

#include "compile/precompiled_headers.hpp"
#include "compile/toolchain.hpp"
#include "offline.hpp"

namespace test {
namespace {

namespace fs = std::filesystem;

const cuda::detail::Nvrtc& TheNvrtc() { return *cuda::detail::ChooseToolchain(nullptr, {"sm_90"}).value().nvrtc; }

/// It compiles in this process, whose open files can be counted.
struct WithLargeHeader : ToPtx {
  static cuda::Backend InProcess() {
    return cuda::Backend::CreateOffline({.architecture = "compute_90", .isolate = false}).value();
  }
  WithLargeHeader() { backend = InProcess(); }

  /// Returns a source that starts with a header which is large enough to be precompiled, and which ends with `last`.
  [[nodiscard]] cuda::Source Source(const std::string& last, const std::string& text,
                                    const std::string& kernel = "F") const {
    Write("large.h", "// " + std::string(300'000, 'x') + '\n' + last);
    cuda::Source source = cuda::FromCuda("#include <large.h>\n" + text, kernel);
    source.include_directories = {folder.path()};
    return source;
  }

  /// Checks how many precompiled headers a process has open.
  static void CheckKept(int wanted, const std::string& process = "self") {
    std::error_code unused;
    const auto is_one = [&](const fs::directory_entry& descriptor) {
      return fs::read_symlink(descriptor, unused).string().ends_with("headers.pch (deleted)");
    };
    CHECK(std::ranges::count_if(fs::directory_iterator("/proc/" + process + "/fd"), is_one) ==
          (TheNvrtc().has_precompiled_headers() ? wanted : 0));
  }
};

TEST_CASE("a precompiled header is really used, which NVRTC shows by missing a change") {
  const TemporaryDirectory scratch;
  cuda::detail::PrecompiledHeaders precompiled;
  TheNvrtc().PrepareToRun();
  const auto ptx = [&](const char* key, const char* header) {
    const cuda::detail::NvrtcInput input{"#include <k.h>\n#pragma nv_hdrstop\n__global__ void F(int* p) { *p = k; }",
                                         "F",
                                         {{"k.h", header}},
                                         {"-arch=compute_90"},
                                         {},
                                         key,
                                         scratch.path()};
    return TheNvrtc().has_precompiled_headers() ? precompiled.Run(TheNvrtc(), input, false).ptx
                                                : TheNvrtc().Run(input, false).ptx;
  };
  CHECK(Stores(ptx("one", "constexpr int k = 11;"), 11));
  CHECK(Stores(ptx("one", "constexpr int k = 22;"), TheNvrtc().has_precompiled_headers() ? 11 : 22));
  CHECK(Stores(ptx("two", "constexpr int k = 22;"), 22));
}

TEST_CASE_FIXTURE(WithLargeHeader, "specializations share one precompiled header, and each has its own constants") {
  const cuda::Source source =
      Source("#define T 0\n#define given 0",
             "__global__ void __launch_bounds__(64) F(int* p, int n) { *p = 100 * hotforge::arg2::value + n; }");
  OnThreads(3, [&](int thread) {
    for (const int n : {1 + thread, 5 + thread}) {
      const auto spec = hotforge::Signature<Store>::Specialize("f", {}, nullptr, n).value();
      CHECK(Stores(backend.Emit(cuda::Backend::Lower(source, spec).value(), spec).value(), 101 * n));
    }
  });
  CheckKept(1);
  backend = InProcess();
  CheckKept(0);
}

TEST_CASE_FIXTURE(WithLargeHeader, "a child keeps its precompiled header for the next compile") {
  backend = cuda::Backend::CreateOffline({.architecture = "compute_90"}).value();
  const cuda::Source source = Source("", "__global__ void F(int* __restrict__ p, int n) { *p = n; }");
  for (const int n : {1, 2}) CHECK(Stores(PtxFor(source, n), n));
  CheckKept(0);
  REQUIRE(NvrtcChildren().size() == 1);
  CheckKept(1, std::to_string(NvrtcChildren()[0]));
}

TEST_CASE_FIXTURE(WithLargeHeader, "a macro keeps its value, whatever word of ours it is named after") {
  for (const std::string name : {"T", "known", "value_or", "global", "block_size", "cluster_dims", "grid_constant"}) {
    CAPTURE(name);
    const auto named = [&](const char* text) { return absl::StrReplaceAll(text, {{"NAME", name}}); };
    const std::string text = named(R"(__device__ int first;
      #ifdef NAME
      __global__ void F(int* p, int n) { *p = 100 * NAME + n; }
      #else
      __global__ void F(int* p, int n) { *p = n; }
      #endif)");
    CHECK((Stores(PtxFor(Source(named("#define NAME 3"), text), 7), 307) && warning.empty()));
    CHECK(Stores(PtxFor(Source("", text), 7), 7));
  }
  const cuda::Source source = Source("#define int long long",
                                     "__global__ void F(unsigned* p, unsigned n) { *p = sizeof(int) + "
                                     "hotforge::arg2::value * sizeof(hotforge::arg2::value); }");
  CHECK(Stores(PtxFor(source, 10), 48));
}

TEST_CASE_FIXTURE(WithLargeHeader, "a header that changes is precompiled again, on disk or in memory") {
  for (const int k : {11, 22, 11}) {
    cuda::Source source = Source("#include <m.h>\nconstexpr int k = " + std::to_string(k) + ';',
                                 "__global__ void F(int* p, int) { *p = k + m; }");
    for (const int m : {100, 200}) {
      source.headers["m.h"] = "constexpr int m = " + std::to_string(m) + ';';
      CHECK(Stores(PtxFor(source, 1), k + m));
    }
  }
}

TEST_CASE_FIXTURE(WithLargeHeader, "a header may hold the kernel, and may use the constants") {
  const std::string kernel = "__global__ void __launch_bounds__(64) F(int* p, int n) { *p = 100 * K + n; }";
  for (const auto& [header, text] : std::vector<std::pair<std::string, std::string>>{
           {"template <int K> " + kernel, ""},
           {"template <int K> " + kernel, "__global__ void Other() {}"},
           {"constexpr int K = hotforge::arg2::value; template <int> " + kernel, ""},
           {"constexpr int K = hotforge::arg2::value;", "template <int> " + kernel}}) {
    const cuda::Source source = Source(header, text, "F<hotforge::arg2::value>");
    for (const int n : {1, 2, 3}) {
      const std::string ptx = PtxFor(source, n);
      CHECK((Stores(ptx, 101 * n) && warning.empty()));
      CHECK_SAYS(ptx.substr(ptx.find(".entry hotforge_F")), ".maxntid 64");
    }
  }
}

TEST_CASE_FIXTURE(WithLargeHeader, "lines keep their numbers, and no file is left in the temporary folder") {
  const std::optional<std::string> before = std::getenv("TMPDIR") ? std::optional(std::getenv("TMPDIR")) : std::nullopt;
  const absl::Cleanup restore = [&] { before ? setenv("TMPDIR", before->c_str(), 1) : unsetenv("TMPDIR"); };
  const fs::path temporary = folder.path() / "temporary";
  setenv("TMPDIR", temporary.c_str(), 1);
  const cuda::Source source = Source("", "// Two.\n\n__global__ void F(int* p, int n) { *p = n + __LINE__; }");
  CHECK(Stores(PtxFor(source, 10), 14));
  CheckKept(0);
  fs::create_directory(temporary);
  CHECK(Stores(PtxFor(source, 20), 24));
  CheckKept(1);
  CHECK(fs::is_empty(temporary));
}

}  // namespace
}  // namespace test
