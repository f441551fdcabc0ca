// Real NVRTC, with no driver.
#include <elf.h>

#include <bit>
#include <cstring>

#include "offline.hpp"

namespace test {
namespace {

TEST_CASE_FIXTURE(Offline, "cubins for two architectures go through a store with their entries' names") {
  for (const bool cold : {true, false}) {
    for (const char* architecture : {"sm_80", "sm_90"})
      CHECK(Compiles(StoreSource(), {.architecture = architecture}).value() == cold);
  }
  const auto items = store->bytes().List().value();
  CHECK(items.size() == 2);
  for (const auto& item : items) {
    const std::string bytes = store->bytes().Get(item.key, hotforge::ByteStore::Access::kInspect).value().value_or("");
    const hotforge::Record record = hotforge::detail::DecodeRecord(bytes, "").value();
    const auto compiled = cuda::detail::Compiled::FromArtifact(record.artifact).value_or(cuda::detail::Compiled());
    REQUIRE(compiled.image.starts_with(ELFMAG));
    Elf64_Ehdr header{};
    std::memcpy(&header, compiled.image.data(), sizeof header);
    CHECK(header.e_machine == EM_CUDA);
    // CUDA 13 has the architecture in the second byte of the flags, and CUDA 12 in the first.
    const unsigned shift = record.identity.at("target.compiler").starts_with("NVRTC 12") ? 0 : 8;
    CHECK("sm_" + std::to_string(header.e_flags >> shift & 0xFFU) == record.identity.at("target.architecture"));
    CHECK(compiled.kernel == "hotforge_Store");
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
           {"sm_90"}, {"sm_90a"}, {"sm_90", true}, {"sm_90", false, false}, {"sm_90", false, true, {"-DX"}}}) {
    CHECK(Compiles(StoreSource(), options).value());
  }
}

TEST_CASE_FIXTURE(Offline, "errors carry NVRTC's log, and bad options are refused") {
  CHECK_SAYS(Compiles(cuda::FromCuda("\n__global__ void F() { nonsense; }", "F")).status(),
             "kernel.cu(2): error: identifier \"nonsense\"");
  CHECK_SAYS(Compiles(cuda::FromCuda("__global__ void F() {}", "Missing")).status(), "Missing");
  CHECK_SAYS(Compiles(cuda::FromCuda("#include \"absent.h\"", "F")).status(), "absent.h");
  CHECK_SAYS(Compiles(cuda::FromCuda(std::string("\xFF\xFE/\0/\0", 6), "F")).status(), "UTF-16");
  CHECK_SAYS(Compiles(cuda::FromPtx("", "F")).status(), "needs a device");
  CHECK_SAYS(cuda::Backend::CreateOffline({.architecture = "sm_90", .flags = {"-Ifolder"}}).status(),
             "include_directories");
  CHECK_SAYS(cuda::Backend::CreateOffline({.architecture = "hopper"}).status(), "is none of sm_");
  for (const char* name : {"sm_80a", "compute_89a", "sm_90f"})
    CHECK_SAYS(cuda::Backend::CreateOffline({.architecture = name}).status(), "there is no architecture");
}

TEST_CASE_FIXTURE(ToPtx, "the compiler's name has the version that its PTX gives") {
  CHECK_SAYS(PtxFor(StoreSource(), 1), ", V" + backend.Target()["compiler"].substr(std::strlen("NVRTC ")) + "\n");
}

}  // namespace
}  // namespace test
