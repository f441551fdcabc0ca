#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <filesystem>
#include <hotforge/backend.hpp>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "spellings.hpp"

// Any thread may call these.
namespace hotforge::cuda::detail {

/// NVRTC looks for a quoted name beside the text that includes it, which would be in the working directory. So each
/// text that is not a file goes by a name in this folder, which cannot exist.
inline constexpr const char* kNoFolder = "/proc/hotforge/";

/// Describes every header that one compile could read. It is a plain value.
struct HeaderSet {
  std::vector<std::string> folders{};              // NVRTC searches these.
  std::map<std::string, std::string> in_memory{};  // It looks at these first.
  std::vector<std::string> flags{};                // Those need these.
  Fields identity{};
  std::string version{};  // It changes whenever one of the files is written, and has meaning on this machine only.
  std::size_t bytes = 0;
  Spellings spellings{};  // It covers the source and its headers, but not the toolkit's.
  std::string note{};     // It is added to the compiler's errors.
};

/// Says where a source's headers come from. It refers to its caller's values.
struct HeaderSearch {
  std::string_view text;
  const std::map<std::string, std::string>& given;
  std::span<const std::filesystem::path> folders;
  std::span<const std::filesystem::path> toolkit_folders;
  std::span<const std::string> flags;
};

/// NVRTC does not say which headers it reads, and the identity is needed before it runs. So this follows every name in
/// every branch, as NVRTC would resolve it. Once it meets a header that a macro names, it takes the whole of each
/// folder.
absl::StatusOr<HeaderSet> FindHeaders(const HeaderSearch& search);

}  // namespace hotforge::cuda::detail
