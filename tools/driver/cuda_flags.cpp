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

/// Returns the arguments, with the words of each response file after its name.
Words AllWords(std::span<char* const> arguments) {
  Words words;
  for (const char* argument : arguments) {
    if (!words.emplace_back(argument).starts_with('@')) continue;
    std::ifstream file(argument + 1);
    for (std::string word; file >> std::quoted(word);) words.push_back(word);
  }
  return words;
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

}  // namespace

Words PrepareForCuda(std::span<char* const> arguments, const fs::path& support) {
  const Words words = AllWords(arguments);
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
  return flags;
}

Words WithHostFlagsApart(std::span<char* const> arguments) {
  Words words;
  for (const std::string_view argument : arguments) {
    const bool is_for_host = argument == "-ffp-contract=fast" || argument.starts_with("-fcf-protection");
    const bool is_value = !words.empty() && words.back().starts_with("-X");
    if (is_for_host && !is_value && MentionsCuda(AllWords(arguments))) {
      words.insert(words.end(),
                   {"--start-no-unused-arguments", "-Xarch_host", std::string(argument), "--end-no-unused-arguments"});
    } else {
      words.emplace_back(argument);
    }
  }
  return words;
}

}  // namespace hotforge::driver
