#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "code_pages.hpp"
#include "exchange/image.hpp"
#include "unwinders.hpp"

namespace hotforge::cpu::detail {

/// Returns the address for a name that an image imports, or null.
using Resolver = absl::FunctionRef<const void*(std::string_view name)>;

/// An Image that is ready to run in this process. Destroying it unmaps the code.
struct MappedImage {
  CodePages pages;
  char* start = nullptr;
  std::vector<std::pair<std::string, const void*>> imports;
  std::vector<FrameRecord> unlisted_frames;  // These need an UnwindRegistration. Code in the arena has none.
  std::string object;                        // It is the ELF file for gdb, with its sections' addresses filled in.
};

/// Puts an image's code, constants and address tables on the same read-only pages. A small kernel then takes one page,
/// and neighbours merge into one mapping, of which Linux allows only 65,530. An offset that lies outside the image is a
/// `DataLoss` error. It is thread-safe, and takes no lock.
absl::StatusOr<MappedImage> Map(const Image& image, Resolver resolve);

}  // namespace hotforge::cpu::detail
