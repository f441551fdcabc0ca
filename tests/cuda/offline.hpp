#pragma once

#include <unistd.h>

#include <fstream>
#include <hotforge/store/directory.hpp>
#include <regex>

#include "cuda_support.hpp"
#include "driver/compiled.hpp"

namespace test {

/// Lists this process's living children that run NVRTC.
inline std::vector<pid_t> NvrtcChildren() {
  const std::regex living(R"(([0-9]+) \(hotforge-nvrtc\) [^ZX] )" + std::to_string(getpid()) + " .*");
  std::vector<pid_t> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    std::string line;
    std::getline(std::ifstream(entry.path() / "stat"), line);
    if (std::smatch match; std::regex_match(line, match, living)) found.push_back(std::stoi(match[1]));
  }
  return found;
}

/// Fills a store as a build machine would.
struct Offline {
  /// Returns whether that took a compile.
  [[nodiscard]] absl::StatusOr<bool> Compiles(cuda::Source source,
                                              cuda::Options options = {.architecture = "sm_90"}) const {
    hotforge::Cache cache(cuda::Backend::CreateOffline(std::move(options)).value(), hotforge::Strict{},
                          {.store = store});
    const auto program = cache.Define<Store>("store", std::move(source));
    const absl::Status status =
        program.WarmUp(std::array{program.Specialize({}, nullptr, 5).value()}, {.store_only = true});
    if (!status.ok()) return status;
    return cache.Stats().compiles == 1;
  }

  /// Writes a file in the test's folder, with the directories above it, and returns its path.
  std::filesystem::path Write(const std::filesystem::path& name, std::string_view text) const {  // NOLINT
    std::filesystem::create_directories((folder.path() / name).parent_path());
    WriteFile(folder.path() / name, text);
    return folder.path() / name;
  }

  TemporaryDirectory folder;
  std::shared_ptr<hotforge::DirectoryStore> store = std::make_shared<hotforge::DirectoryStore>(folder.path() / "store");
};

/// Compiles to PTX, in which a test can see what was folded.
struct ToPtx : Offline {
  /// Returns the PTX, or else the error. It sets `compiled` and `warning`.
  template <hotforge::FunctionType F = Store>
  std::string PtxOf(const cuda::Source& source, const auto&... arguments) {
    const auto spec = hotforge::Signature<F>::Specialize("f", arguments...).value();
    const absl::StatusOr<cuda::Backend::Unit> unit = cuda::Backend::Lower(source, spec);
    const absl::StatusOr<hotforge::Artifact> artifact = unit.ok() ? backend.Emit(*unit, spec) : unit.status();
    if (!artifact.ok()) return artifact.status().ToString();
    compiled = cuda::detail::Compiled::FromArtifact(*artifact).value_or(cuda::detail::Compiled());
    warning = compiled.warning;
    return compiled.image;
  }

  std::string PtxFor(const cuda::Source& source, int constant) { return PtxOf(source, Launch{}, nullptr, constant); }

  cuda::Backend backend = cuda::Backend::CreateOffline({.architecture = "compute_90"}).value();
  cuda::detail::Compiled compiled;
  std::string warning;
};

inline bool Has(const std::string& ptx, std::string_view part) { return ptx.find(part) != std::string::npos; }

/// Says whether the PTX stores this number, as `*p = constant` does.
inline bool Stores(const std::string& ptx, int constant) {
  const bool found = std::regex_search(ptx, std::regex(", " + std::to_string(constant) + ";\\s*st\\.global"));
  if (!found) MESSAGE(ptx);
  return found;
}

}  // namespace test
