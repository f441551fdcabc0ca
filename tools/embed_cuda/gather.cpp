#include "gather.hpp"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <hotforge/detail/base/text.hpp>
#include <optional>
#include <set>

#include "headers/directives.hpp"
#include "headers/header_file.hpp"

namespace hotforge::embed_cuda {
namespace {

namespace fs = std::filesystem;
using cuda::detail::Mention;
using Kind = Mention::Kind;

std::string Include(const std::string& name) { return absl::StrCat("#include \"", name, "\""); }

/// Does one `Gather`.
class Gatherer {
 public:
  Gatherer(const fs::path& source, std::span<const fs::path> folders) : source_(source), folders_(folders) {}

  absl::StatusOr<Gathered> Run() && {
    gathered_.text = Rewritten(source_);
    // A header that a macro names is looked for beside the `#include`, and not beside the macro.
    for (std::size_t known = 0; std::exchange(known, gathered_.files.size()) != gathered_.files.size();) {
      for (const fs::path& directory : std::set(computed_in_)) {
        for (const std::string& name : std::set(in_macros_)) AddAsSpelled(name, directory);
      }
    }
    if (!status_.ok()) return status_;
    return std::move(gathered_);
  }

 private:
  [[nodiscard]] std::optional<fs::path> Find(const std::string& name, const std::optional<fs::path>& beside) const {
    std::vector<fs::path> folders(folders_.begin(), folders_.end());
    if (beside || name.starts_with('/')) folders.insert(folders.begin(), beside.value_or("/"));
    std::error_code unused;
    const auto found = std::ranges::find_if(
        folders, [&](const fs::path& folder) { return fs::is_regular_file(folder / name, unused); });
    return found != folders.end() ? std::optional(*found / name) : std::nullopt;
  }

  /// Returns the file's own name, which says nothing of where the project was built.
  std::string Add(const fs::path& file) {
    const auto [listed, is_new] = names_.try_emplace(fs::canonical(file));
    if (!is_new) return listed->second;
    std::string name = absl::StrCat("embedded/", file.filename().string());
    std::erase_if(name, [](char c) { return c == '"' || c == '\n' || c == '\r'; });
    const int namesakes = ++namesakes_[name];
    listed->second = name = namesakes == 1 ? name : absl::StrCat(name, " (", namesakes, ")");
    std::string text = Rewritten(file);
    gathered_.headers[name] = std::move(text);
    return name;
  }

  /// A name in a macro or a condition cannot be changed, so it leads to its file from everywhere.
  void AddAsSpelled(const std::string& name, const std::optional<fs::path>& beside) {
    const std::optional<fs::path> file = Find(name, beside);
    if (!file) return;
    const std::string text = Include(Add(*file)) + '\n';
    if (gathered_.headers.emplace(name, text).first->second == text) return;
    status_.Update(absl::InvalidArgumentError(absl::StrCat("macros or conditions name two different headers as ",
                                                           detail::Quoted(name), "; add a folder to one's name")));
  }

  std::string Rewritten(const fs::path& file) {
    gathered_.files.push_back(fs::absolute(file));
    const absl::StatusOr<std::string> raw = cuda::detail::ReadWhole(file);
    status_.Update(raw.status());
    const std::string text = cuda::detail::WithoutByteOrderMark(raw.value_or(""));
    if (text.find('\0') != std::string::npos) {
      status_.Update(absl::InvalidArgumentError(
          absl::StrCat(detail::Quoted(file.string()), " is not UTF-8 text: it has NUL bytes, as UTF-16 does")));
    }
    const fs::path directory = fs::absolute(file).parent_path();
    std::string rewritten;
    std::size_t done = 0;
    for (const Mention& mention : cuda::detail::MentionsIn(text)) {
      const std::optional<fs::path> beside = mention.is_quoted ? std::optional(directory) : std::nullopt;
      if (mention.kind == Kind::kComputed) computed_in_.insert(directory);
      if (mention.kind == Kind::kProbed) AddAsSpelled(mention.name, beside);
      if (mention.kind == Kind::kNamed || mention.kind == Kind::kPiece) in_macros_.insert(mention.name);
      const std::optional<fs::path> header =
          mention.kind == Kind::kIncluded ? Find(mention.name, beside) : std::nullopt;
      if (!header) continue;
      // Errors keep their line numbers.
      const std::string_view old = std::string_view(text).substr(mention.begin, mention.end - mention.begin);
      const auto breaks = static_cast<std::size_t>(std::ranges::count(old, '\n'));
      absl::StrAppend(&rewritten, text.substr(done, mention.begin - done), Include(Add(*header)),
                      std::string(breaks, '\n'));
      done = mention.end;
    }
    return rewritten + text.substr(done);
  }

  const fs::path& source_;
  std::span<const fs::path> folders_;
  Gathered gathered_;
  absl::Status status_;
  std::map<fs::path, std::string> names_;
  std::map<std::string, int> namesakes_;
  std::set<fs::path> computed_in_;
  std::set<std::string> in_macros_;
};

}  // namespace

absl::StatusOr<Gathered> Gather(const fs::path& source, std::span<const fs::path> folders) {
  for (const fs::path& folder : folders) {
    if (std::error_code unused; !fs::is_directory(folder, unused))
      return absl::InvalidArgumentError(detail::Quoted(folder.string()) + " is not a folder");
  }
  return Gatherer(source, folders).Run();
}

}  // namespace hotforge::embed_cuda
