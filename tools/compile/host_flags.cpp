#include "host_flags.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>

#include <filesystem>
#include <optional>
#include <set>

#include "run.hpp"
#include "tool_config.hpp"
#include "word_lists.hpp"

namespace hotforge::tools {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr llvm::StringRef kTakeAPath = "-I -isystem -iquote -idirafter -include -imacros -isysroot --sysroot";
constexpr llvm::StringRef kTakeAValue =
    "-D -U -o -x -MF -MT -MQ -MJ -target -include-pch -iprefix -iwithprefix -Xclang -Xpreprocessor -Xassembler "
    "-Xlinker -mllvm --param -L -l -B -u -z -dumpdir -dumpbase -aux-info --serialize-diagnostics";
// These name outputs, bear on diagnostics, or tune one compiler's optimizer or instrumentation.
constexpr llvm::StringRef kLeftOut =
    "-c -o* -x* -M* -pipe -v -save-temps* -dump* -aux-info -mllvm -Xassembler -Xlinker -L* -l* -B* -u -z -specs* "
    "-include-pch -fpch* -fno-pch* -fuse-* -fdeps* -fmodules-ts -fmodule-mapper* "
    "-W* -pedantic* -fdiagnostics* -fcolor* -fmessage* -fmax-errors* -ferror-limit* -ftime* -fdump* "
    "-fopt-info* -fsave* --serialize-diagnostics "
    "--param* -flto* -fno-lto -ffat-lto* -fwhole-program* -fvirtual-function-elimination -finline* "
    "-funroll* -fno-unroll* -ftree-* -fno-tree-* -fno-jump-tables -fplugin* -fpass-plugin* "
    "-p --coverage -fprofile* -fcoverage* -ftest-coverage -fcs-profile* -fauto-profile* -fsanitize* "
    "-fno-sanitize* -fstack* -fsplit-stack -finstrument* -fxray* -fpatchable* -mfentry "
    "-mrecord-mcount -mnop-mcount -mindirect-branch* -mfunction-return* -mretpoline*";

// These match one of those patterns, but are passed on.
constexpr llvm::StringRef kKept = "-Wp,-D* -Wp,-U* -fstack-protector* -fstack-clash-protection -fdiagnostics-color*";

// GCC's flags that change a layout or a result, but no macro.
constexpr llvm::StringRef kChangeMeaning =
    "-fsingle-precision-constant -funsigned-bitfields -fno-signed-bitfields -fsso-struct* -fnon-call-exceptions "
    "-fcx-* -fpcc-struct-return -fstrong-eval-order* -fpack-struct* -mabi* -malign-double -mms-bitfields "
    "-mlong-double* "
    "-mpc32 -mpc64";

/// Groups the words that follow the compiler's name, each flag with its value. Files to compile are left out.
std::vector<Words> GroupFlags(const Words& words) {
  std::vector<Words> flags;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const llvm::StringRef word = words[i];
    if (!word.starts_with("-") || word == "--") continue;
    flags.push_back({words[i]});
    if ((IsIn(kTakeAPath, word) || IsIn(kTakeAValue, word)) && i + 1 < words.size()) {
      flags.back().push_back(words[++i]);
      // Clang's own front-end flags have a value of their own after another -Xclang.
      const bool has_value = word == "-Xclang" && IsIn("-include -include-pch -load", words[i]) && i + 2 < words.size();
      if (has_value) flags.back().insert(flags.back().end(), {words[i + 1], words[i + 2]}), i += 2;
      continue;
    }
    for (const llvm::StringRef option : llvm::split(kTakeAPath, ' ')) {
      if (llvm::StringRef path = word; path.consume_front(option) && !path.empty()) {
        flags.back() = {option.str(), (option == "--sysroot" ? path.drop_front() : path).str()};
      }
    }
  }
  return flags;
}

/// Returns what to give Clang in place of one of the host's flags, which may be nothing.
Words Translate(Words flag, const std::string& directory) {
  const llvm::StringRef name = flag.front();
  if (name == "-Ofast") return {"-O3"};
  if (IsIn(kLeftOut, name) && !IsIn(kKept, name)) return {};
  if (name == "-Xclang" && flag.size() > 1 && IsIn("-include-pch -load -fno-pch* -fcolor*", flag[1])) return {};
  if (IsIn(kTakeAPath, name) && flag.size() > 1) {
    if (const fs::path path = fs::path(directory) / flag[1]; fs::exists(path)) flag[1] = path.string();
    // Otherwise Clang would take a header that was precompiled with other flags, or by another compiler.
    if (name == "-include") return {"-Xclang", "-include", "-Xclang", flag[1]};
  }
  return flag;
}

