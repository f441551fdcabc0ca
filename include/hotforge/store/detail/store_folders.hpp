#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <filesystem>
#include <hotforge/store/detail/file.hpp>
#include <string>
#include <system_error>
#include <utility>

namespace hotforge::detail {

/// Opens and creates the folders of a directory store. Unless the store is shared, it refuses any folder that another
/// user could write to. It never changes after construction, so any thread may call it.
class StoreFolders {
 public:
  enum class IfAbsent : bool { kReturnClosed, kCreate };

  StoreFolders(const std::filesystem::path& root, bool shared) : shared_(shared) {
    std::error_code unused;  // The path is made absolute, so that a later `chdir` does not move the store.
    root_ = root.empty() ? root : std::filesystem::absolute(root, unused);
  }

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  [[nodiscard]] mode_t file_mode() const { return shared_ ? 0666 : 0600; }

  /// Turns `errno` into an error that names the store and the action. Call it straight after the failure.
  [[nodiscard]] absl::Status Failure(const char* action) const {
    const int cause = errno;
    return absl::UnavailableError(root_.string() + ": cannot " + action + ": " +
                                  std::generic_category().message(cause));
  }

  [[nodiscard]] absl::StatusOr<File> Root(IfAbsent if_absent) const {
    if (root_.empty()) {
      return absl::UnavailableError("there is no store directory: set HOTFORGE_CACHE_DIR, XDG_CACHE_HOME or HOME");
    }
    const auto open_root = [this] { return File(open(root_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)); };
    const auto make_root = [this] {
      std::filesystem::path partial;
      for (const auto& part : root_) {
        partial /= part;
        if (mkdir(partial.c_str(), folder_mode()) != 0 && errno != EEXIST) return false;
      }
      return true;
    };
    return OpenOrMake(open_root, make_root, if_absent);
  }

  [[nodiscard]] absl::StatusOr<File> Folder(const File& root, const std::string& name, IfAbsent if_absent) const {
    return OpenOrMake([&] { return root.Open(name, O_RDONLY | O_DIRECTORY); },
                      [&] { return mkdirat(root.get(), name.c_str(), folder_mode()) == 0 || errno == EEXIST; },
                      if_absent);
  }

  /// Refuses a file or folder that other users can write to, since they could run code in the processes that read it.
  [[nodiscard]] absl::Status CheckTrusted(const struct stat& info) const {
    const bool ours = info.st_uid == geteuid() || info.st_uid == 0;
    if (shared_ || (ours && (info.st_mode & (S_IWGRP | S_IWOTH)) == 0)) return absl::OkStatus();
    return absl::PermissionDeniedError(root_.string() +
                                       ": not used, because other users can write to it; make it yours and run "
                                       "chmod -R go-w on it, or set shared if you trust them");
  }

 private:
  [[nodiscard]] mode_t folder_mode() const { return shared_ ? 0777 : 0700; }

  absl::StatusOr<File> OpenOrMake(const std::invocable auto& open_it, const std::predicate auto& make_it,
                                  IfAbsent if_absent) const {
    File folder = open_it();
    if (!folder && errno == ENOENT) {
      if (if_absent == IfAbsent::kReturnClosed) return folder;
      if (!make_it()) return Failure("create it");
      folder = open_it();
    }
    struct stat info{};
    if (!folder || fstat(folder.get(), &info) != 0) return Failure("open it");
    if (absl::Status status = CheckTrusted(info); !status.ok()) return status;
    return folder;
  }

  std::filesystem::path root_;
  bool shared_;
};

}  // namespace hotforge::detail
