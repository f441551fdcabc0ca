#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <functional>
#include <hotforge/specialization.hpp>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace hotforge::cuda {

/// What the CUDA backend compiles. `FromCuda` and `FromPtx` make one. Members may be added.
struct Source {
  /// Writes the text for each specialization. It is called from many threads at once.
  std::function<absl::StatusOr<std::string>(const Specialization&)> write{};
  /// For C++, an expression that names the kernel, such as `Scale<hotforge::arg2::value>`; for PTX, its entry.
  std::string kernel{};
  bool is_ptx = false;

  /// Headers by the name that `#include` gives. They come before the directories.
  std::map<std::string, std::string> headers{};
  /// Read again at each build, since their contents are part of the identity.
  std::vector<std::filesystem::path> include_directories{};

  /// The percentage of the L1 cache to prefer as shared memory; -1 leaves it to the driver.
  int shared_memory_carveout = -1;
};

/// CUDA C++ that a callback writes.
inline Source FromCuda(decltype(Source::write) write, std::string kernel) {
  return {std::move(write), std::move(kernel)};
}

/// CUDA C++. The constants of parameter N are in its namespace `hotforge::argN`.
inline Source FromCuda(std::string text, std::string kernel) {
  return FromCuda([text = std::move(text)](const Specialization&) { return text; }, std::move(kernel));
}

/// PTX, as text or from a callback. The driver compiles it, so it needs a device.
template <class Text>
  requires requires(Text text) { FromCuda(std::move(text), ""); }
Source FromPtx(Text text, std::string entry) {
  Source source = FromCuda(std::move(text), std::move(entry));
  source.is_ptx = true;
  return source;
}

}  // namespace hotforge::cuda
