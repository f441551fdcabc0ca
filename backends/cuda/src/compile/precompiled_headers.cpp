#include "precompiled_headers.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "headers/shared_state.hpp"

namespace hotforge::cuda::detail {
namespace {

namespace fs = std::filesystem;
using hotforge::detail::Locked;

constexpr std::size_t kMostFiles = 16;
constexpr std::uintmax_t kMostBytes = std::uintmax_t{1} << 30;

}  // namespace

/// Keeps one precompiled header open. It never changes.
class PrecompiledHeaders::File {
 public:
  File(std::string own_key, const std::string& path)
      : key(std::move(own_key)), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  [[nodiscard]] std::string path() const { return absl::StrCat("/proc/self/fd/", descriptor_); }

  const std::string key;
  std::uintmax_t bytes = 0;

 private:
  int descriptor_;
};

NvrtcOutput PrecompiledHeaders::Run(const Nvrtc& nvrtc, NvrtcInput input, const std::atomic<bool>& given_up) {
  const std::string key = input.precompiled_key;
  if (key.empty()) return nvrtc.Run(std::move(input), given_up);
  input.flags.emplace_back("--pch-messages=false");
  std::shared_ptr<const File> file = Find(key);
  if (file == nullptr) {
    const Locked lock(making_);
    file = Find(key);
    if (file == nullptr && !input.scratch_folder.empty()) {
      const std::string path = input.scratch_folder + "/headers.pch";
      std::error_code error;
      const absl::Cleanup remove = [&] { fs::remove(path, error); };
      input.flags.push_back("--create-pch=" + path);
      NvrtcOutput output = nvrtc.Run(std::move(input), given_up);
      auto made = std::make_shared<File>(key, path);
      made->bytes = fs::file_size(made->path(), error);
      if (output.made_precompiled_header && !error) Keep(std::move(made));
      return output;
    }
  }
  if (file != nullptr) input.flags.push_back("--use-pch=" + file->path());
  return nvrtc.Run(std::move(input), given_up);
}

bool PrecompiledHeaders::empty() const {
  const Locked lock(CompilesMutex());
  return files_.empty();
}

std::shared_ptr<const PrecompiledHeaders::File> PrecompiledHeaders::Find(const std::string& key) {
  const Locked lock(CompilesMutex());
  const auto found = std::ranges::find(files_, key, &File::key);
  if (found == files_.end()) return nullptr;
  files_.splice(files_.begin(), files_, found);
  return files_.front();
}

void PrecompiledHeaders::Keep(std::shared_ptr<const File> file) {
  decltype(files_) dropped;  // They are closed once the lock is free.
  const Locked lock(CompilesMutex());
  std::uintmax_t bytes = file->bytes;
  auto end = files_.begin();
  for (std::size_t count = 1; end != files_.end() && count < kMostFiles && (bytes += (*end)->bytes) <= kMostBytes;
       ++count)
    ++end;
  dropped.splice(dropped.end(), files_, end, files_.end());
  files_.push_front(std::move(file));
}

}  // namespace hotforge::cuda::detail
