#include "cuda_flags.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <string_view>

#include "device/handover.hpp"

namespace hotforge::driver {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

// The plugin fuses multiplications with additions, so the code generator must not; see plugin/cuda/fusion.hpp.
constexpr const char* kOnlyMarkFusions = "-ffp-contract=fast-honor-pragmas";

/// Adds `word`, or else the words of the response file that it names. Clang reports a file that names itself.
void Expand(std::string word, int depth, Words& words) {
  constexpr int kDeepest = 4;
  if (!word.starts_with('@') || depth == kDeepest) return words.push_back(std::move(word));
  std::ifstream file(word.substr(1));
  while (file >> std::quoted(word)) {
    if (word.size() > 1 && word.starts_with('\'') && word.ends_with('\'')) word = word.substr(1, word.size() - 2);
    Expand(word, depth + 1, words);
  }
}

bool NamesArchitecture(std::string_view word) {
  return word.starts_with("--cuda-gpu-arch") || word.starts_with("--offload-arch");
}

bool MentionsCuda(const Words& words) {
  const auto is_language = [](const std::string& flag, const std::string& next) {
    return flag == "-x" && next == "cuda";
  };
  const auto is_cuda = [](const std::string& word) {
    return word.ends_with(".cu") || word == "-xcuda" || word.starts_with("--cuda-");
  };
  const auto is_other = [](const std::string& word) { return word == "hip" || word == "-xhip"; };
  return (std::ranges::any_of(words, is_cuda) || std::ranges::adjacent_find(words, is_language) != words.end()) &&
         std::ranges::none_of(words, is_other);
}

/// Looks where Clang does. It returns an empty path if there is none, and Clang then says so.
fs::path FindToolkit(const Words& words) {
  constexpr std::string_view kFlag = "--cuda-path=";
  const auto given = std::find_if(words.rbegin(), words.rend(), [&](auto& word) { return word.starts_with(kFlag); });
  if (given != words.rend()) return given->substr(kFlag.size());
  std::vector<fs::path> candidates;
  const char* const path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "");
  std::error_code unused;
  for (std::string folder; std::getline(folders, folder, ':');)
    candidates.push_back(fs::canonical(fs::path(folder) / "ptxas", unused).parent_path().parent_path());
  candidates.emplace_back("/usr/local/cuda");
  const auto found = std::ranges::find_if(
      candidates, [&](const fs::path& root) { return !root.empty() && fs::exists(root / "nvvm/libdevice", unused); });
  return found != candidates.end() ? *found : fs::path();
}

/// Returns flags that take back, for device code alone, those of `words` that would harm it.
Words Corrections(const Words& words) {
  bool fuses_freely = false;
  bool protects_jumps = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i != 0 && words[i - 1].starts_with("-X") && words[i - 1] != "-Xarch_device") continue;
    if (words[i].starts_with("-ffp-contract=")) fuses_freely = words[i] == "-ffp-contract=fast";
    protects_jumps |= words[i].starts_with("-fcf-protection");
  }
  Words flags;
  if (fuses_freely) flags = {"-Xarch_device", kOnlyMarkFusions};
  if (protects_jumps) flags.insert(flags.end(), {"-Xarch_device", "-fcf-protection=none"});
  return flags;
}

}  // namespace

CudaFlags PrepareForCuda(std::span<char* const> arguments, const fs::path& support) {
  Words words;
  for (const char* argument : arguments) Expand(argument, 0, words);
  if (!MentionsCuda(words)) return {};
  // Each of Clang's commands inherits this file, which goes when the last of them ends.
  setenv(device::kHandoverVariable, std::to_string(memfd_create("hotforge", 0)).c_str(), /*replace=*/1);

  Words flags{"-isystem",
              support,
              "-Wno-unknown-cuda-version",
              "-Wno-error=c++11-narrowing",
              "--no-offload-new-driver",
              "-Xarch_device",
              "-O3",
              "-Xarch_device",
              kOnlyMarkFusions};
  const fs::path toolkit = FindToolkit(words);
  if (const fs::path libraries = toolkit / "include/cccl"; !toolkit.empty() && fs::exists(libraries)) {
    // This is CUDA 13, which has dropped Clang's default architecture too.
    setenv("HOTFORGE_CUDA_TOOLKIT", toolkit.c_str(), /*replace=*/1);
    flags.insert(flags.end(), {"--cuda-path=" + toolkit.string(), "-idirafter", libraries, "-B", support});
    if (std::ranges::none_of(words, NamesArchitecture)) flags.emplace_back("--cuda-gpu-arch=sm_75");
  }
  return {std::move(flags), Corrections(words)};
}

}  // namespace hotforge::driver
