#include "headers.hpp"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <deque>
#include <hotforge/detail/base/parts.hpp>
#include <hotforge/detail/base/text.hpp>
#include <set>
#include <unordered_map>

#include "header_file.hpp"
#include "header_identity.hpp"
#include "standard_headers.hpp"

namespace hotforge::cuda::detail {
namespace {

namespace fs = std::filesystem;
using Kind = Mention::Kind;

constexpr std::size_t kMostInFolders = 100'000;

fs::path Canonical(const fs::path& path) {
  std::error_code unused;
  return fs::weakly_canonical(path, unused);
}

std::string DirectoryOf(const std::string& name) { return name.substr(0, name.rfind('/') + 1); }

/// Does one `FindHeaders`.
class HeaderFinder {
 public:
  explicit HeaderFinder(const HeaderSearch& search) : search_(search) {
    std::error_code unused;
    for (const fs::path& folder : search.folders) AddFolder(fs::current_path(unused) / folder);
    for (const fs::path& folder : search.toolkit_folders) {
      if (!roots_.contains(Canonical(folder))) AddFolder(folder);
    }
  }

  absl::StatusOr<HeaderSet> Run() && {
    AddText(search_.text);
    for (std::string flag : search_.flags) {
      std::ranges::replace(flag, '=', ' ');
      if (!flag.starts_with("-D") && !flag.starts_with("--define-macro")) continue;
      AddText("#define " + flag);
    }
    FollowMentions();
    AddStandardHeaders();
    if (!computed_in_.empty()) AddWholeFolders();
    if (!status_.ok()) return status_;
    ReplaceMarkedFiles();

    std::string stamps;
    for (const auto& [place, file] : files_) absl::StrAppend(&stamps, PathOf(place), file->stamp, file->digest);
    for (const auto& [name, text] : set_.in_memory) stamps += hotforge::detail::JoinParts({name, text});
    for (const ListedHeader& header : listed_) stamps += header.value;
    set_.version = DigestOf(stamps);
    set_.identity = IdentityOfHeaders(listed_);
    return std::move(set_);
  }

 private:
  /// A path from one of the folders, or from the root if the folder is `kAbsolute`. Only the system can take `..` out
  /// of it, since it may have links.
  struct Place {
    std::size_t folder;
    std::string name;

    auto operator<=>(const Place&) const = default;
  };
  static constexpr std::size_t kAbsolute = SIZE_MAX;

  /// A mention, with the directory of the file that it is in.
  struct Pending {
    Mention mention;
    std::optional<Place> beside;
  };

  void AddFolder(const fs::path& folder) {
    std::error_code unused;
    roots_.emplace(Canonical(folder), Place{set_.folders.size(), ""});
    set_.folders.push_back(folder.string());
    is_toolkit_.push_back(fs::exists(folder / "cuda_runtime.h", unused) || fs::exists(folder / "cuda/std", unused));
  }

  [[nodiscard]] std::string PathOf(const Place& place) const {
    return place.folder == kAbsolute ? place.name : absl::StrCat(set_.folders[place.folder], "/", place.name);
  }

  /// Returns where NVRTC would look, in its order.
  [[nodiscard]] std::vector<Place> PlacesFor(const std::string& name, const std::optional<Place>& beside) const {
    if (name.starts_with('/')) return {{kAbsolute, name}};
    std::vector<Place> places;
    if (beside) places.push_back({beside->folder, beside->name + name});
    for (std::size_t folder = 0; folder < set_.folders.size(); ++folder) places.push_back({folder, name});
    return places;
  }

  void Queue(std::span<const Mention> mentions, const std::optional<Place>& beside) {
    for (const Mention& mention : mentions) {
      // Only an `#include` through a macro makes use of these two, and a path in a macro is seldom a header's.
      if (mention.kind == Kind::kPiece || (mention.kind == Kind::kNamed && mention.name.starts_with('/'))) {
        for_macros_.emplace(mention.name, mention.kind);
      } else if (mention.kind == Kind::kComputed) {
        computed_in_.insert(beside);
      } else {
        pending_.push_back({mention, mention.is_quoted ? beside : std::nullopt});
      }
      if (mention.kind == Kind::kNamed && mention.is_quoted) for_macros_.emplace(mention.name, mention.kind);
    }
  }

  void AddText(std::string_view text) {
    Queue(MentionsIn(text), std::nullopt);
    set_.spellings.Add(Spellings::In(text));
  }