/// Returns the part of the optimization level and the sanitizers that has meaning. A later flag undoes an earlier one.
Words ImpliedFlags(const std::vector<Words>& flags) {
  llvm::StringRef level;
  std::set<llvm::StringRef> sanitizers;
  for (const Words& flag : flags) {
    const auto [name, list] = llvm::StringRef(flag.front()).split('=');
    if (name.starts_with("-O")) level = name;
    for (const llvm::StringRef sanitizer : llvm::split(list, ',')) {
      if (name == "-fsanitize") sanitizers.insert(sanitizer);
      if (name == "-fno-sanitize") sanitizer == "all" ? sanitizers.clear() : void(sanitizers.erase(sanitizer));
    }
  }
  Words implied;
  if (level == "-Ofast") implied.emplace_back("-ffast-math");
  // Libraries change their layouts under these.
  if (sanitizers.contains("address")) implied.insert(implied.end(), {"-fsanitize=address", "-D__SANITIZE_ADDRESS__"});
  if (sanitizers.contains("thread")) {
    // GCC's run-time library lacks the functions that the last flag turns off.
    implied.insert(implied.end(),
                   {"-fsanitize=thread", "-D__SANITIZE_THREAD__", "-mllvm", "-tsan-instrument-memintrinsics=0"});
  }
  if (sanitizers.contains("memory")) implied.emplace_back("-fsanitize=memory");
  return implied;
}

/// A cross compiler has its target built in, but Clang must be told. It returns nothing for any other compiler.
Words TargetFlags(const HostCommand& command) {
  Words query = CompilerOf(command);
  if (query.empty()) return {};
  query.emplace_back("-dumpmachine");
  const std::string target = llvm::StringRef(OutputOf(query).value_or("")).trim().str();
  const llvm::Triple::ArchType machine = llvm::Triple(target).getArch();
  const bool is_other =
      machine != llvm::Triple::UnknownArch && machine != llvm::Triple(llvm::sys::getDefaultTargetTriple()).getArch();
  return is_other ? Words{"--target=" + target} : Words{};
}

/// Returns the macros that a compiler defines for an empty file, or nothing if it fails.
std::optional<std::string> MacrosOf(Words command, Language language) {
  command.insert(command.end(), {"-dM", "-E", "-x", language == Language::kC ? "c" : "c++", "/dev/null"});
  const std::optional<std::string> text = OutputOf(command);
  if (!text) return std::nullopt;
  auto lines = llvm::to_vector(llvm::split(*text, '\n'));
  llvm::sort(lines);
  return llvm::join(lines, "\n");
}

/// Only such a flag can be one that Clang lacks. The others name macros and files.
bool IsAboutTheLanguage(const Words& flag) { return flag.size() == 1 && !IsIn("-D* -U* -Wp,*", flag.front()); }

bool ClangTakes(const Words& target, Words flags, Language language) {
  flags.insert(flags.begin(), target.begin(), target.end());
  if (language == Language::kCxx) flags.insert(flags.begin(), "-std=c++20");
  flags.insert(flags.begin(), {kClang, "-Werror", "-Wno-overriding-option", "-Wno-unused-command-line-argument"});
  return MacrosOf(std::move(flags), language).has_value();
}

/// Asks the host's own compiler whether it would define the same macros without the flag.
bool IsHarmlessToDrop(const std::string& flag, const HostCommand& command, const Words& all, Language language) {
  if (IsIn(kChangeMeaning, flag)) return false;
  Words with = CompilerOf(command);
  if (with.empty()) return false;
  llvm::append_range(with, all);
  Words without = with;
  std::erase(without, flag);
  const std::optional<std::string> macros = MacrosOf(with, language);
  return macros && macros == MacrosOf(without, language);
}

}  // namespace

llvm::Expected<std::vector<std::string>> HostFlags(const HostCommand& command, Language language) {
  std::vector<Words> flags = GroupFlags(command.words);
  // These come first, so that the explicit flags win.
  Words target = TargetFlags(command);
  Words result = target;
  llvm::append_range(result, ImpliedFlags(flags));
  Words about_language;
  for (Words& flag : flags) {
    flag = Translate(flag, command.directory);
    if (IsAboutTheLanguage(flag)) about_language.push_back(flag.front());
    if (IsIn("--target=* -target", flag.empty() ? "" : flag.front())) target = flag;
  }
  const bool takes_all = ClangTakes(target, about_language, language);
  for (const Words& flag : flags) {
    if (takes_all || !IsAboutTheLanguage(flag) || ClangTakes(target, flag, language)) {
      llvm::append_range(result, flag);
    } else if (!IsHarmlessToDrop(flag.front(), command, about_language, language)) {
      return llvm::createStringError(
          "the host is compiled with " + flag.front() +
          ", which Clang lacks, so the kernel would differ from the host's function; compile "
          "this file without that flag");
    }
  }
  return result;
}

Words OutputFlagsOf(const HostCommand& command) {
  Words found;
  for (const Words& flag : GroupFlags(command.words)) {
    if (IsIn("-o* -M*", flag.front())) llvm::append_range(found, flag);
  }
  return found;
}

Words CompilerOf(const HostCommand& command) {
  return {command.words.begin(), llvm::find_if(command.words, [](const auto& word) { return word.starts_with('-'); })};
}

bool HostIsClang(const HostCommand& command) {
  const Words compiler = CompilerOf(command);
  return !compiler.empty() &&
         llvm::StringRef(MacrosOf(compiler, Language::kC).value_or("")).contains("#define __clang__ ");
}

}  // namespace hotforge::tools
