// A load that nobody waits for keeps out of the way of running kernels. NVRTC is real, and the driver is the double.
#include "double_support.hpp"

namespace test {
namespace {

struct WaitingLoad : OneDevice {
  /// Loads new code as a background build does. `meanwhile` stands for other threads, and gets the number of the look.
  void Load(const std::function<bool(int)>& meanwhile, hotforge::Duration delay = hotforge::Duration::max()) {
    const cuda::Backend backend = cuda::Backend::Create(device, {.max_load_delay = delay}).value();
    const auto spec = hotforge::Signature<Store>::Specialize("f", {}, nullptr, 2).value();
    const auto unit = cuda::Backend::Lower(StoreSource(), spec).value();
    CHECK_OK(backend.Load(backend.Emit(unit, spec).value(), spec, unit, [&] { return meanwhile(++looks); }).status());
  }

  int looks = 0;
};

TEST_CASE_FIXTURE(WaitingLoad, "a background load waits until the streams are idle") {
  CHECK_OK(store({stream}, nullptr, 1));
  Load([](int look) {
    if (look == 5) fake::RunAll();
    return true;
  });
  CHECK((looks == 5 && state.stalls == 0));
}

TEST_CASE_FIXTURE(WaitingLoad, "a Synchronize does the waiting load if it leaves all streams idle") {
  cuda::Stream other = cuda::Stream::Create(device).value();
  for (cuda::Stream* each : {&stream, &other}) CHECK_OK(store({*each}, nullptr, 1));
  Load([&](int look) {
    if (look == 2 || look == 3) {
      CHECK_OK((look == 2 ? stream : other).Synchronize());
      CHECK(state.modules == look - 1);
    }
    if (look == 3) CHECK_OK(store({stream}, nullptr, 1));
    return true;
  });
  CHECK((looks == 3 && state.stalls == 0));
}

TEST_CASE_FIXTURE(WaitingLoad, "a background load waits out a capture, and does not spoil it") {
  fake::BeginCapture(stream.handle());
  Load([&](int look) {
    if (look == 3) fake::DestroyGraph(fake::EndCapture(stream.handle()));
    return true;
  });
  CHECK(looks == 3);
}

TEST_CASE_FIXTURE(WaitingLoad, "the wait ends when someone wants the code, or at its bound") {
  CHECK_OK(store({stream}, nullptr, 1));
  Load([](int look) { return look < 3; });
  CHECK((looks == 3 && state.stalls == 1));
  Load([](int /*look*/) { return true; }, std::chrono::milliseconds(5));
  CHECK(state.stalls == 2);
}

}  // namespace
}  // namespace test
