#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <fstream>
#include <hotforge/detail/base/text.hpp>
#include <set>

#include "codegen.hpp"

namespace hotforge::cuda::detail {
namespace {

namespace fs = std::filesystem;

/// Holds a header's text and the folder that its quoted includes are first looked for in. It is a plain value.
struct Header {
  std::string text;
  fs::path folder{};  // Empty if the text did not come from a file.
};

/// Drops spaces and comments from the front.
void SkipBlanks(absl::string_view& text) {
  for (text = absl::StripLeadingAsciiWhitespace(text); absl::ConsumePrefix(&text, "/*");
       text = absl::StripLeadingAsciiWhitespace(text)) {
    const std::size_t end = text.find("*/");
    text = end == absl::string_view::npos ? "" : text.substr(end + 2);
  }
}

/// Finds the headers that a source may include, directly or not, and adds them to a unit. It does not preprocess. It
/// takes every quoted or bracketed name that follows the word `include`, even in a comment or in `__has_include`, so it
/// may find too many headers but misses none that is named. Each `GatherHeaders` call has its own.
class HeaderCollector {
 public:
  HeaderCollector(const Source& source, Lowered& unit) : source_(source), unit_(unit) {}

  absl::Status Scan(const Header& header) {
    constexpr absl::string_view kWord = "include";
    const std::string text =
        absl::StrReplaceAll(header.text, {{"\\\r\n", ""}, {"\\\n", ""}, {"\\\r", ""}, {"\r", "\n"}});
    absl::Status status;
    for (std::size_t at = 0; (at = text.find(kWord.data(), at)) != std::string::npos; at += kWord.size()) {
      const std::size_t line = text.rfind('\n', at) + 1;
      absl::string_view rest = absl::string_view(text).substr(at + kWord.size());
      SkipBlanks(rest);
      if (absl::ConsumePrefix(&rest, "(")) SkipBlanks(rest);
      const bool quoted = absl::ConsumePrefix(&rest, "\"");
      if (quoted || absl::ConsumePrefix(&rest, "<")) {
        status.Update(Add(std::string(rest.substr(0, rest.find_first_of(quoted ? "\"\n" : ">\n"))),
                          quoted ? header.folder : fs::path()));
      } else if (absl::StripAsciiWhitespace(absl::string_view(text).substr(line, at - line)) == "#") {
        return absl::InvalidArgumentError(
            absl::StrCat("#include ", rest.substr(0, rest.find('\n')),
                         " does not name its header, so the header cannot be part of the identity"));
      }
    }
    return status;
  }

 private:
  absl::Status Add(const std::string& name, const fs::path& including_folder) {
    const absl::StatusOr<Header> header = Find(name, including_folder);
    if (absl::IsNotFound(header.status())) return absl::OkStatus();  // NVRTC complains if it is really needed.
    if (!header.ok()) return header.status();
    if (unit_.headers.emplace(name, header->text).first->second != header->text) {
      return absl::InvalidArgumentError(absl::StrCat("two different headers are included as ",
                                                     hotforge::detail::Quoted(name), "; add a folder to one's name"));
    }
    // Scan once for each folder, since the same text in two folders can include different files.
    return scanned_.emplace(name, header->folder).second ? Scan(*header) : absl::OkStatus();
  }

  [[nodiscard]] absl::StatusOr<Header> Find(const std::string& name, const fs::path& including_folder) const {
    if (const auto given = source_.headers.find(name); given != source_.headers.end())
      return Header{WithoutByteOrderMark(given->second)};
    std::vector<fs::path> folders = source_.include_directories;
    if (!including_folder.empty() || name.starts_with('/')) folders.insert(folders.begin(), including_folder);
    for (const fs::path& folder : folders) {
      const fs::path path = folder / name;
      std::error_code error;
      if (!fs::is_regular_file(path, error)) continue;
      const std::uintmax_t size = fs::file_size(path, error);
      std::string text(error ? 0 : size, '\0');
      if (error || !std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text))) {
        return absl::UnavailableError(absl::StrCat("the header ", path.string(), " cannot be read"));
      }
      return Header{WithoutByteOrderMark(std::move(text)),
                    fs::weakly_canonical(fs::absolute(path, error).parent_path(), error)};
    }
    return absl::NotFoundError(name);
  }

  std::set<std::pair<std::string, fs::path>> scanned_;
  const Source& source_;
  Lowered& unit_;
};

}  // namespace

absl::Status GatherHeaders(const Source& source, Lowered& unit) {
  return HeaderCollector(source, unit).Scan({unit.text});
}

}  // namespace hotforge::cuda::detail
