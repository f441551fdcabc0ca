#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <hotforge/cpu/executable.hpp>
#include <hotforge/cpu/options.hpp>
#include <hotforge/specialization.hpp>
#include <memory>
#include <string_view>

namespace hotforge::cpu::detail {

/// Links object files into this process. Code that it loaded keeps it alive. Thread-safe.
class Loader {
 public:
  /// Gives a symbol's address, or null.
  using Resolver = std::function<const void*(std::string_view name)>;

  static absl::StatusOr<std::shared_ptr<Loader>> Create(const Options& options);
  virtual ~Loader() = default;

  virtual absl::StatusOr<std::unique_ptr<LoadedCode>> Load(std::string_view object, const Specialization& spec,
                                                           const Resolver& resolve) = 0;
};

}  // namespace hotforge::cpu::detail
