#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <hotforge/backend.hpp>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "image.hpp"

namespace hotforge::cpu::detail {

/// A constant that holds no address, such as a string literal.
struct PlainConstant {
  std::string name;
  std::size_t alignment;
  std::string bytes;

  auto operator<=>(const PlainConstant&) const = default;
};

/// Says which line the code from `offset` up to the next SourceLine came from.
struct SourceLine {
  std::uint64_t offset;  // It counts from the start of the section `.text`.
  std::uint32_t line;
  std::string file;
};

/// What a compile produces. It is a plain value.
///
/// The host may keep the address of a literal, a table or a function after the code has been unloaded. So whatever
/// could be kept is left out of `image`, which imports it, and is loaded once for the life of the process.
struct Compiled {
  Image image;
  std::vector<PlainConstant> permanent_constants;
  std::optional<Image> permanent_image;  // It has the functions, and the constants that hold addresses.
  std::string ir;                        // The two texts are empty unless the options ask for them.
  std::string assembly;
  std::map<std::string, std::uint32_t> host_symbols;  // It gives the HostGraph's symbol for a name that is imported.
  std::vector<SourceLine> lines;                      // They are kept for perf. The last one marks the end of the code.
  std::string not_folded;
  std::string warning;
  std::vector<std::string> features;  // These are all that a processor has, if the options named one.
};

/// What the compiler hands over. The object file is only for the hook `after_codegen`.
struct CompilerOutput {
  Artifact artifact;
  std::string object;
};

/// Returns bytes that are equal only for equal images.
std::string Encode(const Image& image);

Artifact ToArtifact(const Compiled& compiled);
/// Returns nothing if the artifact is damaged.
std::optional<Compiled> FromArtifact(std::string_view artifact);

}  // namespace hotforge::cpu::detail
