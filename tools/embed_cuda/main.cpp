#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <fstream>
#include <hotforge/detail/base/text.hpp>
#include <iostream>

#include "gather.hpp"

namespace hotforge::embed_cuda {
namespace {

namespace fs = std::filesystem;

constexpr const char* kUsage =
    "Usage: hotforge-embed-cuda SOURCE OUTPUT [FOLDER...]\n"
    "Writes a C++ header that holds a CUDA source and its own headers, which are those beside it and in the folders.\n"
    "For saxpy.cu it defines hotforge::cuda::embedded::saxpy_cu(kernel). OUTPUT.d lists the files that were read.\n";

std::string Literal(const std::string& text) {
  // Two question marks could start a trigraph.
  return absl::StrCat("\"", absl::StrReplaceAll(absl::CEscape(text), {{"?", "\\?"}}), "\"");
}

std::string FunctionName(const fs::path& source) {
  std::string name = source.filename();
  std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(static_cast<unsigned char>(c)); }, '_');
  return absl::ascii_isalpha(static_cast<unsigned char>(name[0])) ? name : "file_" + name;
}

// The function is static, since two targets of one program may each have a file of this name.
std::string HeaderFor(const fs::path& source, const Gathered& gathered) {
  std::string text = absl::StrCat(
      "// hotforge-embed-cuda wrote this file.\n#pragma once\n#pragma GCC system_header\n\n"
      "#include <hotforge/cuda/source.hpp>\n\nnamespace hotforge::cuda::embedded {\n\nstatic inline Source ",
      FunctionName(source), "(std::string kernel) {\n  Source source = FromCuda(std::string(", Literal(gathered.text),
      "), std::move(kernel));\n");
  for (const auto& [name, header] : gathered.headers)
    absl::StrAppend(&text, "  source.headers[", Literal(name), "] = ", Literal(header), ";\n");
  return text + "  return source;\n}\n\n}  // namespace hotforge::cuda::embedded\n";
}

std::string RuleFor(const fs::path& output, const Gathered& gathered) {
  const auto escaped = [](const fs::path& path) {
    return absl::StrReplaceAll(path.string(), {{" ", "\\ "}, {"#", "\\#"}, {"$", "$$"}});
  };
  std::string rule = escaped(output) + ':';
  for (const fs::path& file : gathered.files) absl::StrAppend(&rule, " ", escaped(file));
  return rule + '\n';
}

absl::Status Write(const fs::path& path, const std::string& text) {
  if (std::ofstream(path, std::ios::binary) << text << std::flush) return absl::OkStatus();
  return absl::UnavailableError(detail::Quoted(path.string()) + " cannot be written");
}

absl::Status Embed(const fs::path& source, const fs::path& output, std::span<const fs::path> folders) {
  const absl::StatusOr<Gathered> gathered = Gather(source, folders);
  if (!gathered.ok()) return gathered.status();
  std::error_code unused;
  if (std::ranges::any_of(gathered->files, [&](const fs::path& file) { return fs::equivalent(file, output, unused); }))
    return absl::InvalidArgumentError("the output " + detail::Quoted(output.string()) + " is one of the inputs");
  const absl::Status status = Write(output.string() + ".d", RuleFor(output, *gathered));
  return status.ok() ? Write(output, HeaderFor(source, *gathered)) : status;
}

}  // namespace
}  // namespace hotforge::embed_cuda

int main(int argc, char** argv) {
  const std::vector<std::filesystem::path> paths(argv + 1, argv + argc);
  if (paths.size() < 2) {
    const bool was_asked = paths.size() == 1 && (paths[0] == "--help" || paths[0] == "-h");
    (was_asked ? std::cout : std::cerr) << hotforge::embed_cuda::kUsage;
    return was_asked ? 0 : 1;
  }
  const absl::Status status = hotforge::embed_cuda::Embed(paths[0], paths[1], std::span(paths).subspan(2));
  if (!status.ok()) std::cerr << "hotforge-embed-cuda: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
