// Which NVRTC and architecture a backend takes, and its deadline. NVRTC is real, and the driver is the double.
#include "compile/toolchain.hpp"

#include "compile/deadline.hpp"
#include "double_support.hpp"
#include "driver/driver.hpp"
#include "offline.hpp"

namespace test {
namespace {

TEST_CASE("a GPU that NVRTC does not know never gets a Tegra architecture, and a Tegra gets no other's cubin") {
  const auto chosen = [](int capability) {
    constexpr std::array kOfCuda128{50, 53, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 120};
    return cuda::detail::ArchitectureFor(capability, kOfCuda128).value_or("none");
  };
  for (const auto& [capability, wanted] : std::map<int, std::string>{{35, "none"},
                                                                     {60, "compute_50"},
                                                                     {87, "sm_87"},
                                                                     {88, "compute_86"},
                                                                     {90, "sm_90"},
                                                                     {101, "sm_101"},
                                                                     {103, "sm_100"},
                                                                     {110, "compute_100"},
                                                                     {121, "sm_120"},
                                                                     {130, "compute_120"}}) {
    CHECK(chosen(capability) == wanted);
  }
}

TEST_CASE_FIXTURE(Referee, "a driver for CUDA 12 is never given a cubin from NVRTC 13") {
  state.driver_version = 12'080;
  const cuda::Device device = cuda::Device::Open().value();
  for (const int asked : {0, 13}) {
    const absl::StatusOr<cuda::Backend> backend = cuda::Backend::Create(device, {.nvrtc_version = asked});
    if (asked == 13 && absl::IsNotFound(backend.status())) continue;
    const absl::Status status =
        hotforge::Cache(backend.value()).Define<Store>("f", StoreSource()).Get({}, nullptr, 1).status();
    if (asked == 0 && cuda::detail::Nvrtc::Load(12).ok()) {
      CHECK_OK(status);
      CHECK_SAYS(backend->Target()["compiler"], "NVRTC 12.");
    } else {
      CHECK_SAYS(status, "the driver is for CUDA 12.8, and cannot load what NVRTC 13.");
    }
  }
  CHECK_SAYS(cuda::Backend::Create(device, {.nvrtc_version = 11}).status(), "must be 12 or 13");
}

TEST_CASE_FIXTURE(Referee, "a driver that has failed to start is tried again") {
  std::atomic<const cuda::detail::Driver*> loaded{nullptr};
  state.fail_next["cuInit"] = CUDA_ERROR_SYSTEM_NOT_READY;
  CHECK_SAYS(cuda::detail::Driver::Get(loaded).status(), "starting the NVIDIA driver");
  CHECK_OK(cuda::detail::Driver::Get(loaded).status());
}

TEST_CASE_FIXTURE(Referee, "a GPU that NVRTC 13 has dropped gets NVRTC 12, or a message") {
  state.compute_capability = 70;
  const absl::StatusOr<cuda::Backend> backend = cuda::Backend::Create(cuda::Device::Open().value());
  CHECK_SAYS(backend.ok() ? backend->Target()["architecture"] : backend.status().ToString(),
             cuda::detail::Nvrtc::Load(12).ok() ? "sm_70" : "no longer supports sm_70");
}

TEST_CASE_FIXTURE(Offline, "a compile that passes its deadline fails, and the next one works") {
  for (const bool isolate : {true, false}) {
    const auto within = [&](hotforge::Duration timeout) {
      return Compiles(StoreSource(),
                      {.architecture = isolate ? "sm_90" : "sm_80", .compile_timeout = timeout, .isolate = isolate});
    };
    CHECK_SAYS(within(std::chrono::microseconds(1)).status(), "DEADLINE_EXCEEDED");
    CHECK(within(hotforge::Duration::max()).value());
  }
  CHECK_SAYS(cuda::Backend::CreateOffline({.architecture = "sm_90", .compile_timeout = {}}).status(), "more than 0");
}

TEST_CASE("work that cannot be stopped holds up no caller, and no second piece piles up behind it") {
  using cuda::detail::RunWithin;
  const auto gate = std::make_shared<Gate>();
  const auto was_told = std::make_shared<std::atomic<bool>>(false);
  const auto stuck = [=](const std::atomic<bool>& given_up) {
    gate->Pass();
    *was_told = given_up.load();
  };
  CHECK_SAYS(RunWithin(std::chrono::milliseconds(1), stuck),
             "took longer than cuda::Options::compile_timeout, which is 1ms");
  bool ran = false;
  const auto next = [&ran](const std::atomic<bool>& /*given_up*/) { ran = true; };
  CHECK_SAYS(RunWithin(std::chrono::milliseconds(1), next), "still busy");
  CHECK(!ran);
  CHECK(InChild([&] { return absl::IsFailedPrecondition(RunWithin(std::chrono::hours(1), next)) ? 0 : 1; }).exit_code ==
        0);
  gate->Open();
  CHECK_OK(RunWithin(std::chrono::hours(1), next));
  CHECK((ran && *was_told));
}

}  // namespace
}  // namespace test
