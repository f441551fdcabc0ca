#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "../cpu/cpu_support.hpp"

namespace test::children {

using Adder = int(int, Const<int>);

inline int Add(int x, int n) { return x + n; }

/// Returns a source for an Adder, which has this assembly in its body.
inline cpu::Source Adding(const std::string& assembly = "") {
  return cpu::FromModule("define i32 @f(i32 %x, i32 %n) { call void asm sideeffect \"" + assembly +
                             "\", \"\"() %r = add i32 %x, %n ret i32 %r }",
                         "f");
}

inline cpu::Backend Isolated(cpu::Options options = {}) { return cpu::Backend::Create(std::move(options)).value(); }

/// What Linux says of a process. The state is 0 if there is none.
struct Process {
  explicit Process(pid_t id) {
    std::string line;
    std::getline(std::ifstream("/proc/" + std::to_string(id) + "/stat"), line);
    is_compiler = line.find("(hotforge-compil") != std::string::npos;
    std::istringstream(line.substr(line.rfind(')') + 1)) >> state >> parent;
  }
  [[nodiscard]] bool has_ended() const { return state == 0 || state == 'Z' || state == 'X'; }

  char state = 0;
  pid_t parent = 0;
  bool is_compiler = false;
};

/// Lists a process's compilers, with those that have ended but have not been waited for.
inline std::vector<pid_t> CompilersOf(pid_t host = getpid()) {
  std::vector<pid_t> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    pid_t id = 0;
    if (!(std::istringstream(entry.path().filename()) >> id)) continue;
    if (const Process process(id); process.is_compiler && process.parent == host) found.push_back(id);
  }
  return found;
}

/// Holds a compiler in the middle of its job, by making its assembler read a named pipe.
class Stall {
 public:
  Stall() { Require(mkfifo(path_.c_str(), 0600) == 0, "make a named pipe"); }
  Stall(const Stall&) = delete;
  Stall& operator=(const Stall&) = delete;
  ~Stall() { close(writer_); }

  [[nodiscard]] cpu::Source source() const { return Adding(".incbin \\22" + path_.string() + "\\22"); }

  /// Waits until a compiler is held. It stays so for as long as this lives.
  void AwaitCompiler() {
    Require(Eventually([this] { return (writer_ = open(path_.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)) >= 0; }),
            "find a compiler");
  }

  /// Lets later compiles of the source through.
  void HoldNoMore() const {
    std::filesystem::remove(path_);
    WriteFile(path_, "");
  }

 private:
  TemporaryDirectory folder_;
  std::filesystem::path path_ = folder_.path() / "pipe";
  int writer_ = -1;
};

}  // namespace test::children
