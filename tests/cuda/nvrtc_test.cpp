// Real NVRTC, with no driver.
#include <elf.h>

#include <bit>
#include <cstring>
#include <hotforge/store/directory.hpp>

#include "cuda_support.hpp"

namespace test {
namespace {

namespace fs = std::filesystem;

struct Offline {
  /// Fills the store as a build machine would. Returns whether that took a compile.
  [[nodiscard]] absl::StatusOr<bool> Compiles(cuda::Source source,
                                              cuda::Options options = {.architecture = "sm_90"}) const {
    hotforge::Cache cache(cuda::Backend::CreateOffline(std::move(options)).value(), hotforge::Strict{},
                          {.store = store});
    const auto program = cache.Define<Store>("store", std::move(source));
    const absl::Status status =
        program.WarmUp(std::array{program.Specialize({}, nullptr, 5).value()}, {.store_only = true});
    if (!status.ok()) return status;
    return cache.Stats().compiles == 1;
  }

  TemporaryDirectory folder;
  std::shared_ptr<hotforge::DirectoryStore> store = std::make_shared<hotforge::DirectoryStore>(folder.path() / "store");
};

TEST_CASE_FIXTURE(Offline, "cubins for two architectures go through a store with their lowered names") {
  for (const bool cold : {true, false}) {
    for (const char* architecture : {"sm_80", "sm_90"})
      CHECK(Compiles(StoreSource(), {.architecture = architecture}).value() == cold);
  }
  const auto items = store->bytes().List().value();
  CHECK(items.size() == 2);
  for (const auto& item : items) {
    const std::string bytes = store->bytes().Get(item.key, hotforge::ByteStore::Access::kInspect).value().value_or("");
    const hotforge::Record record = hotforge::detail::DecodeRecord(bytes, "").value();
    const auto parts = hotforge::detail::SplitParts<3>(record.artifact).value_or(std::array<std::string_view, 3>{});
    REQUIRE(parts[0].starts_with(ELFMAG));
    Elf64_Ehdr header{};
    std::memcpy(&header, parts[0].data(), sizeof header);
    CHECK(header.e_machine == EM_CUDA);
    CHECK(parts[0].find("-arch " + record.identity.at("target.architecture")) != std::string_view::npos);
    CHECK(std::string(parts[1]) == "_Z5StoreILi5EEvPii");
  }
}

TEST_CASE("constants reach the cubin bit for bit, and text stays text") {
  using Declared = absl::Status(Launch, Const<float>, Const<std::string_view>, Const<std::int64_t>);
  const cuda::Backend backend = cuda::Backend::CreateOffline({.architecture = "sm_90"}).value();
  const cuda::Source source = cuda::FromCuda(R"(
    static_assert(hotforge::arg2::size == 11 && hotforge::arg2::values[0] == '"' && hotforge::arg2::values[10] == '\xff');
    static_assert(hotforge::arg3::value == -9223372036854775807 - 1);
    __global__ void F(float* p) { *p = hotforge::arg1::value; })",
                                             "F");
  // A tenth, a subnormal, and a NaN with a payload.
  for (const std::uint32_t bits : {0x3DCCCCCDU, 0x00123457U, 0xFFC01234U}) {
    const auto spec =
        hotforge::Signature<Declared>::Specialize("f", {}, std::bit_cast<float>(bits), "\"};\n#error\xff", INT64_MIN)
            .value();
    const std::string cubin = backend.Emit(cuda::Backend::Lower(source, spec).value(), spec).value();
    CHECK_MESSAGE(cubin.find(std::string_view(reinterpret_cast<const char*>(&bits), sizeof bits)) != std::string::npos,
                  bits);
  }
}

TEST_CASE("a signalling NaN, which NVRTC would change, is refused") {
  const auto spec =
      hotforge::Signature<absl::Status(Launch, Const<float>)>::Specialize("f", {}, std::bit_cast<float>(0x7F801234U))
          .value();
  CHECK_SAYS(cuda::Backend::Lower(StoreSource(), spec).status(), "argument 1 has a signalling NaN");
}

TEST_CASE_FIXTURE(Offline, "each option causes a miss") {
  for (const cuda::Options& options : std::vector<cuda::Options>{
           {"sm_90"}, {"sm_90a"}, {"sm_90", true}, {"sm_90", false, true}, {"sm_90", false, false, {"-DX"}}}) {
    CHECK(Compiles(StoreSource(), options).value());
  }
}

TEST_CASE_FIXTURE(Offline, "a header two levels down that changes, or is shadowed, causes a miss") {
  const fs::path first = folder.path() / "first";
  const fs::path second = folder.path() / "second";
  fs::create_directories(first);
  fs::create_directories(second / "lib");
  WriteFile(second / "lib/outer.h", "\xEF\xBB\xBF # include \"middle.h\"\r\n");
  WriteFile(second / "lib/middle.h", "#include <inner.h>\n");
  WriteFile(second / "inner.h", "constexpr int k = 1;\n");
  cuda::Source source = cuda::FromCuda(
      "#include <lib/outer.h>\nstatic_assert(k < 3, \"shadowed\");\n__global__ void F(int* p, int) { *p = k; }", "F");
  source.include_directories = {first, second};
  CHECK(Compiles(source).value());
  CHECK_FALSE(Compiles(source).value());
  const auto time = fs::last_write_time(second / "inner.h");
  WriteFile(second / "inner.h", "constexpr int k = 2;\n");
  fs::last_write_time(second / "inner.h", time);
  CHECK(Compiles(source).value());
  WriteFile(first / "inner.h", "constexpr int k = 3;\n");
  CHECK_SAYS(Compiles(source).status(), "shadowed");
  source.headers["inner.h"] = "constexpr int k = 0;";
  CHECK(Compiles(source).value());
}

TEST_CASE_FIXTURE(Offline, "a header is in the identity however its directive is spelt") {
  const fs::path header = folder.path() / "absolute.h";
  for (const char* directive : {"/* c */ #include ", "#/**/include/**/", "#inc\\\r\nlude \\\n"}) {
    const cuda::Source source =
        cuda::FromCuda(directive + ('"' + header.string()) + "\"\n__global__ void F(int* p, int) { *p = k; }", "F");
    for (const char* text : {"constexpr int k = 1;", "constexpr int k = 2;"}) {
      WriteFile(header, text);
      CHECK(Compiles(source).value());
    }
  }
}

TEST_CASE_FIXTURE(Offline, "twin headers with different neighbours are refused") {
  for (const char* twin : {"a", "b"}) {
    fs::create_directories(folder.path() / twin);
    WriteFile(folder.path() / twin / "top.h", "#include \"common.h\"");
    WriteFile(folder.path() / twin / "common.h", "#include \"config.h\"");
    WriteFile(folder.path() / twin / "config.h", std::string("// ") + twin);
  }
  cuda::Source source = cuda::FromCuda("#include <a/top.h>\n#include <b/top.h>", "F");
  source.include_directories = {folder.path()};
  CHECK_SAYS(Compiles(source).status(), "two different headers are included as \"config.h\"");
}

TEST_CASE_FIXTURE(Offline, "the toolkit's own headers can be used") {
  cuda::Source source =
      cuda::FromCuda("#include <cuda_fp16.h>\n__global__ void F(__half* p, int) { *p = __float2half(1); }", "F");
  source.include_directories = {std::getenv("HOTFORGE_TEST_CUDA_INCLUDE")};
  CHECK_OK(Compiles(source).status());
}

TEST_CASE_FIXTURE(Offline, "errors carry NVRTC's log, and what could read an unseen file is refused") {
  CHECK_SAYS(Compiles(cuda::FromCuda("\n__global__ void F() { nonsense; }", "F")).status(),
             "kernel.cu(2): error: identifier \"nonsense\"");
  CHECK_SAYS(Compiles(cuda::FromCuda("__global__ void F() {}", "Missing")).status(), "Missing");
  CHECK_SAYS(Compiles(cuda::FromCuda("#include \"absent.h\"", "F")).status(), "absent.h");
  CHECK_SAYS(Compiles(cuda::FromCuda("#include NAME", "F")).status(), "does not name its header");
  CHECK_SAYS(Compiles(cuda::FromCuda(std::string("\xFF\xFE/\0/\0", 6), "F")).status(), "UTF-16");
  CHECK_SAYS(Compiles(cuda::FromPtx("", "F")).status(), "needs a device");
  CHECK_SAYS(cuda::Backend::CreateOffline({.architecture = "sm_90", .flags = {"-Ifolder"}}).status(),
             "include_directories");
  CHECK_SAYS(cuda::Backend::CreateOffline({.architecture = "hopper"}).status(), "is none of sm_");
}

}  // namespace
}  // namespace test
