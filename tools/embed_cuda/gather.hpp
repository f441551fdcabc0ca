#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace hotforge::embed_cuda {

/// Holds a source and its own headers, in a form that needs no file. It is a plain value.
struct Gathered {
  std::string text{};
  std::map<std::string, std::string> headers{};
  std::vector<std::filesystem::path> files{};
};

/// Takes each header that the source may include, if that is beside the file that names it or in one of `folders`. The
/// rest, such as the toolkit's, are left to run time.
///
/// Headers in memory have no neighbours, and one name leads to one text from everywhere. So each file gets a name of
/// its own, and each `#include` of it is changed to that name.
absl::StatusOr<Gathered> Gather(const std::filesystem::path& source, std::span<const std::filesystem::path> folders);

}  // namespace hotforge::embed_cuda
