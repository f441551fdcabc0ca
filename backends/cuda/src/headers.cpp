#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <fstream>
#include <hotforge/detail/text.hpp>
#include <optional>
#include <sstream>

#include "codegen.hpp"

namespace hotforge::cuda::detail {
namespace {

namespace fs = std::filesystem;

struct Header {
  std::string text;
  fs::path folder{};  // Empty if it is in memory.
};

/// Reads the text for `#include` lines, whatever conditions they stand under, so it finds at least what a compile uses.
class Gatherer {
 public:
  Gatherer(const Source& source, Lowered& unit) : source_(source), unit_(unit) {}

  absl::Status Scan(const Header& header) {
    absl::Status status;
    for (absl::string_view line : absl::StrSplit(header.text, '\n')) {
      const auto take = [&line](absl::string_view word) {
        line = absl::StripAsciiWhitespace(line);
        return absl::ConsumePrefix(&line, word);
      };
      if (!take("#") || !take("include")) continue;
      const bool quoted = take("\"");
      if (!quoted && !take("<")) {
        return absl::InvalidArgumentError(
            absl::StrCat("#include ", line, " does not name its header, so the header cannot be part of the identity"));
      }
      status.Update(
          Add(std::string(line.substr(0, line.find(quoted ? '"' : '>'))), quoted ? header.folder : fs::path()));
    }
    return status;
  }

 private:
  absl::Status Add(const std::string& name, const fs::path& beside) {
    const std::optional<Header> header = Find(name, beside);
    if (!header) return absl::OkStatus();  // NVRTC complains if it is really needed.
    const auto [listed, added] = unit_.headers.emplace(name, header->text);
    if (added) return Scan(*header);
    if (listed->second == header->text) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("two different headers are included as ",
                                                   hotforge::detail::Quoted(name), "; add a folder to one's name"));
  }

  [[nodiscard]] std::optional<Header> Find(const std::string& name, const fs::path& beside) const {
    if (const auto given = source_.headers.find(name); given != source_.headers.end())
      return Header{WithoutByteOrderMark(given->second)};
    std::vector<fs::path> folders = source_.include_directories;
    if (!beside.empty() || name.starts_with('/')) folders.insert(folders.begin(), beside);
    for (const fs::path& folder : folders) {
      const fs::path path = folder / name;
      if (std::error_code unused; !fs::is_regular_file(path, unused)) continue;
      std::ostringstream text;
      text << std::ifstream(path, std::ios::binary).rdbuf();
      return Header{WithoutByteOrderMark(text.str()), path.parent_path()};
    }
    return std::nullopt;
  }

  const Source& source_;
  Lowered& unit_;
};

}  // namespace

absl::Status GatherHeaders(const Source& source, Lowered& unit) { return Gatherer(source, unit).Scan({unit.text}); }

}  // namespace hotforge::cuda::detail
