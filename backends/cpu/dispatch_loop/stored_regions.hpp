#pragma once

#include <hotforge/store.hpp>
#include <string>
#include <vector>

#include "exchange/region_profile.hpp"

namespace hotforge::cpu::detail {

/// Reads and writes the record that lists the profiles of an interpreter's latest regions. A later process finds their
/// stored code by those, and records nothing. The list is only a hint, so an error just costs time; the cache reports a
/// store that fails. If two processes add a profile at once, one may be lost. It is thread-safe.
class StoredRegions {
 public:
  /// `stepper` is the stepper's identity, which covers the interpreter and the compiler.
  StoredRegions(Store& store, Fields stepper, std::string name);

  /// Returns the newest first.
  [[nodiscard]] std::vector<RegionProfile> Read() const;
  void Add(const std::string& encoded_profile) const;

 private:
  [[nodiscard]] std::vector<std::string> ReadEncoded() const;

  Store& store_;
  Fields identity_;
  std::string name_;
};

}  // namespace hotforge::cpu::detail
