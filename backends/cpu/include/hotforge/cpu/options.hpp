#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <hotforge/clock.hpp>
#include <hotforge/specialization.hpp>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>

namespace llvm {
class Module;
}  // namespace llvm

namespace hotforge::cpu {

/// The address of a host function or variable. A plain value.
class HostAddress {
 public:
  template <class T>
  HostAddress(T* address)  // NOLINT(google-explicit-constructor): so that imports read as {"name", &Function}.
      : address_(reinterpret_cast<const void*>(address)) {}

  [[nodiscard]] const void* get() const { return address_; }

 private:
  const void* address_;
};

/// The CPU backend's settings. Members may be added.
struct Options {
  int optimization_level = 3;  ///< From 0 to 3.
  bool optimize_for_size = false;
  /// Leaves out vectorizing, unrolling and any second round of optimization, for quicker compiles.
  bool skip_expensive_passes = false;

  /// Both are off so that results match a fallback's bit for bit. Fast-math implies contraction.
  bool fast_math = false;
  bool contract = false;  ///< Lets `a * b + c` round once.

  /// A name that `clang -march=` takes; empty means this machine, with all of its features.
  std::string target_cpu{};

  bool keep_ir = false;
  bool keep_assembly = false;  ///< Runs the code generator twice.

  /// What compiled code may refer to by name, besides the process's exported symbols.
  std::map<std::string, HostAddress, std::less<>> imports{};

  bool register_with_gdb = false;
  bool register_with_perf = false;  ///< Appends to `/tmp/perf-PID.map`.

  /// These hooks run on the compiling thread, so on many threads at once. They must not change their arguments.
  std::function<void(const llvm::Module&, const Specialization&)> before_optimization{};
  std::function<void(const llvm::Module&, const Specialization&)> after_optimization{};
  std::function<void(std::string_view object, const Specialization&)> after_codegen{};

  /// About how many instructions unrolling interpreters over constants may add. What does not fit stays generic.
  std::size_t max_specialized_instructions = 40'000;

  /// Compiles in a child process, so that LLVM cannot end or stall this one. The package `hotforge-cpu-isolated` always
  /// does. The two hooks that show an `llvm::Module` cannot be used then. The rest of these apply only to that child.
  bool isolate = false;
  /// The path of `hotforge-compiler`, or a name to look for in `PATH`. Empty means the one that came with this library.
  std::string compiler{};
  /// A compile that takes longer fails with `DeadlineExceeded`. Starting the child counts.
  Duration compile_timeout = std::chrono::minutes(1);
  /// A compile that needs more memory than this, beyond what LLVM starts with, fails with `ResourceExhausted`.
  std::size_t max_compiler_bytes = std::size_t{2} << 30;
};

}  // namespace hotforge::cpu
