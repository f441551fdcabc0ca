#pragma once

#include <absl/status/status.h>

#include <cstddef>
#include <hotforge/cuda/stream.hpp>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

namespace hotforge::cuda {
namespace detail {
class VariableTable;
}  // namespace detail

/// Holds a source's `__device__` and `__constant__` variables: one copy of each in each context, for all signatures.
/// Copies of this object refer to the same variables, which last as long as any of them. Any thread may use it.
class Variables {
 public:
  /// Makes a set that the host has no access to.
  Variables();
  /// Makes a set in which the host can read and write these, such as `weights` or `filters::count<int>`. A source that
  /// lacks one of them does not compile.
  explicit Variables(std::vector<std::string> names);
  /// Takes the names from a list in braces.
  Variables(std::initializer_list<std::string> names) : Variables(std::vector(names)) {}

  // With no move, it is never empty.
  Variables(const Variables&) = default;
  Variables& operator=(const Variables&) = default;
  ~Variables() = default;

  /// Queues a copy to a variable, as `Stream::CopyIn` does. Before any code is loaded, it changes the variable's first
  /// value instead, and the load then checks the size.
  absl::Status Write(Stream& stream, const std::string& name, const void* from, std::size_t bytes,
                     std::size_t offset = 0) const;
  /// Queues a copy from a variable, as `Stream::CopyOut` does. Some code of the source must have been loaded.
  absl::Status Read(Stream& stream, const std::string& name, void* to, std::size_t bytes, std::size_t offset = 0) const;

 private:
  friend class Backend;
  std::shared_ptr<detail::VariableTable> table_;
};

}  // namespace hotforge::cuda
