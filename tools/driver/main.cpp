// This is both hotforge-cc and hotforge-c++. It becomes Clang, with the plugin and one macro added to the arguments, so
// its output, signals and exit code are Clang's own. Apart from the flags for CUDA, what it adds does not depend on
// what the command does, since flags also come from response files, configuration files and the environment.
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cuda_flags.hpp"
#include "driver_release.hpp"
#include "tool_config.hpp"

namespace hotforge::driver {
namespace {

namespace fs = std::filesystem;

int Fail(const std::string& message) {
  std::fprintf(stderr, HOTFORGE_DRIVER_NAME ": error: %s\n", message.c_str());
  return 1;
}

/// What the driver needs is found from its own place, so the prefix can be moved. `room` is where it is built.
fs::path FindPart(const char* room, const char* name) {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path in_build_tree = folder / ".." / room / name;
  return (fs::exists(in_build_tree) ? in_build_tree : folder / tools::kPrivateFromBin / name).lexically_normal();
}

int Run(std::span<char*> arguments) {
  const fs::path plugin = FindPart("plugin", "hotforge-plugin.so");
  if (!fs::exists(plugin)) return Fail(plugin.string() + " is missing; install Hotforge again");

  std::string clang = std::string(tools::kLlvmBin) + "/" HOTFORGE_CLANG_NAME;
  auto [before, after] = PrepareForCuda(arguments, FindPart("driver", "cuda"));
  before.insert(before.begin(),
                {"-fpass-plugin=" + plugin.string(), "-DHOTFORGE_DRIVER=\"" HOTFORGE_DRIVER_RELEASE "\""});
  std::vector<char*> command{clang.data()};
  const auto add = [&](std::vector<std::string>& flags) {
    // Clang's inner tools take other flags, and must be named first.
    if (flags.empty() || (!arguments.empty() && std::string_view(arguments.front()).starts_with("-cc1"))) return;
    // A command that only links or assembles has no use for these, and must not warn of that.
    flags.insert(flags.begin(), "--start-no-unused-arguments");
    flags.emplace_back("--end-no-unused-arguments");
    for (std::string& flag : flags) command.push_back(flag.data());
  };
  const auto only_files = std::ranges::find(arguments, std::string_view("--"));
  add(before);
  command.insert(command.end(), arguments.begin(), only_files);
  add(after);
  command.insert(command.end(), only_files, arguments.end());
  command.push_back(nullptr);
  execv(clang.c_str(), command.data());
  return Fail(clang + " did not run: " + std::strerror(errno) + "; install that version of Clang");
}

}  // namespace
}  // namespace hotforge::driver

int main(int argc, char** argv) { return hotforge::driver::Run({argv + 1, argv + argc}); }
