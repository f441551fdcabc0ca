#pragma once

#include <cstddef>
#include <hotforge/detail/key/key_printer.hpp>
#include <hotforge/specialization.hpp>
#include <string>
#include <vector>

namespace hotforge::detail {

/// Names the constants, dimensions and strides that `spec` leaves to run time.
inline std::vector<std::string> UnknownPositions(const Specialization& spec) {
  std::vector<std::string> positions;
  const auto add_dimensions = [&positions](Node node, const std::string& owner) {
    const char* const noun = node.kind() == NodeKind::kStrides ? "stride " : "dimension ";
    for (std::size_t d = 0; d < node.count(); ++d) {
      if (node.body()[d] != ~Word{0}) continue;
      positions.push_back(std::string(noun).append(std::to_string(d)).append(" of ").append(owner));
    }
  };
  for (std::size_t i = 0; i < spec.declaration().parameters.size(); ++i) {
    if (!spec.declaration().parameters[i].widenable) continue;
    const std::string argument = std::string("argument ").append(std::to_string(i));
    const Node node(KeyAccess::Words(spec, i).data());
    if (node.kind() == NodeKind::kUnknown) positions.push_back(argument);
    if (node.kind() == NodeKind::kShape) add_dimensions(node, argument);
    const Keyed keyed = spec.declaration().parameters[i].keyed;
    if (keyed == Keyed::kStrides) add_dimensions(Node(node.end()), argument);
    if (keyed != Keyed::kDynamic) continue;
    const Word* at = node.body();
    for (std::size_t item = 0; item < node.count(); ++item, at = Node(at).end()) {
      if (Node(at).children() == 0) continue;
      add_dimensions(Node(Node(at).body()),
                     std::string("item ").append(std::to_string(item)).append(" of ").append(argument));
    }
  }
  return positions;
}

/// Says what a widened variant leaves to run time, such as `dimension 1 of argument 0 varies; compiled f32[8,?,64]`.
inline std::string ExplainWidening(const Specialization& spec, bool from_store) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::string> positions = UnknownPositions(spec);
  if (positions.size() > kMostNamed + 1) {
    positions[kMostNamed] = std::to_string(positions.size() - kMostNamed) + " more";
    positions.resize(kMostNamed + 1);
  }
  std::string why = positions.empty() ? "another call's shape" : "";
  for (std::size_t i = 0; i < positions.size(); ++i) {
    why.append(i == 0 ? "" : i + 1 == positions.size() ? " and " : ", ").append(positions[i]);
  }
  why.append(positions.size() > 1 ? " vary; " : " varies; ").append(from_store ? "loaded" : "compiled");
  const char* separator = " ";
  for (std::size_t i = 0; i < spec.declaration().parameters.size(); ++i) {
    const auto words = KeyAccess::Words(spec, i);
    if (!words.empty()) why.append(std::exchange(separator, ", ")).append(KeyPrinter::Print(words));
  }
  return why;
}

}  // namespace hotforge::detail
