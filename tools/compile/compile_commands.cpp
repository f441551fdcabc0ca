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

/// What a compile_commands.json says of one file.
struct Listing {
  std::string directory;
  std::string file;
  std::optional<std::string> command;
  std::optional<std::vector<std::string>> arguments;
};

// NOLINTNEXTLINE(readability-identifier-naming): LLVM finds it by this name.
bool fromJSON(const llvm::json::Value& value, Listing& listing, llvm::json::Path path) {
  llvm::json::ObjectMapper mapper(value, path);
  return mapper && mapper.map("directory", listing.directory) && mapper.map("file", listing.file) &&
         mapper.map("command", listing.command) && mapper.map("arguments", listing.arguments);
}

llvm::Expected<HostCommand> CommandOf(const Listing& listing) {
  if (listing.arguments) return ExpandResponseFiles(listing.directory, *listing.arguments);
  llvm::BumpPtrAllocator arena;
  llvm::StringSaver saver(arena);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(listing.command.value_or(""), saver, words);
  return ExpandResponseFiles(listing.directory, {words.begin(), words.end()});
}

bool Compiles(const Listing& listing, const std::string& file) {
  const fs::path listed = fs::path(listing.directory) / listing.file;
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
void FindPrecompiledHeaders(HostCommand& command, const std::vector<Listing>& listings) {
  const fs::path folder = TargetFolderOf(command);
  for (std::size_t i = 1; i < command.words.size(); ++i) {
    if (command.words[i - 1] != "-include" || fs::path(command.words[i]).has_parent_path()) continue;
    for (const Listing& listing : listings) {
      if (fs::path(listing.file).filename() != command.words[i]) continue;
      const std::optional<HostCommand> precompiles = llvm::expectedToOptional(CommandOf(listing));
      if (precompiles && TargetFolderOf(*precompiles) == folder)
        command.words[i] = fs::path(listing.directory) / listing.file;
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

llvm::Expected<HostCommand> FindHostCommand(const std::string& database, const std::string& stub) {
  const auto text = llvm::MemoryBuffer::getFile(database);
  if (!text) return llvm::createFileError(database, text.getError());
  auto listings = llvm::json::parse<std::vector<Listing>>((*text)->getBuffer(), "commands");
  if (!listings) return llvm::createFileError(database, listings.takeError());
  const auto of_stub = llvm::find_if(*listings, [&](const Listing& listing) { return Compiles(listing, stub); });
  if (of_stub == listings->end()) return llvm::createStringError(database + " has no command that compiles " + stub);
  llvm::Expected<HostCommand> command = CommandOf(*of_stub);
  if (!command || TargetFolderOf(*command).empty()) return command;
  FindPrecompiledHeaders(*command, *listings);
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
