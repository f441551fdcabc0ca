#include "compiled.hpp"

#include <absl/strings/numbers.h>

#include <array>
#include <bit>
#include <concepts>
#include <hotforge/detail/base/parts.hpp>

namespace hotforge::cpu::detail {

using hotforge::detail::AppendPart;
using hotforge::detail::JoinParts;
using hotforge::detail::SplitParts;

namespace {

/// Reads a list whose items have `N` fields each. It returns false if one is malformed, or if `read` does.
template <std::size_t N>
bool ReadList(std::string_view list, std::predicate<const std::array<std::string_view, N>&> auto read) {
  while (!list.empty()) {
    const auto fields = SplitParts<N>(hotforge::detail::TakePart(list).value_or(""));
    if (!fields || !read(*fields)) return false;
  }
  return true;
}

bool ReadNumber(std::string_view text, std::integral auto& number) {
  return absl::SimpleAtoi(std::string(text), &number);
}

}  // namespace

Artifact ToArtifact(const Compiled& compiled) {
  std::string constants;
  for (const PlainConstant& constant : compiled.permanent_constants) {
    AppendPart(constants, JoinParts({constant.name, std::to_string(constant.alignment), constant.bytes}));
  }
  std::string symbols;
  for (const auto& [name, symbol] : compiled.host_symbols)
    AppendPart(symbols, JoinParts({name, std::to_string(symbol)}));
  std::string lines;
  for (const SourceLine& line : compiled.lines) {
    AppendPart(lines, JoinParts({std::to_string(line.offset), std::to_string(line.line), line.file}));
  }
  return JoinParts({compiled.object, constants, compiled.permanent_object, compiled.ir, compiled.assembly, symbols,
                    lines, compiled.not_folded, compiled.warning});
}

std::optional<Compiled> FromArtifact(std::string_view artifact) {
  const auto parts = SplitParts<9>(artifact);
  if (!parts) return std::nullopt;
  const auto [object, constants, permanent_object, ir, assembly, symbols, lines, not_folded, warning] = *parts;
  Compiled compiled{std::string(object),
                    {},
                    std::string(permanent_object),
                    std::string(ir),
                    std::string(assembly),
                    {},
                    {},
                    std::string(not_folded),
                    std::string(warning)};
  const auto read_constant = [&compiled](const auto& fields) {
    PlainConstant& constant =
        compiled.permanent_constants.emplace_back(PlainConstant{std::string(fields[0]), 0, std::string(fields[2])});
    return ReadNumber(fields[1], constant.alignment) && std::has_single_bit(constant.alignment);
  };
  const auto read_symbol = [&compiled](const auto& fields) {
    return ReadNumber(fields[1], compiled.host_symbols[std::string(fields[0])]);
  };
  const auto read_line = [&compiled](const auto& fields) {
    SourceLine& line = compiled.lines.emplace_back(SourceLine{0, 0, std::string(fields[2])});
    return ReadNumber(fields[0], line.offset) && ReadNumber(fields[1], line.line);
  };
  const bool whole =
      ReadList<3>(constants, read_constant) && ReadList<2>(symbols, read_symbol) && ReadList<3>(lines, read_line);
  return whole ? std::optional(std::move(compiled)) : std::nullopt;
}

}  // namespace hotforge::cpu::detail