  void FollowMentions() {
    for (; !pending_.empty(); pending_.pop_front()) {
      const auto& [mention, beside] = pending_.front();
      if (!followed_.emplace(mention.name, mention.kind, beside).second || AddGiven(mention.name)) continue;
      std::optional<Place> first;
      for (const Place& place : PlacesFor(mention.name, beside)) {
        // Only `#include` is sure to stop at the first.
        if ((!first || mention.kind != Kind::kIncluded) && AddFile(place) && !first) first = place;
      }
      if (first) resolved_[mention.name].insert(*first);
      if (!first) (mention.kind == Kind::kProbed && !walked_ ? probed_ : missing_).insert(mention.name);
    }
  }

  bool AddGiven(const std::string& name) {
    const auto given = search_.given.find(name);
    if (given == search_.given.end() || set_.in_memory.contains(name)) return given != search_.given.end();
    const std::string text = WithoutByteOrderMark(given->second);
    listed_.push_back({name, DigestOf(text), /*is_toolkit=*/false});
    AddText(text);
    Replace(name, kNoFolder + name, text);
    set_.bytes += text.size();
    return true;
  }

  /// Has `name` lead to `text`, which then includes its neighbours as if it were at `path`.
  void Replace(const std::string& name, const std::string& path, const std::string& text) {
    const bool can_be_quoted = path.find_first_of("\"\r\n") == std::string::npos;
    set_.in_memory[name] = can_be_quoted ? absl::StrCat("#include \"", path, "\"\n") : text;
    set_.in_memory[path] = text;
  }

  [[nodiscard]] bool IsInToolkit(const Place& place) const {
    return place.folder != kAbsolute && is_toolkit_[place.folder];
  }

  static std::string FolderOf(const Place& place) {
    return place.folder == kAbsolute ? "" : absl::StrCat(" in ", place.folder);
  }

  /// A second way to a file or a directory is listed by the first, so that a link which is changed causes a miss.
  static std::string SameAs(const Place& first) {
    return absl::StrCat("as ", hotforge::detail::Quoted(first.name), FolderOf(first), ",");
  }

  void List(const Place& place, const std::string& value) {
    listed_.push_back({place.name, value + FolderOf(place), IsInToolkit(place)});
  }

  /// Returns false if there is no such file.
  bool AddFile(const Place& place) {
    if (files_.contains(place)) return true;
    const absl::StatusOr<std::shared_ptr<const HeaderFile>> read = ReadHeader(PathOf(place));
    // A file that only the walk finds is most likely never needed.
    if (!walked_) status_.Update(read.status());
    if (!read.ok() || *read == nullptr) return false;
    const HeaderFile& file = *files_.emplace(place, *read).first->second;
    if (!IsInToolkit(place)) set_.spellings.Add(file.spellings);
    // Paths with `..` can lead to one file without end.
    const Place directory{place.folder, DirectoryOf(place.name)};
    const auto [real, is_new] = real_directories_.try_emplace(PathOf(directory));
    if (is_new) real->second = Canonical(real->first);
    const auto [first, is_first] = scanned_.try_emplace({real->second, file.stamp}, place);
    if (is_first) Queue(file.mentions, directory);
    List(place, is_first ? file.digest : SameAs(first->second));
    if (!walked_) set_.bytes += file.bytes;
    return true;
  }

  /// A source that asks whether such a header exists gets the answer that NVRTC would give.
  void AddStandardHeaders() {
    for (bool added = true; std::exchange(added, false); FollowMentions()) {
      for (const std::string& name : missing_) {
        const bool is_free = !probed_.contains(name) && !resolved_.contains(name) && !set_.in_memory.contains(name);
        const std::optional<StandIn> stand_in = is_free ? StandardHeader(name) : std::nullopt;
        if (!stand_in) continue;
        AddText(stand_in->text);
        Replace(name, kNoFolder + name, stand_in->text);
        if (stand_in->flag != nullptr) set_.flags.emplace_back(stand_in->flag);
        added = true;
      }
    }
  }

  void AddWholeFolders() {
    for (const auto& [name, text] : search_.given) AddGiven(name);
    FollowMentions();
    walked_ = true;
    // Each round may find more macros.
    for (std::size_t known = 0; std::exchange(known, files_.size() + 1) != files_.size() + 1;) {
      for (const auto& [name, kind] : std::set(for_macros_)) {
        extensions_.insert(fs::path(name).extension().string());
        if (name.starts_with('/') || absl::StrContains(name + '/', "../")) AddOutside(name, kind);
      }
      for (std::size_t folder = 0; folder < set_.folders.size(); ++folder) Walk({folder, ""});
      for (const std::optional<Place>& beside : std::set(computed_in_)) {
        if (beside) Walk(*beside);
      }
      std::erase_if(unread_, [&](const Place& place) { return AddIfHeader(place); });
      FollowMentions();
      AddStandardHeaders();
    }
  }

