#include "compile_commands.hpp"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/StringSaver.h>

#include <filesystem>
#include <optional>

namespace hotforge::tools {
namespace {

namespace fs = std::filesystem;

/// One entry of a compile_commands.json.
struct Entry {
  std::string directory;
  std::string file;
  std::optional<std::string> command;
  std::optional<std::vector<std::string>> arguments;
};

// NOLINTNEXTLINE(readability-identifier-naming): LLVM finds it by this name.
bool fromJSON(const llvm::json::Value& value, Entry& entry, llvm::json::Path path) {
  llvm::json::ObjectMapper mapper(value, path);
  return mapper && mapper.map("directory", entry.directory) && mapper.map("file", entry.file) &&
         mapper.map("command", entry.command) && mapper.map("arguments", entry.arguments);
}

llvm::Expected<HostCommand> CommandOf(const Entry& entry) {
  if (entry.arguments) return ExpandResponseFiles(entry.directory, *entry.arguments);
  llvm::BumpPtrAllocator arena;
  llvm::StringSaver saver(arena);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(entry.command.value_or(""), saver, words);
  return ExpandResponseFiles(entry.directory, {words.begin(), words.end()});
}

bool Compiles(const Entry& entry, const std::string& file) {
  const fs::path listed = fs::path(entry.directory) / entry.file;
  return listed.filename() == fs::path(file).filename() &&
         fs::weakly_canonical(listed) == fs::weakly_canonical(fs::absolute(file));
}

/// CMake keeps a target's objects under `NAME.dir`, and Meson under `NAME.p`. It is empty for other layouts.
fs::path TargetFolderOf(const HostCommand& command) {
  const auto flag = llvm::find(command.words, "-o");
  if (command.words.end() - flag < 2) return {};
  fs::path folder = command.directory;
  for (const fs::path& part : fs::path(flag[1])) {
    folder /= part;
    if (part.extension() == ".dir" || part.extension() == ".p") return folder;
  }
  return {};
}

/// Meson names a precompiled header without its folder, since only the compiled form is on the include path. This puts
/// the header's own path in its place.
void FindPrecompiledHeaders(HostCommand& command, const std::vector<Entry>& entries) {
  const fs::path folder = TargetFolderOf(command);
  for (std::size_t i = 1; i < command.words.size(); ++i) {
    if (command.words[i - 1] != "-include" || fs::path(command.words[i]).has_parent_path()) continue;
    for (const Entry& entry : entries) {
      if (fs::path(entry.file).filename() != command.words[i]) continue;
      const std::optional<HostCommand> precompiles = llvm::expectedToOptional(CommandOf(entry));
      if (precompiles && TargetFolderOf(*precompiles) == folder)
        command.words[i] = fs::path(entry.directory) / entry.file;
    }
  }
}

}  // namespace

llvm::Expected<HostCommand> ExpandResponseFiles(const std::string& directory, const std::vector<std::string>& words) {
  llvm::BumpPtrAllocator arena;
  llvm::SmallVector<const char*> expanded;
  for (const std::string& word : words) expanded.push_back(word.c_str());
  llvm::cl::ExpansionContext expansion(arena, llvm::cl::TokenizeGNUCommandLine);
  if (llvm::Error error = expansion.setCurrentDir(directory).expandResponseFiles(expanded)) return error;
  return HostCommand{directory, {expanded.begin(), expanded.end()}};
}

llvm::Expected<HostCommand> FindHostCommand(const std::string& database, const std::string& input,
                                            const std::string& output) {
  const auto text = llvm::MemoryBuffer::getFile(database);
  if (!text) return llvm::createFileError(database, text.getError());
  auto entries = llvm::json::parse<std::vector<Entry>>((*text)->getBuffer(), "commands");
  if (!entries) return llvm::createFileError(database, entries.takeError());
  const auto of_output = llvm::find_if(*entries, [&](const Entry& entry) { return Compiles(entry, output); });
  if (of_output == entries->end()) return llvm::createStringError(database + " has no command that compiles " + output);
  llvm::Expected<HostCommand> command = CommandOf(*of_output);
  if (!command || TargetFolderOf(*command).empty()) return command;
  for (const Entry& entry : *entries) {
    if (!Compiles(entry, input)) continue;
    llvm::Expected<HostCommand> own = CommandOf(entry);
    if (!own) return own;
    if (TargetFolderOf(*own) == TargetFolderOf(*command)) *command = std::move(*own);
  }
  FindPrecompiledHeaders(*command, *entries);
  return command;
}

llvm::Error AddToDepfile(const std::string& depfile, const std::string& database) {
  const auto rule = llvm::MemoryBuffer::getFile(depfile);
  if (!rule) return llvm::createFileError(depfile, rule.getError());
  return llvm::writeToOutput(depfile, [&](llvm::raw_ostream& out) {
    out << (*rule)->getBuffer().rtrim() << ' ';
    for (const char c : database) out << (c == ' ' || c == '#' ? "\\" : "") << (c == '$' ? "$" : "") << c;
    out << '\n';
    return llvm::Error::success();
  });
}

}  // namespace hotforge::tools
