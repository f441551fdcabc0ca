#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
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

/// Holds the address of a host function or variable, for `Options::imports`. It is a plain value.
class HostAddress {
 public:
  /// Takes a pointer to a function or an object, which must outlive all code that refers to it.
  template <class T>
  HostAddress(T* address)  // NOLINT(google-explicit-constructor): so that imports read as {"name", &Function}.
      : address_(reinterpret_cast<const void*>(address)) {}

  /// Returns the address, without its type.
  [[nodiscard]] const void* get() const { return address_; }

 private:
  const void* address_;
};

/// Holds the CPU backend's settings, which `Backend::Create` takes. Members may be added.
struct Options {
  /// This is from 0 to 3, as in `-O3`. Below 2, interpreters are not unrolled, and loops get no checks for overlap.
  int optimization_level = 3;
  /// Optimizes as `-Os` does. It too leaves interpreters and overlap alone.
  bool optimize_for_size = false;
  /// Leaves out vectorizing, unrolling and any second round of optimization, for quicker compiles.
  bool skip_expensive_passes = false;

  /// Allows what `-ffast-math` does, and implies `contract`. It is off so that results match a fallback's bit for bit.
  bool fast_math = false;
  /// Lets `a * b + c` round once, which can also make results differ from a fallback's.
  bool contract = false;

  /// Names the processor to compile for, as `clang -march=` does. Empty means this machine, with all of its features.
  std::string target_cpu{};

  /// Keeps the optimized IR of each specialization, for `Executable::ir`.
  bool keep_ir = false;
  /// Keeps the assembly, for `Executable::assembly`. The code generator then runs twice.
  bool keep_assembly = false;

  /// Gives compiled code more names to refer to. They are searched before the process's exported symbols.
  std::map<std::string, HostAddress, std::less<>> imports{};

  /// Tells gdb of each piece of code, so that backtraces can pass through it.
  bool register_with_gdb = false;
  /// Names each piece of code for perf, in `/tmp/perf-PID.map`.
  bool register_with_perf = false;

  /// Is shown the module before it is optimized. Like the next two hooks, it runs on the compiling thread, and so on
  /// many threads at once. It must not change the module.
  std::function<void(const llvm::Module&, const Specialization&)> before_optimization{};
  /// Is shown the module after it has been optimized.
  std::function<void(const llvm::Module&, const Specialization&)> after_optimization{};
  /// Is shown the object file of each compile. The bytes last until the hook returns.
  std::function<void(std::string_view object, const Specialization&)> after_codegen{};

  /// Limits, roughly, how many instructions one compile may add by unrolling interpreters over constants. What does not
  /// fit stays generic. Every other bound on folding grows with this one.
  std::size_t max_specialized_instructions = 80'000;

  /// Compiles in a child process, so that LLVM cannot end or stall this one. The package `hotforge-cpu-isolated` always
  /// does. With a hook that shows an `llvm::Module`, it is taken to be off. The members below apply only to that child.
  bool isolate = true;
  /// This is the path of `hotforge-compiler`, or a name to look for in `PATH`. Empty means the one that came with this
  /// library.
  std::string compiler{};
  /// A compile that takes longer fails with `DeadlineExceeded`. Starting the child counts.
  Duration compile_timeout = std::chrono::minutes(1);
  /// A compile that needs more memory than this, beyond what LLVM starts with, fails with `ResourceExhausted`.
  std::size_t max_compiler_bytes = std::size_t{2} << 30;

  /// Is for testing. If it is set, every folded load gets a guard, and each guard first takes one off this number. The
  /// guard that brings it to zero fails, so the call goes on in unspecialized code. One thread may call at a time.
  std::int64_t* guards_until_exit = nullptr;
};

}  // namespace hotforge::cpu
