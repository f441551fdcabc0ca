#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <functional>
#include <hotforge/cpu/detail/host_kernel.hpp>
#include <hotforge/specialization.hpp>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hotforge::cpu {

class FunctionBuilder;

namespace detail {

/// Holds what the backend puts in one Slot: the number or the shape that its `data` points to, if any, and its `count`.
/// It is a plain value.
struct SlotValue {
  std::optional<std::string> bytes{};
  std::int64_t count = -1;
  // These describe any other constant. The code gets the caller's own object, and the specializer folds loads from it.
  std::vector<std::uint64_t> facts{};
  hotforge::detail::GraphNotes notes{};
};

/// Describes a source from `FromKernel` or `FromLambda`.
struct KernelSource {
  HostKernel (*locate)();
  std::vector<SlotValue> (*fill_slots)(const Specialization&);  // It gives a slot for each parameter.
  std::shared_ptr<const void> callable;                         // This is the lambda, if there is one.
  const char* release;                                          // It is never read. It makes the linker check releases.
};

/// Describes a source from `FromIr`. `emit` may be called from many threads at once.
struct CallbackSource {
  std::function<absl::Status(FunctionBuilder&)> emit;
};

/// Describes a source from `FromModule`: an LLVM module as text or bitcode, and the name of the function to compile.
struct ModuleSource {
  std::string bytes;
  std::string function;
};

struct LoopSource;
struct AnySource;

}  // namespace detail

/// Describes what the CPU backend compiles. `FromKernel`, `FromLambda`, `FromIr` and `FromModule` make one. It never
/// changes, so any thread may use it.
class Source {
 public:
  /// \cond
  explicit Source(detail::KernelSource source);
  explicit Source(detail::CallbackSource source);
  explicit Source(detail::ModuleSource source);
  explicit Source(detail::LoopSource source);
  /// \endcond

 private:
  friend class Backend;
  std::shared_ptr<const detail::AnySource> source_;
};

/// Makes a source of the named function in an LLVM module, given as text or bitcode. The function takes its arguments
/// as one from `FromIr` does, and those that are scalar constants are folded into it.
inline Source FromModule(std::string text_or_bitcode, std::string function) {
  return Source(detail::ModuleSource{std::move(text_or_bitcode), std::move(function)});
}

}  // namespace hotforge::cpu
