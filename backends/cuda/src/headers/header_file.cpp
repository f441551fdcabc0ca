#include "header_file.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <sys/stat.h>

#include <boost/uuid/name_generator_sha1.hpp>
#include <ctime>
#include <fstream>
#include <hotforge/detail/base/text.hpp>
#include <unordered_map>

#include "shared_state.hpp"

namespace hotforge::cuda::detail {
namespace {

// A file system's clock may tick this slowly, so a file that changed more recently could change again unseen.
constexpr std::time_t kSecondsToSettle = 2;
constexpr std::size_t kMostKept = 100'000;

using KeptFiles = std::unordered_map<std::string, std::shared_ptr<const HeaderFile>>;

}  // namespace

// Boost's digest needs no library, so the package needs none.
std::string DigestOf(std::string_view text) {
  const boost::uuids::uuid digest = boost::uuids::name_generator_sha1({})(text.data(), text.size());
  return absl::BytesToHexString(std::string(digest.begin(), digest.end()));
}

absl::StatusOr<std::string> ReadWhole(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  std::string text(error ? 0 : size, '\0');
  if (!error && std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text))) return text;
  return absl::UnavailableError(absl::StrCat(hotforge::detail::Quoted(path.string()), " cannot be read"));
}

bool LooksLikeText(const std::filesystem::path& path) {
  std::string start(512, ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start.find('\0') == std::string::npos;
}

absl::StatusOr<std::shared_ptr<const HeaderFile>> ReadHeader(const std::string& path) {
  struct stat properties{};
  if (stat(path.c_str(), &properties) != 0 || !S_ISREG(properties.st_mode)) return nullptr;
  std::string stamp = absl::StrCat(properties.st_dev, " ", properties.st_ino, " ", properties.st_size, " ",
                                   properties.st_ctim.tv_sec, ".", properties.st_ctim.tv_nsec);
  {
    const SharedState<KeptFiles> kept;
    const auto found = kept->find(path);
    if (found != kept->end() && found->second->stamp == stamp) return found->second;
  }
  const bool has_settled = properties.st_ctim.tv_sec + kSecondsToSettle < std::time(nullptr);
  const absl::StatusOr<std::string> raw = ReadWhole(path);
  if (!raw.ok()) return raw.status();
  const std::string text = WithoutByteOrderMark(*raw);
  auto file = std::make_shared<const HeaderFile>(
      HeaderFile{std::move(stamp), DigestOf(text), text.size(), MentionsIn(text), Spellings::In(text),
                 text.size() != raw->size() ? std::optional(text) : std::nullopt});
  const SharedState<KeptFiles> kept;
  if (kept->size() == kMostKept) kept->clear();
  if (has_settled) (*kept)[path] = file;
  return file;
}

}  // namespace hotforge::cuda::detail
