// Builds chosen files with the drivers, in a project whose compiler is another. CMake runs it in front of each compiler
// command. Meson has no such hook, so there it is a step of its own, and finds the flags in compile_commands.json.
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

#include "host_flags.hpp"
#include "nvcc_flags.hpp"
#include "openmp_locks.hpp"

namespace hotforge::tools {
namespace {

namespace cl = llvm::cl;
namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// The tool's command line.
struct Flags {
  cl::OptionCategory category{"Options"};
  cl::list<std::string> only{"only", cl::desc("Run the command after --, but with a driver if it compiles this file"),
                             cl::value_desc("file"), cl::cat(category)};
  cl::opt<std::string> input{cl::Positional, cl::desc("[SOURCE] [-- COMPILER FLAGS | -- COMMAND]"), cl::cat(category)};
  cl::opt<std::string> output{"o", cl::desc("The object to make of SOURCE"), cl::value_desc("file"), cl::cat(category)};
  cl::opt<std::string> stub{"stub", cl::desc("Write an empty source here, and give SOURCE the flags of that"),
                            cl::value_desc("file"), cl::cat(category)};
  cl::opt<std::string> database{"flags-from", cl::desc("The compile_commands.json that lists the stub"),
                                cl::value_desc("file"), cl::cat(category)};
  cl::opt<std::string> depfile{"depfile", cl::desc("Also write the headers that were read, as a Makefile rule"),
                               cl::value_desc("file"), cl::cat(category)};
  Words after_separator;
};

/// Returns the command's exit code.
llvm::Expected<int> Execute(const Words& command) {
  const llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName(command.front());
  if (!program) return llvm::createFileError(command.front(), program.getError());
  std::string error;
  const std::vector<llvm::StringRef> words(command.begin(), command.end());
  const int exit_code = llvm::sys::ExecuteAndWait(*program, words, std::nullopt, {}, 0, 0, &error);
  if (exit_code < 0) return llvm::createStringError(command.front() + " failed: " + error);
  return exit_code;
}

/// The drivers are beside this tool once it is installed.
std::string FindDriver(Language language) {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  const char* name = language == Language::kC ? "hotforge-cc" : "hotforge-c++";
  return fs::exists(folder / name) ? folder / name : folder / "../driver" / name;
}

/// `own_flags` name the outputs. A launcher in front of the host's compiler, such as ccache, runs the driver too.
llvm::Expected<int> CompileWithDriver(const SplitCommand& split, const std::string& input, const Words& own_flags) {
  const HostCommand& host = split.host;
  Words command = CompilerOf(host);
  if (command.empty()) return llvm::createStringError("the command for " + input + " names no compiler");
  const bool is_c = fs::path(input).extension() == ".c" && !llvm::StringRef(command.back()).contains("++");
  const Language language = is_c ? Language::kC : Language::kCxx;
  command.back() = FindDriver(language);

  auto flags = HostFlags(host, language);
  if (!flags) return flags.takeError();
  llvm::append_range(command, *flags);
  llvm::SmallString<128> scratch_file;
  llvm::sys::fs::createUniquePath("hotforge-%%%%%%%%.h", scratch_file, /*MakeAbsolute=*/true);
  const llvm::FileRemover remover(scratch_file);
  if (UsesOpenMp(command) && !HostIsClang(host)) {
    auto remap = UseLockLayoutOfGcc(std::string(scratch_file));
    if (!remap) return remap.takeError();
    llvm::append_range(command, *remap);
  }
  llvm::append_range(command, split.cuda_flags);
  llvm::append_range(command, own_flags);
  command.insert(command.end(), {"-c", input});
  return Execute(command);
}

llvm::Expected<int> Launch(const Flags& flags) {
  const Words& words = flags.after_separator;
  if (words.empty()) return llvm::createStringError("--only needs a compiler's command after --");
  const auto input = llvm::find_if(words, [&](const std::string& word) {
    return llvm::any_of(flags.only, [&](const std::string& chosen) { return llvm::sys::fs::equivalent(chosen, word); });
  });
  if (input == words.end()) return Execute(words);
  auto host = ExpandResponseFiles(fs::current_path(), words);
  auto split = host ? SplitNvccCommand(*host) : host.takeError();
  if (!split) return split.takeError();
  return CompileWithDriver(*split, *input, OutputFlagsOf(split->host));
}

llvm::Expected<int> CompileBesideStub(const Flags& flags) {
  if (flags.input.empty() || flags.output.empty() || flags.stub.empty() || flags.database.empty()) {
    return llvm::createStringError("give either --only and a command, or a source with -o, --stub and --flags-from");
  }
  for (const std::string& written : {flags.output.getValue(), flags.stub.getValue(), flags.depfile.getValue()}) {
    if (llvm::sys::fs::equivalent(flags.input, written)) {
      return llvm::createStringError(written + " is the input; name another file");
    }
  }
  auto host = FindHostCommand(flags.database, flags.stub);
  auto split = host ? SplitNvccCommand(*host) : host.takeError();
  if (!split) return split.takeError();
  Words own_flags = flags.after_separator;
  own_flags.insert(own_flags.end(), {"-o", flags.output});
  if (!flags.depfile.empty()) own_flags.insert(own_flags.end(), {"-MD", "-MF", flags.depfile, "-MQ", flags.output});
  llvm::Expected<int> exit_code = CompileWithDriver(*split, flags.input, own_flags);
  if (!exit_code || *exit_code != 0) return exit_code;
  if (llvm::Error error =
          flags.depfile.empty() ? llvm::Error::success() : AddToDepfile(flags.depfile, flags.database)) {
    return error;
  }
  // C does not allow a file with no declaration.
  const auto write = [](llvm::raw_ostream& out) {
    return out << "typedef int HotforgeStub;\n", llvm::Error::success();
  };
  if (llvm::Error error = llvm::writeToOutput(flags.stub, write)) return error;
  return 0;
}

}  // namespace
}  // namespace hotforge::tools

int main(int argc, char** argv) {
  hotforge::tools::Flags flags;
  char** const separator = std::find(argv, argv + argc, std::string_view("--"));
  if (separator != argv + argc) flags.after_separator.assign(separator + 1, argv + argc);
  llvm::cl::HideUnrelatedOptions(flags.category);
  llvm::cl::ParseCommandLineOptions(
      static_cast<int>(separator - argv), argv,
      "Builds one file with hotforge-cc or hotforge-c++, and another compiler's flags.\n");
  return llvm::ExitOnError("hotforge-compile: ")(flags.only.empty() ? hotforge::tools::CompileBesideStub(flags)
                                                                    : hotforge::tools::Launch(flags));
}
