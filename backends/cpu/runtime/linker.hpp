#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "code_pages.hpp"
#include "unwinders.hpp"

namespace hotforge::cpu::detail {

/// Returns the address for a name that an object refers to, or null.
using Resolver = absl::FunctionRef<const void*(std::string_view name)>;

/// An object file that has been linked into this process, and is ready to run.
struct Linked {
  CodePages pages;
  std::map<std::string, void*, std::less<>> exports;
  std::vector<std::pair<std::string, const void*>> imports;
  std::map<std::string, std::uint64_t> section_addresses;
  std::vector<FrameRecord> frames;  // They are in the order of their addresses.
};

/// Puts an object's code, constants and address tables on the same read-only pages. A small kernel then takes one page,
/// and neighbours merge into one mapping, of which Linux allows only 65,530. It is thread-safe, and takes no lock.
absl::StatusOr<Linked> Link(std::string_view object, Resolver resolve);

}  // namespace hotforge::cpu::detail
