// Exits with a background build running and more queued, on a cache that is never destroyed. The build must end
// before the static that it uses does. Usage: exit_during_build main|thread
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <hotforge/hotforge.hpp>
#include <hotforge/testing/fake_backend.hpp>
#include <string_view>
#include <thread>

namespace {

std::atomic<int> started{0};
std::atomic<int> finished{0};

struct CompilerState {
  ~CompilerState() {
    if (started != 2 || finished != 2) std::_Exit(1);
  }
};

std::int64_t Compile(const hotforge::Specialization& /*spec*/) {
  static const CompilerState kState;
  if (++started == 2) std::this_thread::sleep_for(std::chrono::milliseconds(500));
  return ++finished;
}

}  // namespace

int main(int argc, char** argv) {
  static auto& cache = *new hotforge::Cache(hotforge::testing::FakeBackend{}, hotforge::Async{}, {.workers = 1});
  static auto& program = *new auto(cache.Define<std::int64_t(hotforge::Const<int>)>("f", {.compile = Compile}));
  for (int n = 0; n < 5; ++n) static_cast<void>(program.TryGet(n));
  while (started < 2) std::this_thread::yield();
  if (argc > 1 && argv[1] == std::string_view("thread")) std::thread([] { std::exit(0); }).join();
}
