#include "compiled.hpp"

#include <absl/strings/numbers.h>

#include <bit>
#include <hotforge/detail/base/parts.hpp>

namespace hotforge::cpu::detail {

using hotforge::detail::AppendPart;
using hotforge::detail::JoinParts;
using hotforge::detail::SplitParts;

Artifact ToArtifact(const Compiled& compiled) {
  std::string constants;
  for (const PlainConstant& constant : compiled.permanent_constants) {
    AppendPart(constants, JoinParts({constant.name, std::to_string(constant.alignment), constant.bytes}));
  }
  return JoinParts({compiled.object, constants, compiled.permanent_object, compiled.ir, compiled.assembly});
}

std::optional<Compiled> FromArtifact(std::string_view artifact) {
  const auto parts = SplitParts<5>(artifact);
  if (!parts) return std::nullopt;
  auto [object, constants, permanent_object, ir, assembly] = *parts;
  Compiled compiled{std::string(object), {}, std::string(permanent_object), std::string(ir), std::string(assembly)};
  while (!constants.empty()) {
    const auto fields = SplitParts<3>(hotforge::detail::TakePart(constants).value_or(""));
    std::size_t alignment = 0;
    if (!fields || !absl::SimpleAtoi(std::string((*fields)[1]), &alignment) || !std::has_single_bit(alignment)) {
      return std::nullopt;
    }
    compiled.permanent_constants.push_back({std::string((*fields)[0]), alignment, std::string((*fields)[2])});
  }
  return compiled;
}

}  // namespace hotforge::cpu::detail
