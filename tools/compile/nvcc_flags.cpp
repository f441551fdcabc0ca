#include "nvcc_flags.hpp"

#include <llvm/Support/Allocator.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/StringSaver.h>

#include <array>
#include <filesystem>
#include <optional>
#include <set>

#include "host_flags.hpp"
#include "word_lists.hpp"

namespace hotforge::tools {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// Says what becomes of one of nvcc's options. The value of one that has any follows an `=`, or is the next word.
struct NvccOption {
  enum class Use : std::uint8_t { kNone, kHost, kCuda, kHostCompiler, kHostFlags, kArchitecture, kMoreOptions };

  llvm::StringRef names;
  bool has_value;
  Use use;
  llvm::StringRef becomes = "";  // These words take its place, and are followed by its value if there is no `only_if`.
  llvm::StringRef only_if = "";  // With any other value, it asks for what Clang does anyway.
};

using Use = NvccOption::Use;

constexpr std::array kNvccOptions{
    NvccOption{"-ccbin --compiler-bindir", true, Use::kHostCompiler},
    NvccOption{"-Xcompiler --compiler-options", true, Use::kHostFlags},
    NvccOption{"-optf --options-file", true, Use::kMoreOptions},
    NvccOption{"-arch --gpu-architecture -gencode --generate-code", true, Use::kArchitecture},
    NvccOption{"-I --include-path", true, Use::kHost, "-I"},
    NvccOption{"-isystem --system-include", true, Use::kHost, "-isystem"},
    NvccOption{"-include --pre-include", true, Use::kHost, "-include"},
    NvccOption{"-D --define-macro", true, Use::kHost, "-D"},
    NvccOption{"-U --undefine-macro", true, Use::kHost, "-U"},
    NvccOption{"-o --output-file", true, Use::kHost, "-o"},
    NvccOption{"-std --std", true, Use::kHost, "-std="},
    NvccOption{"-x --x", true, Use::kCuda, "-x cuda", "cu"},
    NvccOption{"-dc --device-c", false, Use::kCuda, "-fgpu-rdc"},
    NvccOption{"-rdc --relocatable-device-code", true, Use::kCuda, "-fgpu-rdc", "true"},
    NvccOption{"-fmad --fmad", true, Use::kCuda, "-Xarch_device -ffp-contract=off", "false"},
    NvccOption{"-ftz --ftz", true, Use::kCuda, "-fgpu-flush-denormals-to-zero", "true"},
    NvccOption{"-use_fast_math --use_fast_math", false, Use::kCuda,
               "-fgpu-flush-denormals-to-zero -fgpu-approx-transcendentals -Xarch_device -fapprox-func"},
    NvccOption{"-default-stream --default-stream", true, Use::kCuda,
               "-fgpu-default-stream=per-thread -DCUDA_API_PER_THREAD_DEFAULT_STREAM", "per-thread"},
    NvccOption{"-lineinfo --generate-line-info", false, Use::kCuda, "-Xarch_device -gline-tables-only"},
    NvccOption{"-G --device-debug", false, Use::kCuda, "-Xarch_device -O0 -Xarch_device -g"},
    NvccOption{"-Xptxas --ptxas-options", true, Use::kCuda, "-Xcuda-ptxas"},
    NvccOption{"-maxrregcount --maxrregcount", true, Use::kCuda, "-Xcuda-ptxas --maxrregcount="},
    // These bear on diagnostics, on linking or on the build's speed, or allow what is done anyway, or allow less
    // precision.
    NvccOption{"-code --gpu-code -Xcudafe -Xfatbin -Xnvlink -Werror --Werror -diag-* --diag-* -t --threads "
               "-split-compile --split-compile -cudart --cudart -prec-div --prec-div -prec-sqrt --prec-sqrt "
               "-compress-mode --compress-mode",
               true, Use::kNone},
    NvccOption{"-forward-unknown-* --forward-unknown-* -expt-* --expt-* -extended-lambda --extended-lambda "
               "-allow-unsupported-compiler --allow-unsupported-compiler --Wno-* -res-usage --resource-usage --compile",
               false, Use::kNone},
};

/// Splits a value as nvcc does, at commas and then as a shell would.
Words WordsOfValue(llvm::StringRef value) {
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char*> words;
  for (const llvm::StringRef part : llvm::split(value, ',')) llvm::cl::TokenizeGNUCommandLine(part, saver, words);
  return {words.begin(), words.end()};
}

/// Reads one command of nvcc's. It is a local variable of `SplitNvccCommand`.
class NvccReader {
 public:
  explicit NvccReader(std::string directory) : directory_(std::move(directory)) {}

