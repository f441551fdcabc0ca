// A service whose request shapes drift. It never waits for a compile, stays within a budget, and says what it did.
// Usage: server_loop [TRACE.json]
#include <chrono>
#include <cstdio>
#include <fstream>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/export/table.hpp>
#include <hotforge/export/trace.hpp>
#include <hotforge/hotforge.hpp>
#include <memory>
#include <random>
#include <thread>
#include <vector>

float LargestRowSum(hotforge::View<const float, 2> batch) {
  float largest = 0;
  for (std::int64_t row = 0; row < batch.extents[0]; ++row) {
    float sum = 0;
    for (std::int64_t i = 0; i < batch.extents[1]; ++i) sum += batch.data[row * batch.extents[1] + i];
    largest = sum > largest ? sum : largest;
  }
  return largest;
}

namespace {

class PrintingRecorder : public hotforge::TraceRecorder {
  void OnBuild(const hotforge::BuildEvent& event) override {
    std::printf("built %s  %s\n", event.spec.ToString().c_str(), std::string(event.why).c_str());
    TraceRecorder::OnBuild(event);
  }
};

}  // namespace

int main(int argc, char** argv) {
  const auto recorder = std::make_shared<PrintingRecorder>();
  hotforge::Options options;
  options.max_entries = 8;
  options.observer = recorder;
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value(),
                        hotforge::Megamorphic{hotforge::Async{hotforge::Lazy{.threshold = 3}}}, options);
  auto score = cache.Define<float(hotforge::Shaped<const float, 2>)>(
      "score", hotforge::cpu::FromKernel<LargestRowSum>(), LargestRowSum);

  constexpr std::int64_t kWidth = 16;
  constexpr std::int64_t kMostRows = 4096;
  const std::vector<float> data(kMostRows * kWidth, 0.5F);
  std::minstd_rand random(1);
  std::chrono::duration<double, std::micro> slowest{};
  for (std::int64_t request = 0; request < 8000; ++request) {
    // Most batches have one of three sizes, which move on every 2,000 requests. A tenth have any size.
    const auto draw = static_cast<std::int64_t>(random());
    const std::int64_t rows = draw % 10 == 0 ? 1 + draw / 10 % kMostRows : 8 * (1 + draw % 3 + 3 * (request / 2000));
    const auto start = std::chrono::steady_clock::now();
    if (score({data.data(), {rows, kWidth}}).value() != 0.5F * kWidth) return 1;
    slowest = std::max<decltype(slowest)>(slowest, std::chrono::steady_clock::now() - start);
    std::this_thread::sleep_for(std::chrono::microseconds(100));  // The network.
  }
  cache.Drain();

  std::printf("\n%s\nslowest request: %.0f us\n", hotforge::FormatTable(cache.StatsByProgram()).c_str(),
              slowest.count());
  if (argc > 1 && !(std::ofstream(argv[1]) << FormatTrace(*recorder)).flush()) {
    std::perror(argv[1]);
    return 1;
  }
  return cache.Stats().compiles > 0 && cache.Stats().entries <= options.max_entries ? 0 : 1;
}
