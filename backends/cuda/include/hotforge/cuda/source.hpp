#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <functional>
#include <hotforge/cuda/launch.hpp>
#include <hotforge/cuda/variables.hpp>
#include <hotforge/specialization.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hotforge::cuda {
namespace detail {
struct BuiltKernel;
}  // namespace detail

/// Describes what the CUDA backend compiles. `FromKernel`, `FromCuda` and `FromPtx` make one, and you can then set its
/// other members. It is a plain value, and members may be added.
struct Source {
  /// Writes the text for each specialization. It is called from many threads at once.
  std::function<absl::StatusOr<std::string>(const Specialization&)> write{};
  /// Names the kernel. For C++ it is an expression, such as `Scale<hotforge::arg2::value>`. For PTX it is the name of
  /// an entry.
  std::string kernel{};
  /// Says that the text is PTX, which the driver compiles, and not CUDA C++.
  bool is_ptx = false;

  /// Maps the name in an `#include` to that header's text. These are searched before the directories.
  std::map<std::string, std::string> headers{};
  /// Lists the folders to search for headers, before those that were installed with NVRTC. Each build sees the files as
  /// they are at that time.
  std::vector<std::filesystem::path> include_directories{};

  /// This is the percentage of the L1 cache to prefer as shared memory. -1 leaves it to the driver.
  int shared_memory_carveout = -1;

  /// Lets a launch's shape follow the constants, such as a tuned tile size. With it, a Launch gives the size of the
  /// whole problem as its `grid`, and its `block` and `shared_bytes` are not used. It is called once for each build.
  std::function<Tiling(const Specialization&)> tiling{};

  /// Says whether launches are cooperative, so that all blocks run at once. Unset, they are if the kernel may call
  /// `grid.sync()`.
  std::optional<bool> cooperative{};

  /// Holds the kernel's `__device__` and `__constant__` variables. Programs share them if their sources have copies of
  /// one such object, as copies of one source do.
  Variables variables{};

  /// \cond
  std::shared_ptr<const detail::BuiltKernel> built{};
  /// \endcond
};

/// Makes a source of the CUDA C++ that `write` returns for each specialization.
inline Source FromCuda(decltype(Source::write) write, std::string kernel) {
  return {std::move(write), std::move(kernel)};
}

/// Makes a source of fixed CUDA C++. The kernel's keyed parameters become constants in its body. For array sizes and
/// template arguments, those of parameter N are also in the namespace `hotforge::argN`.
inline Source FromCuda(std::string text, std::string kernel) {
  return FromCuda([text = std::move(text)](const Specialization&) { return text; }, std::move(kernel));
}

/// Makes a source of PTX, given as text or by a callback. The driver compiles it, so it needs a device.
template <class Text>
  requires requires(Text text) { FromCuda(std::move(text), ""); }
Source FromPtx(Text text, std::string entry) {
  Source source = FromCuda(std::move(text), std::move(entry));
  source.is_ptx = true;
  return source;
}

}  // namespace hotforge::cuda
