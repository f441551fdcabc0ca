#pragma once

#include <pthread.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <hotforge/detail/host/mutex.hpp>
#include <hotforge/store/record_store.hpp>
#include <memory>
#include <vector>

#include "checks.hpp"

// Checks that a store is safe in the threads that hosts have. Each kind of store runs them all.
namespace test {

using OpenStore = std::function<std::shared_ptr<hotforge::RecordStore>()>;

/// Opens a store, uses every operation, and destroys it. Returns whether all of them worked.
inline bool UseEveryOperation(const OpenStore& open) {
  const hotforge::Record record{{{"n", "1"}}, std::string(50'000, 'x')};
  auto store = open();
  if (!store->Lock(record.identity).ok()) return false;
  const auto lock = store->Lock(record.identity);
  const bool worked = lock.ok() && store->Put(record).ok() && store->Get(record.identity).record == record &&
                      store->bytes().List().ok() &&
                      store->bytes().Remove(hotforge::detail::StoreKeyOf(record.identity)).ok();
  store.reset();  // The lock outlives it.
  return worked && open()->Get(record.identity).errors.empty();
}

/// Runs `body` on a new thread, and returns whether that thread was cancelled.
inline bool RunThread(std::function<void()> body, const pthread_attr_t* attributes = nullptr) {
  const auto start = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread{};
  void* result = nullptr;
  Require(pthread_create(&thread, attributes, start, &body) == 0 && pthread_join(thread, &result) == 0, "run a thread");
  return result == PTHREAD_CANCELED;
}

/// A request that is already pending acts at the first cancellation point, so one run tries every such point.
inline void CheckCancellation(const OpenStore& open) {
  const auto open_files = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); };
  const ChildResult child = InChild([&] {
    const auto files_before = open_files();
    bool worked = false;
    const bool cancelled_afterwards = RunThread([&] {
      pthread_cancel(pthread_self());
      worked = UseEveryOperation(open);
      pthread_testcancel();
    });
    if (!worked || !cancelled_afterwards) return 1;

    const hotforge::Fields busy{{"n", "busy"}};
    auto held = open()->Lock(busy).value();
    const bool cancelled_in_wait = RunThread([&] {
      pthread_cancel(pthread_self());
      const auto store = open();
      const auto own = store->Lock({});
      store->Lock(busy).IgnoreError();
    });
    held.reset();
    if (!cancelled_in_wait) return 2;
    if (open()->bytes().TryLock(hotforge::detail::StoreKeyOf({})).value() == nullptr) return 3;
    return open_files() == files_before ? 0 : 4;
  });
  CHECK_MESSAGE(child.exit_code == 0, child.output);
}

/// Returns the most stack that any operation uses, by seeing how much of a filled stack is overwritten.
inline std::ptrdiff_t StackBytesUsed(const OpenStore& open) {
  Require(UseEveryOperation(open), "use the store");  // Binding a symbol takes stack too, by an amount that varies.
  constexpr char kUnused = 0x5A;
  std::vector<char> stack(std::size_t{1} << 20, kUnused);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.data(), stack.size());
  const char* top = nullptr;
  RunThread(
      [&] {
        top = static_cast<const char*>(__builtin_frame_address(0));
        UseEveryOperation(open);
      },
      &attributes);
  pthread_attr_destroy(&attributes);
  return top - &*std::ranges::find_if(stack, [](char byte) { return byte != kUnused; });
}

}  // namespace test