  /// Adds what a macro could reach outside the folders, with `name` as the whole of a path or as its start.
  void AddOutside(const std::string& name, Kind kind) {
    for (const std::optional<Place>& beside : std::set(computed_in_)) {
      for (Place place : PlacesFor(name, beside)) {
        if (AddFile(place) || kind != Kind::kPiece) continue;
        std::error_code unused;
        while (!place.name.empty() && !fs::is_directory(PathOf(place), unused))
          place.name = fs::path(place.name).parent_path();
        if (!place.name.empty() && place.name != "/") Walk({place.folder, place.name + '/'});
      }
    }
  }

  /// Lists the files in a directory and below it. A folder that lies in another is listed under its own number.
  void Walk(const Place& directory) {
    const fs::path real = Canonical(PathOf(directory));
    const bool is_root = roots_.contains(real);
    const auto [first, is_new] = walked_directories_.try_emplace(real, is_root ? roots_.at(real) : directory);
    if (first->second != directory && aliases_.insert(directory).second) List(directory, SameAs(first->second));
    if (status_.ok() && is_new) WalkEntries(first->second, real);
  }

  void WalkEntries(const Place& directory, const fs::path& real) {
    std::error_code error;
    std::map<std::string, bool> is_directory;
    for (fs::directory_iterator entry(real, error); entry != fs::directory_iterator(); entry.increment(error)) {
      if (++entries_ > kMostInFolders) {
        return status_.Update(absl::InvalidArgumentError(
            absl::StrCat("a macro names a header, so all of ", hotforge::detail::Quoted(PathOf({directory.folder, ""})),
                         " would be in the identity, which allows ", kMostInFolders, " files; give narrower folders")));
      }
      is_directory[entry->path().filename()] = entry->is_directory(error);
    }
    is_directory.erase("hotforge-work");  // A directory store writes its notes there.
    for (const auto& [name, goes_on] : is_directory) {
      const Place place{directory.folder, absl::StrCat(directory.name, name, goes_on ? "/" : "")};
      goes_on ? Walk(place) : unread_.push_back(place);
    }
  }

  /// Logs and build products often share a folder with headers, and would cause a miss each time they changed.
  bool AddIfHeader(const Place& place) {
    if (files_.contains(place)) return true;
    const std::string extension = fs::path(place.name).extension();
    if (!extensions_.contains(extension)) return false;
    const bool is_usual = extension == ".h" || extension == ".hpp" || extension == ".cuh";
    if ((is_usual || LooksLikeText(PathOf(place))) && AddFile(place) && files_[place]->text_after_mark) {
      pending_.push_back({{Kind::kIncluded, place.name}, std::nullopt});
    }
    return true;
  }

  /// NVRTC is given the text of a file with a byte order mark. That text then answers to its name from everywhere.
  void ReplaceMarkedFiles() {
    for (const auto& [name, places] : resolved_) {
      for (const Place& place : places) {
        const HeaderFile& file = *files_[place];
        if (!file.text_after_mark) continue;
        if (std::ranges::all_of(places, [&](const Place& other) { return files_[other]->digest == file.digest; })) {
          Replace(name, PathOf(*places.begin()), *file.text_after_mark);
        } else {
          set_.note = absl::StrCat("NVRTC rejects the byte order mark at the start of ", PathOf(place),
                                   ", and another header is included by the same name; save it without the mark\n");
        }
      }
    }
  }

  const HeaderSearch& search_;
  HeaderSet set_;
  absl::Status status_;
  std::map<fs::path, Place> roots_;
  std::vector<bool> is_toolkit_;

  std::deque<Pending> pending_;
  std::set<std::tuple<std::string, Kind, std::optional<Place>>> followed_;
  std::map<Place, std::shared_ptr<const HeaderFile>> files_;
  std::vector<ListedHeader> listed_;
  std::unordered_map<std::string, std::string> real_directories_;
  std::map<std::pair<std::string, std::string>, Place> scanned_;
  std::map<std::string, std::set<Place>> resolved_;
  std::set<std::string> missing_;
  std::set<std::string> probed_;

  // These serve headers that macros name.
  std::set<std::optional<Place>> computed_in_;
  std::set<std::pair<std::string, Kind>> for_macros_;
  std::set<std::string> extensions_{"",     ".h",   ".hh",  ".hpp", ".hxx", ".cuh", ".inl", ".inc",
                                    ".def", ".ipp", ".tcc", ".tpp", ".cu",  ".c",   ".cc",  ".cpp"};
  std::map<fs::path, Place> walked_directories_;
  std::set<Place> aliases_;
  std::vector<Place> unread_;
  std::size_t entries_ = 0;
  bool walked_ = false;
};

}  // namespace

absl::StatusOr<HeaderSet> FindHeaders(const HeaderSearch& search) { return HeaderFinder(search).Run(); }

}  // namespace hotforge::cuda::detail
