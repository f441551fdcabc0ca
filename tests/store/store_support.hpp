#pragma once

#include <sys/wait.h>

#include <csignal>
#include <hotforge/store/directory.hpp>

#include "fake.hpp"

namespace test {

namespace fs = std::filesystem;

/// Stands for one run of a program: a new cache, with one function, that shares nothing with others but the store.
struct Run {
  explicit Run(std::shared_ptr<hotforge::Store> store, FakeBackend::Source source = EchoSource())
      : cache(FakeBackend{}, hotforge::Strict{},
              {.store = std::move(store),
               .warn = [lines = warnings](std::string_view line) { lines->Add(line); },
               .slow_compile = {}}),
        echo(cache.Define<Echo>("echo", std::move(source))) {}

  /// Calls each key from `first` to `last`, and returns the compiles so far; -1 if an answer was wrong.
  [[nodiscard]] int CompilesFor(int first, int last) const {
    for (int n = first; n <= last; ++n) {
      if (echo(n).value_or(-1) != n) return -1;
    }
    return static_cast<int>(cache.Stats().compiles);
  }

  std::shared_ptr<Lines> warnings = std::make_shared<Lines>();
  Cache<FakeBackend> cache;
  EchoProgram echo;
};

/// Starts eight processes on the same 50 cold keys, and returns their compiles in all.
inline int CompilesOfEightProcesses(const std::function<std::shared_ptr<hotforge::Store>()>& open) {
  const auto slow = EchoSource([](int) {
    usleep(2000);
    return absl::OkStatus();
  });
  std::vector<pid_t> children;
  children.reserve(8);
  for (int i = 0; i < 8; ++i) children.push_back(Spawn([&] { return Run(open(), slow).CompilesFor(1, 50); }));
  int compiles = 0;
  for (const pid_t child : children) compiles += ExitCodeOf(child);
  return compiles;
}

/// Starts a process that sends itself `signal` while it compiles key 1, and waits until it has.
inline pid_t SignalDuringCompile(const std::shared_ptr<hotforge::Store>& store, int signal) {
  const pid_t child = Spawn([&] {
    return Run(store,
               EchoSource([signal](int) { return raise(signal) == 0 ? absl::OkStatus() : absl::UnknownError(""); }))
        .CompilesFor(1, 1);
  });
  siginfo_t info{};
  waitid(P_PID, static_cast<id_t>(child), &info, WEXITED | WSTOPPED | WNOWAIT);
  return child;
}

inline std::vector<fs::path> FilesIn(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> files;
  for (const auto& file : fs::recursive_directory_iterator(folder)) {
    if (file.path().extension() == extension) files.push_back(file.path());
  }
  return files;
}

}  // namespace test
