#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace hotforge::cuda::detail {

/// Holds all that one run of NVRTC is given. It is a plain value.
struct NvrtcInput {
  std::string text;
  std::string kernel;  // It is an expression.
  std::map<std::string, std::string> headers{};
  std::vector<std::string> flags{};
  std::vector<std::string> variables{};  // These are names whose symbols are wanted.
  // These two are for `PrecompiledHeaders::Run`.
  std::string precompiled_key{};
  std::string scratch_folder{};
};

/// Holds what it gave. It is a plain value.
struct NvrtcOutput {
  absl::Status status{};
  std::string ptx{};
  std::string cubin{};  // It is empty for an architecture such as `compute_90`.
  std::string symbol{};
  std::map<std::string, std::string> variables{};  // It maps each symbol to the name that was given.
  bool made_precompiled_header = false;            // It may have, even if the rest did not compile.
};

/// One release of NVRTC, which stays loaded. Any thread may use it, though NVRTC parses for one at a time.
class Nvrtc {
 public:
  /// Returns the one for CUDA 12 or 13. If that is `NotFound`, the next call looks again.
  static absl::StatusOr<const Nvrtc*> Load(int major);

  /// Loads that file, and fills in the members below. It compiles nothing.
  absl::Status Open(const std::string& file);
  /// Must be called before this process first runs it.
  void PrepareToRun() const;

  /// It stops early once `given_up` is set, but not while it is parsing.
  [[nodiscard]] NvrtcOutput Run(NvrtcInput input, const std::atomic<bool>& given_up) const;

  [[nodiscard]] bool has_precompiled_headers() const { return version >= 1208; }

  std::string library;                                 // It is the path of the file.
  int version = 0;                                     // Such as 1209 for 12.9.
  std::string name;                                    // Such as "NVRTC 12.9.86".
  std::vector<int> architectures;                      // They are compute capabilities such as 90, in rising order.
  std::vector<std::filesystem::path> toolkit_folders;  // They have the headers that were installed with it.

 private:
  struct Functions;

  std::shared_ptr<Functions> functions_;
};

}  // namespace hotforge::cuda::detail
