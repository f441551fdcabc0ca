#include "support.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <vector>

namespace test {
namespace {
constexpr std::chrono::seconds kPatience{30};
}  // namespace

void Gate::Pass() {
  std::unique_lock lock(mutex_);
  ++arrivals_;
  changed_.notify_all();
  changed_.wait(lock, [this] { return open_; });
}

void Gate::AwaitArrivals(int count) {
  std::unique_lock lock(mutex_);
  Require(changed_.wait_for(lock, kPatience, [&] { return arrivals_ >= count; }), "see the threads arrive");
}

void Gate::Open() {
  const std::scoped_lock lock(mutex_);
  open_ = true;
  changed_.notify_all();
}

void OnThreads(int count, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) threads.emplace_back(body, i);
}

CancellableThread::CancellableThread(std::function<void()> body, std::size_t stack_bytes) : body_(std::move(body)) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_attr_setguardsize(&attributes, 1 << 20);  // A large frame could step over a smaller one.
  const auto run = [](void* self) -> void* { return static_cast<CancellableThread*>(self)->body_(), nullptr; };
  Require(pthread_create(&thread_, &attributes, run, this) == 0, "start a thread");
  pthread_attr_destroy(&attributes);
}

bool CancellableThread::JoinAndSayIfCancelled() const {
  void* result = nullptr;
  Require(pthread_join(thread_, &result) == 0, "join a thread");
  return result == PTHREAD_CANCELED;
}

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return true;
}

void Require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(std::string("could not ") + what);
}

pid_t Spawn(const std::function<int()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  Require(child >= 0, "fork");
  if (child != 0) return child;
  for (const int signal : {SIGABRT, SIGSEGV, SIGTERM}) std::signal(signal, SIG_DFL);  // Not doctest's.
  alarm(static_cast<unsigned>(kPatience.count()));
  [&]() noexcept { _exit(body()); }();
  return 0;
}

int ExitCodeOf(pid_t child) {
  int status = 0;
  Require(waitpid(child, &status, 0) == child, "wait for a child");
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

int Exec(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  if (std::freopen("/dev/null", "r", stdin) != nullptr) execvp(arguments[0], arguments.data());
  return 127;
}

bool FailSystemCall(long number, int error) {
  std::array<sock_filter, 4> filter{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                     {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, static_cast<unsigned>(number)},
                                     {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | static_cast<unsigned>(error)},
                                     {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog program{filter.size(), filter.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

ChildResult InChild(const std::function<int()>& body) {
  std::array<int, 2> pipe_ends{};
  Require(pipe(pipe_ends.data()) == 0, "make a pipe");
  const pid_t child = Spawn([&] {
    dup2(pipe_ends[1], STDOUT_FILENO);
    dup2(pipe_ends[1], STDERR_FILENO);
    return body();
  });
  close(pipe_ends[1]);
  ChildResult result;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(pipe_ends[0], buffer.data(), buffer.size())) > 0;) {
    result.output.append(buffer.data(), static_cast<std::size_t>(size));
  }
  close(pipe_ends[0]);
  result.exit_code = ExitCodeOf(child);
  return result;
}

std::size_t MappingCount() { return static_cast<std::size_t>(std::ranges::count(ReadFile("/proc/self/maps"), '\n')); }

TemporaryDirectory::TemporaryDirectory() {
  std::string pattern = std::filesystem::temp_directory_path() / "hotforge-test-XXXXXX";
  Require(mkdtemp(pattern.data()) != nullptr, "make a temporary directory");
  path_ = pattern;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ReadFile(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void WriteFile(const std::filesystem::path& path, std::string_view bytes) {
  Require((std::ofstream(path, std::ios::binary) << bytes).flush().good(), "write a file");
}

}  // namespace test
