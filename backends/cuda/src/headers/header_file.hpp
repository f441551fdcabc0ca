#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "directives.hpp"
#include "spellings.hpp"

// Any thread may call these.
namespace hotforge::cuda::detail {

/// Returns 32 hexadecimal digits, which are the same on every machine.
std::string DigestOf(std::string_view text);

/// Holds what a compile needs to know of one file. It never changes.
struct HeaderFile {
  std::string stamp;  // It has the file's place on its disk, and the time of its last change.
  std::string digest;
  std::size_t bytes;
  std::vector<Mention> mentions{};
  Spellings spellings{};
  std::optional<std::string> text_after_mark{};  // It is set if the file starts with a byte order mark.
};

absl::StatusOr<std::string> ReadWhole(const std::filesystem::path& path);

/// Says whether a file starts with no NUL byte, unlike a program or an archive.
bool LooksLikeText(const std::filesystem::path& path);

/// Returns null if there is no such file. The process reads a file again only if it may have changed.
absl::StatusOr<std::shared_ptr<const HeaderFile>> ReadHeader(const std::string& path);

}  // namespace hotforge::cuda::detail
