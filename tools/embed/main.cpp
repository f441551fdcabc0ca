#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/Program.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "extract.hpp"
#include "host_flags.hpp"
#include "openmp_locks.hpp"
#include "tool_config.hpp"
#include "write_source.hpp"

namespace hotforge::embed {
namespace {

namespace cl = llvm::cl;
namespace fs = std::filesystem;

/// The tool's command line.
struct Flags {
  cl::OptionCategory category{"Options"};
  cl::opt<std::string> input{cl::Positional, cl::Required, cl::desc("KERNELS.cpp [-- COMPILER FLAGS]"),
                             cl::cat(category)};
  cl::opt<std::string> output{"o", cl::Required, cl::desc("The C++ file to write"), cl::value_desc("file"),
                              cl::cat(category)};
  cl::opt<std::string> depfile{"depfile", cl::desc("Also write the headers that were read, as a Makefile rule"),
                               cl::value_desc("file"), cl::cat(category)};
  cl::opt<std::string> database{"flags-from", cl::desc("Take the host's flags from this compile_commands.json"),
                                cl::value_desc("file"), cl::cat(category)};
  std::vector<std::string> for_compiler;
};

/// `scratch_file` must last until Clang has run.
llvm::Expected<std::vector<std::string>> FlagsLikeTheHosts(const Flags& flags, const std::string& scratch_file) {
  std::vector<std::string> command;
  std::optional<tools::HostCommand> host_command;
  if (!flags.database.empty()) {
    auto found = tools::FindHostCommand(flags.database, flags.input, flags.output);
    if (!found) return found.takeError();
    if (llvm::Error error = HostFlags(*found, tools::Output::kBitcode, tools::Language::kCxx).moveInto(command))
      return error;
    host_command = std::move(*found);
  }
  command.insert(command.end(), flags.for_compiler.begin(), flags.for_compiler.end());
  // Without a database, the host is taken to be g++. The generated source checks that.
  if (tools::UsesOpenMp(command) && !(host_command && HostIsClang(*host_command))) {
    auto remap = tools::UseLockLayoutOfGcc(scratch_file);
    if (!remap) return remap.takeError();
    llvm::append_range(command, *remap);
  }
  return command;
}

llvm::Error CompileToBitcode(const Flags& flags, const std::string& bitcode) {
  const std::string scratch_file = bitcode + ".h";
  const llvm::FileRemover remover(scratch_file);
  auto like_the_hosts = FlagsLikeTheHosts(flags, scratch_file);
  if (!like_the_hosts) return like_the_hosts.takeError();
  std::vector<std::string> command{tools::kClang, "-std=c++20"};
  llvm::append_range(command, *like_the_hosts);
  const fs::path headers = fs::read_symlink("/proc/self/exe").parent_path() / tools::kIncludeFromBin;
  // With the prefix /usr, -isystem would move the C library's headers ahead of the C++ library's, which wrap them.
  command.insert(command.end(),
                 {fs::exists(headers / "stdlib.h") ? "-idirafter" : "-isystem", headers.lexically_normal().string()});
  // These come last, so that they win. Bitcode that is unoptimized in the usual way, or optimized already, specializes
  // badly.
  command.insert(command.end(), {"-DHOTFORGE_EMBEDDING", "-O2", "-Xclang", "-disable-llvm-passes", "-ffp-contract=off",
                                 "-fPIC", "-g0", "-Wno-undefined-var-template", "-Wno-overriding-option",
                                 "-Wno-unused-command-line-argument", "-emit-llvm", "-c", "-o", bitcode});
  if (!flags.depfile.empty()) command.insert(command.end(), {"-MD", "-MF", flags.depfile, "-MQ", flags.output});
  command.insert(command.end(), {"-x", "c++", "--", flags.input});

  std::string error;
  const std::vector<llvm::StringRef> words(command.begin(), command.end());
  const int exit_code = llvm::sys::ExecuteAndWait(tools::kClang, words, std::nullopt, {}, 0, 0, &error);
  if (exit_code < 0)
    return llvm::createStringError(llvm::Twine(tools::kClang) + " did not run: " + error +
                                   "; install that version of Clang");
  return exit_code == 0 ? llvm::Error::success() : llvm::createStringError(flags.input + " does not compile");
}

llvm::Error Run(const Flags& flags) {
  for (const std::string& written : {flags.output.getValue(), flags.depfile.getValue()}) {
    if (llvm::sys::fs::equivalent(flags.input, written))
      return llvm::createStringError(written + " is the input; name another file");
  }
  llvm::SmallString<128> bitcode;
  if (const auto error = llvm::sys::fs::createTemporaryFile("hotforge", "bc", bitcode)) {
    return llvm::createFileError("a temporary file", error);
  }
  const llvm::FileRemover remover(bitcode);
  if (llvm::Error error = CompileToBitcode(flags, std::string(bitcode))) return error;
  if (!flags.depfile.empty() && !flags.database.empty()) {
    if (llvm::Error error = tools::AddToDepfile(flags.depfile, flags.database)) return error;
  }
  auto kernels = ExtractKernels(std::string(bitcode));
  if (!kernels) return llvm::createFileError(flags.input, kernels.takeError());
  return llvm::writeToOutput(flags.output, [&](llvm::raw_ostream& out) {
    WriteSource(*kernels, out);
    return llvm::Error::success();
  });
}

}  // namespace
}  // namespace hotforge::embed

int main(int argc, char** argv) {
  hotforge::embed::Flags flags;
  char** const separator = std::find(argv, argv + argc, std::string_view("--"));
  if (separator != argv + argc) flags.for_compiler.assign(separator + 1, argv + argc);
  llvm::cl::HideUnrelatedOptions(flags.category);
  llvm::cl::ParseCommandLineOptions(static_cast<int>(separator - argv), argv,
                                    "Embeds the functions marked HOTFORGE_KERNEL, for specializing at run time.\n");
  llvm::ExitOnError("hotforge-embed: ")(hotforge::embed::Run(flags));
}
