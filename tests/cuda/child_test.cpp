// NVRTC in child processes. It is real, and there is no driver.
#include <csignal>
#include <future>

#include "offline.hpp"

namespace test {
namespace {

struct StalledNvrtc : ToPtx {
  [[nodiscard]] absl::Status Emit(const cuda::Source& source) const {
    const auto spec = hotforge::Signature<Store>::Specialize("f", {}, nullptr, 1).value();
    return backend.Emit(cuda::Backend::Lower(source, spec).value(), spec, cancellation).status();
  }

  /// Starts a compile that takes minutes, and returns once a child has it.
  [[nodiscard]] std::future<absl::Status> StartEndlessCompile() const {
    auto result = std::async(std::launch::async, [this] { return Emit(cuda::FromCuda(kEndless, "F")); });
    Require(Eventually([] { return !NvrtcChildren().empty(); }), "find a child");
    return result;
  }

  // It instantiates tens of millions of classes.
  static constexpr const char* kEndless = R"(
    template <int I, int J> struct S { enum { n = S<I - 1, 2 * J % 999983>::n + S<I - 1, (2 * J + 1) % 999983>::n }; };
    template <int J> struct S<0, J> { enum { n = 0 }; };
    __global__ void F(int* p, int) { *p = S<100, 1>::n; })";

  hotforge::Cancellation cancellation;
};

TEST_CASE_FIXTURE(StalledNvrtc, "a compile that is still parsing holds up no other, and can be stopped") {
  std::future<absl::Status> endless = StartEndlessCompile();
  const pid_t child = NvrtcChildren().at(0);
  Require(kill(child, SIGSTOP) == 0, "stop the child");
  CHECK_OK(Emit(StoreSource()));
  cancellation.Request();
  CHECK_SAYS(endless.get(), "CANCELLED");
  CHECK(std::ranges::count(NvrtcChildren(), child) == 0);
}

TEST_CASE_FIXTURE(StalledNvrtc, "a child that is killed fails only its own compile") {
  std::future<absl::Status> endless = StartEndlessCompile();
  Require(kill(NvrtcChildren().at(0), SIGKILL) == 0, "kill the child");
  CHECK_SAYS(endless.get(), "UNAVAILABLE");
  CHECK_OK(Emit(StoreSource()));
}

TEST_CASE_FIXTURE(ToPtx, "a child is the default, gives the same code, and ends with its backend") {
  CHECK(backend.CompilesInAnotherProcess(StoreSource()));
  const std::string from_child = PtxFor(StoreSource(), 5);
  backend = cuda::Backend::CreateOffline({.architecture = "compute_90", .isolate = false}).value();
  CHECK((Stores(from_child, 5) && PtxFor(StoreSource(), 5) == from_child && NvrtcChildren().empty()));
  backend = cuda::Backend::CreateOffline({.architecture = "compute_90", .compiler = "/no/such/program"}).value();
  CHECK_SAYS(PtxFor(StoreSource(), 5), "give its path in cuda::Options::compiler");
}

}  // namespace
}  // namespace test