  llvm::Error Read(llvm::ArrayRef<std::string> words) {
    while (!words.empty()) {
      const llvm::StringRef word = words.front();
      words = words.drop_front();
      auto [name, value] = word.split('=');
      const auto* option = llvm::find_if(kNvccOptions, [wanted = name](auto& one) { return IsIn(one.names, wanted); });
      if (option == kNvccOptions.end()) {
        host_flags.push_back(word.str());
        continue;
      }
      if (option->has_value && name == word && !words.empty()) value = words.front(), words = words.drop_front();
      if (llvm::Error error = Apply(*option, value)) return error;
    }
    return llvm::Error::success();
  }

  std::string host_compiler = "g++";
  Words host_flags;
  // nvcc's own -O, and the flags that it passes on, are for host code alone.
  Words cuda_flags{
      "-Wno-overriding-option",          "-Xarch_device", "-O3", "-Xarch_device", "-fno-fast-math", "-Xarch_device",
      "-ffp-contract=fast-honor-pragmas"};

 private:
  llvm::Error Apply(const NvccOption& option, llvm::StringRef value) {
    switch (option.use) {
      case Use::kNone: break;
      case Use::kHost: Append(option, {value.str()}, host_flags); break;
      case Use::kCuda: Append(option, WordsOfValue(value), cuda_flags); break;
      case Use::kHostCompiler: host_compiler = fs::is_directory(value.str()) ? value.str() + "/g++" : value; break;
      case Use::kHostFlags: llvm::append_range(host_flags, WordsOfValue(value)); break;
      case Use::kArchitecture: return AddArchitecture(value);
      case Use::kMoreOptions: {
        auto more = ExpandResponseFiles(directory_, {"nvcc", '@' + value.str()});
        return more ? Read(llvm::ArrayRef(more->words).drop_front()) : more.takeError();
      }
    }
    return llvm::Error::success();
  }

  static void Append(const NvccOption& option, const Words& values, Words& flags) {
    const auto add_name = [&] {
      for (const llvm::StringRef word : llvm::split(option.becomes, ' ')) flags.push_back(word.str());
    };
    if (!option.has_value || llvm::is_contained(values, option.only_if)) return add_name();
    for (const std::string& value : option.only_if.empty() ? values : Words()) {
      add_name();
      (option.becomes.ends_with("=") ? flags.back() : flags.emplace_back()) += value;
    }
  }

  llvm::Error AddArchitecture(llvm::StringRef value) {
    llvm::SmallVector<llvm::StringRef> parts;
    if (value != "native" && !llvm::Regex("(sm|compute)_([0-9]+[af]?)").match(value, &parts)) {
      return llvm::createStringError("Clang has no architecture '" + value + "'; name each one, as in -arch=sm_90");
    }
    cuda_flags.push_back("--cuda-gpu-arch=" + (parts.empty() ? value.str() : "sm_" + parts.back().str()));
    return llvm::Error::success();
  }

  const std::string directory_;
};

}  // namespace

llvm::Expected<SplitCommand> SplitNvccCommand(const HostCommand& command) {
  Words words = CompilerOf(command);
  const auto nvcc = llvm::find_if(words, [](const std::string& word) { return fs::path(word).filename() == "nvcc"; });
  if (nvcc == words.end()) return SplitCommand{command, {}};
  NvccReader reader(command.directory);
  if (llvm::Error error =
          reader.Read(llvm::ArrayRef(command.words).drop_front(static_cast<std::size_t>(nvcc - words.begin()) + 1)))
    return error;
  if (const llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName(*nvcc)) {
    std::error_code unused;
    const fs::path toolkit = fs::canonical(*program, unused).parent_path().parent_path();
    if (fs::exists(toolkit / "nvvm", unused)) reader.cuda_flags.push_back("--cuda-path=" + toolkit.string());
  }
  words.erase(nvcc, words.end());
  // The flag ends the compiler's own words, in case a file comes first.
  words.insert(words.end(), {reader.host_compiler, "-c"});
  llvm::append_range(words, reader.host_flags);
  return SplitCommand{{command.directory, std::move(words)}, std::move(reader.cuda_flags)};
}

}  // namespace hotforge::tools
