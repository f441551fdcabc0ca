#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <hotforge/detail/host/mutex.hpp>
#include <hotforge/store/directory.hpp>
#include <thread>

#include "children.hpp"

namespace test::children {
namespace {

using namespace std::chrono_literals;
using hotforge::detail::kThreadSanitizer;

/// Compiles, loses a child while it is idle and another in the middle of a job, and compiles again.
int SurviveLosingChildren() {
  hotforge::Cache cache(Isolated());
  const auto add = cache.Define<Adder>("add", Adding());
  Require(add(1, 2).value() == 3, "compile");
  const pid_t idle = CompilersOf().at(0);
  kill(idle, SIGKILL);
  Require(add(1, 3).value() == 4, "compile after losing an idle child");
  Stall stall;
  const std::jthread killer([&stall] {
    stall.AwaitCompiler();
    for (const pid_t child : CompilersOf()) kill(child, SIGABRT);
  });
  Require(absl::IsInternal(cache.Define<Adder>("held", stall.source())(1, 2).status()), "hear of a crash");
  return add(1, 4).value() == 5 ? 0 : 1;
}

TEST_CASE("a host may do as it likes with its children, its signals and its standard streams") {
  std::function<void()> set_up;
  SUBCASE("it ignores SIGCHLD") {
    set_up = [] { std::signal(SIGCHLD, SIG_IGN); };
  }
  SUBCASE("it waits for every child") {
    set_up = [] {
      std::signal(SIGCHLD, [](int) {
        const int saved = errno;
        while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
        errno = saved;
      });
    };
  }
  SUBCASE("it blocks or ignores every signal") {
    set_up = [] {
      sigset_t all;
      sigfillset(&all);
      sigdelset(&all, SIGALRM);
      pthread_sigmask(SIG_BLOCK, &all, nullptr);
      std::signal(SIGABRT, SIG_IGN);
    };
  }
  SUBCASE("it has closed its standard streams") {
    set_up = [] {
      for (const int stream : {0, 1, 2}) close(stream);
    };
  }
  SUBCASE("its kernel has no pidfd") {
    set_up = [] { Require(FailSystemCall(SYS_pidfd_open, ENOSYS), "set a filter"); };
  }
  const ChildResult host = InChild([&] { return set_up(), SurviveLosingChildren(); });
  CHECK_MESSAGE(host.exit_code == 0, host.output);
}

TEST_CASE("a host that closes descriptors it does not know keeps the files that get their numbers") {
  const TemporaryDirectory folder;
  const std::filesystem::path file = folder.path() / "file";
  const ChildResult host = InChild([&] {
    for (const int stream : {0, 1, 2}) close(stream);
    const auto add = Define<Adder>(Adding());
    Require(add(1, 2).ok() && fcntl(0, F_GETFD) < 0 && fcntl(1, F_GETFD) < 0 && fcntl(2, F_GETFD) < 0,
            "leave 0 to 2 free");
    closefrom(0);
    for (int i = 0; i < 32; ++i) open(file.c_str(), O_RDWR | O_CREAT, 0600);
    Require(add(1, 3).value() == 4, "compile");
    for (int i = 0; i < 32; ++i) Require(fcntl(i, F_GETFD) >= 0, "keep the files open");
    return 0;
  });
  CHECK(host.exit_code == 0);
  CHECK(ReadFile(file).empty());
}

TEST_CASE("what a host prints to its closed standard streams does not reach a child" *
          doctest::skip(kThreadSanitizer)) {
  const pid_t host = Spawn([] {
    for (const int stream : {0, 1, 2}) close(stream);
    const std::jthread printer([](const std::stop_token& stop) {
      while (!stop.stop_requested()) Require(write(STDOUT_FILENO, "x", 1) < 0, "keep the stream closed");
    });
    for (int i = 0; i < 20; ++i) Require(Define<Adder>(Adding())(1, i).ok(), "compile");
    return 0;
  });
  CHECK(ExitCodeOf(host) == 0);
}

TEST_CASE(
    "a child gets none of the host's files, nor the terminal's signals, and outlives the thread that started it") {
  const std::ifstream inheritable("/dev/null");
  const auto add = Define<Adder>(Adding());
  OnThreads(1, [&](int /*thread*/) { CHECK(add(1, 2).ok()); });
  const pid_t child = CompilersOf().at(0);
  CHECK(std::distance(std::filesystem::directory_iterator("/proc/" + std::to_string(child) + "/fd"), {}) == 3);
  CHECK(getpgid(child) == child);
  CHECK(add(1, 3).ok());
  CHECK(CompilersOf() == std::vector{child});
}

TEST_CASE("a process that is forked during a compile compiles with a child of its own" *
          doctest::skip(kThreadSanitizer)) {
  Stall stall;
  hotforge::Cache cache(Isolated(), hotforge::Async<>{});
  const auto held = cache.Define<Adder>("held", stall.source(), Add);
  const auto add = cache.Define<Adder>("add", Adding());
  CHECK(held(1, 2).value() == 3);
  stall.AwaitCompiler();
  stall.HoldNoMore();
  CHECK(add.Get(1, 2).ok());
  const std::vector<pid_t> parents = CompilersOf();
  const ChildResult forked = InChild([&] {
    Require(held.Get(1, 2).value()(1, 2) == 3 && add.Get(1, 3).ok() && CompilersOf().size() == 1, "compile");
    return absl::IsFailedPrecondition(Define<Adder>(Adding(), {.isolate = false})(1, 2).status()) ? 0 : 1;
  });
  CHECK_MESSAGE(forked.exit_code == 0, forked.output);
  CHECK(add.Get(1, 4).ok());
  CHECK(CompilersOf() == parents);
}

TEST_CASE("a process that is forked at any moment of its parent's work can compile, with a store" *
          doctest::skip(kSanitized)) {
  const TemporaryDirectory folder;
  hotforge::Cache cache(Isolated(), hotforge::Strict{},
                        {.store = std::make_shared<hotforge::DirectoryStore>(folder.path())});
  const auto add = cache.Define<Adder>("add", Adding());
  std::atomic<int> current = 0;
  const std::jthread busy([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++current) Require(add(1, current.load()).ok(), "compile in the parent");
  });
  for (int i = 1; i <= 30; ++i) {
    CHECK(ExitCodeOf(Spawn([&] {
            return add(1, current.load()).value() == 1 + current && add(1, -i).ok() && add.Stats().store_errors == 0
                       ? 0
                       : 1;
          })) == 0);
  }
}

TEST_CASE("a forked process does not keep its dead parent's lock on a store") {
  const TemporaryDirectory folder;
  hotforge::DirectoryStore store(folder.path(), {.records = {.lock_timeout = 0s}});
  std::array<int, 2> until_done{};
  REQUIRE(pipe(until_done.data()) == 0);
  const pid_t host = Spawn([&] {
    const auto lock = store.Lock({}).value();
    close(until_done[1]);
    Spawn([&] {
      char byte = 0;
      return static_cast<int>(read(until_done[0], &byte, 1));
    });
    _exit(0);
    return 1;
  });
  CHECK(ExitCodeOf(host) == 0);
  CHECK(store.Lock({}).ok());
  for (const int end : until_done) close(end);
}

TEST_CASE("destroying a cache gives up its compiles in the background, and a caller that was waiting starts its own") {
  Stall stall;
  std::optional<hotforge::Cache<cpu::Backend, hotforge::Async<>>> cache(std::in_place, Isolated(), hotforge::Async<>{});
  const auto held = cache->Define<Adder>("held", stall.source(), Add);
  CHECK(held(1, 2).value() == 3);
  stall.AwaitCompiler();
  stall.HoldNoMore();
  std::thread waiter([&] { CHECK(held.Get(1, 2).ok()); });
  cache.reset();
  waiter.join();
  CHECK(held.Stats().failures == 0);
  CHECK(CompilersOf().size() == 1);
}

TEST_CASE("a compile that is given up many times has not failed") {
  const cpu::Backend backend = Isolated();
  const Stall stall;
  for (int i = 0; i < 10; ++i) {
    std::optional<hotforge::Cache<cpu::Backend, hotforge::Async<>>> cache(std::in_place, backend, hotforge::Async<>{});
    const auto held = cache->Define<Adder>("held", stall.source(), Add);
    CHECK(held(1, 2).value() == 3);
    CHECK(Eventually([] { return !CompilersOf().empty(); }));
    cache.reset();
    CHECK(held.Stats().failures == 0);
  }
}

TEST_CASE("exit does not wait for a cache that is waiting for another's compile" * doctest::skip(kThreadSanitizer)) {
  Stall stall;
  const TemporaryDirectory folder;
  const pid_t host = Spawn([&]() -> int {
    const hotforge::Options options{.store = std::make_shared<hotforge::DirectoryStore>(
                                        folder.path(), hotforge::DirectoryOptions{.records = {.lock_timeout = 1h}})};
    hotforge::Cache older(Isolated(), hotforge::Async<>{}, options);
    hotforge::Cache newer(Isolated(), hotforge::Async<>{}, options);
    const auto holding = newer.Define<Adder>("held", stall.source(), Add);
    const auto waiting = older.Define<Adder>("held", stall.source(), Add);
    holding(1, 2).IgnoreError();
    stall.AwaitCompiler();
    waiting(1, 2).IgnoreError();
    // Nothing shows that a build has reached the lock. The test also passes if it has not.
    std::this_thread::sleep_for(50ms);
    std::exit(0);
  });
  CHECK(ExitCodeOf(host) == 0);
}

TEST_CASE("a host ends at once during a compile, in any way, and leaves no process behind" *
          doctest::skip(kThreadSanitizer)) {
  bool in_background = true;
  bool is_stopped = false;
  int signal = SIGUSR1;  // The host exits when it gets this one.
  SUBCASE("it exits during a compile in the background") {}
  SUBCASE("it exits while another thread waits for a compile") { in_background = false; }
  SUBCASE("it exits while the child is stopped") { is_stopped = true; }
  SUBCASE("it is killed") { signal = SIGKILL; }
  SUBCASE("it is killed while the child is stopped") { std::tie(signal, is_stopped) = std::pair(SIGKILL, true); }
  Stall stall;
  const pid_t host = Spawn([&]() -> int {
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &awaited, nullptr);
    hotforge::Cache cache(Isolated(), hotforge::Async<>{}, {.warn = [](std::string_view) {}});
    const auto held = cache.Define<Adder>("held", stall.source(), Add);
    std::thread([&] {
      in_background ? held(1, 2).IgnoreError() : held.Get(1, 2).IgnoreError();
      // LeakSanitizer takes glibc's own memory for a leak if a thread is ending while it looks.
      for (;;) pause();
    }).detach();
    while (sigwaitinfo(&awaited, nullptr) < 0) continue;
    std::exit(0);
  });
  stall.AwaitCompiler();
  const pid_t compiler = CompilersOf(host).at(0);
  if (is_stopped) kill(compiler, SIGSTOP);
  REQUIRE(Eventually([&] { return (Process(compiler).state == 'T') == is_stopped; }));
  kill(host, signal);
  CHECK(ExitCodeOf(host) == (signal == SIGKILL ? -SIGKILL : 0));
  CHECK(Eventually([compiler] { return Process(compiler).has_ended(); }));
}

}  // namespace
}  // namespace test::children
