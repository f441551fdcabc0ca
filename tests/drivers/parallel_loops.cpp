#include "parallel_loops.hpp"

#include <atomic>
#include <thread>

namespace parallel_loops {

void OnThreads(int count, const std::function<void(int)>& body) {
  std::atomic<int> next{0};
  const auto work = [&] {
    for (int i = next++; i < count; i = next++) body(i);
  };
  const std::jthread first(work);
  const std::jthread second(work);
}

void ByReference(int count, absl::FunctionRef<void(int)> body) {
  const std::jthread other([=] {
    for (int i = 1; i < count; ++i) body(i);
  });
  body(0);
}

}  // namespace parallel_loops
