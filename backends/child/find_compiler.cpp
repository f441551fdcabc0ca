#include "find_compiler.hpp"

#include <absl/strings/str_split.h>
#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <hotforge/detail/base/text.hpp>
#include <hotforge/detail/host/dynamic_loader.hpp>
#include <span>
#include <utility>
#include <vector>

namespace hotforge::child {
namespace {

namespace fs = std::filesystem;

/// Adds the folders where this binary looks for its shared libraries. The package's flags put its own among those, so
/// a program finds the prefix that it was linked against.
void AddLibraryFolders(std::vector<fs::path>& folders) {
  Dl_info unused{};
  void* binary = nullptr;
  Dl_serinfo size{};
  if (dladdr1(&detail::kOwnElfHeader, &unused, &binary, RTLD_DL_LINKMAP) == 0 ||
      dlinfo(binary, RTLD_DI_SERINFOSIZE, &size) != 0) {
    return;
  }
  std::vector<Dl_serinfo> list(size.dls_size / sizeof size + 1, size);  // The names follow the first element.
  if (dlinfo(binary, RTLD_DI_SERINFO, list.data()) != 0) return;
  for (const Dl_serpath& folder : std::span(+list.front().dls_serpath, size.dls_cnt))
    folders.emplace_back(folder.dls_name);
}

}  // namespace

CompilerFinder::CompilerFinder(const CompilerProgram& program, std::string option)
    : usual_name_(program.name), option_(std::move(option)) {
  std::error_code unused;
  if (option_.find('/') != std::string::npos) option_ = fs::absolute(option_, unused);
  if (option_.empty()) {
    folders_.push_back(fs::read_symlink("/proc/self/exe", unused).parent_path());
    AddLibraryFolders(folders_);
    folders_.emplace_back(program.build_folder);
  }
  // A set-user-ID program must not take its code from its caller.
  if (const char* path = secure_getenv("PATH")) {
    for (const absl::string_view folder : absl::StrSplit(path, ':')) folders_.emplace_back(std::string(folder));
  }
}

absl::StatusOr<std::string> CompilerFinder::Find() const {
  if (option_.find('/') != std::string::npos) return option_;
  const std::string name = option_.empty() ? usual_name_ : option_;
  std::error_code unused;
  for (const fs::path& folder : folders_) {
    const fs::path program = folder / name;
    if (folder.is_absolute() && access(program.c_str(), X_OK) == 0 && !fs::is_directory(program, unused)) {
      return (fs::canonical(folder, unused) / name).string();
    }
  }
  return absl::FailedPreconditionError(
      "the compiler " + detail::Quoted(name) + " is not " +
      (option_.empty() ? "beside this program, in the package that it was linked with, or " : "") + "in PATH");
}

}  // namespace hotforge::child
