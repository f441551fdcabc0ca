#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace test {

#ifdef HOTFORGE_TEST_SANITIZED
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

/// Holds threads until it is opened, and lets a test wait until they have arrived.
class Gate {
 public:
  void Pass();
  void AwaitArrivals(int count);
  void Open();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int arrivals_ = 0;
  bool open_ = false;
};

void OnThreads(int count, const std::function<void(int)>& body);

/// A thread with a stack of a chosen size, which can be cancelled. It must be joined.
class CancellableThread {
 public:
  explicit CancellableThread(std::function<void()> body, std::size_t stack_bytes = 4 << 20);
  CancellableThread(const CancellableThread&) = delete;
  CancellableThread& operator=(const CancellableThread&) = delete;
  ~CancellableThread() = default;

  void Cancel() const { pthread_cancel(thread_); }
  [[nodiscard]] bool JoinAndSayIfCancelled() const;

 private:
  std::function<void()> body_;
  pthread_t thread_{};
};

/// For what another thread does in its own time. False after half a minute.
[[nodiscard]] bool Eventually(const std::function<bool()>& condition);

/// Throws, so that helpers work outside a test case too.
void Require(bool holds, const char* what);

/// Runs `body` in a forked child, which is killed if it hangs.
pid_t Spawn(const std::function<int()>& body);
/// Waits for it. The negated signal if one ended it.
int ExitCodeOf(pid_t child);

struct ChildResult {
  int exit_code = -1;
  std::string output;  // Both streams.
};
ChildResult InChild(const std::function<int()>& body);

/// For a child: becomes a program. Returns only on failure.
int Exec(std::vector<std::string> words);
/// For a child: makes a system call fail from now on.
[[nodiscard]] bool FailSystemCall(long number, int error);

std::size_t MappingCount();

class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

std::string ReadFile(const std::filesystem::path& path);
void WriteFile(const std::filesystem::path& path, std::string_view bytes);

}  // namespace test
