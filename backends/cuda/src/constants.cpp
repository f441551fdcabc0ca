#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "codegen.hpp"

namespace hotforge::cuda::detail {
namespace {

using hotforge::detail::Node;
using hotforge::detail::NodeKind;

const char* TypeName(ElementType type) {
  constexpr std::array kNames{"",
                              "bool",
                              "signed char",
                              "short",
                              "int",
                              "long long",
                              "unsigned char",
                              "unsigned short",
                              "unsigned",
                              "unsigned long long",
                              "",
                              "",
                              "float",
                              "double"};
  return kNames.at(static_cast<std::size_t>(type));
}

/// Writes a number as a C++ expression of its bits, so that no digit is lost and no user text reaches the source.
std::string Literal(ElementType type, const void* bytes) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, SizeOf(type));
  if (type == ElementType::kF32) return absl::StrFormat("__builtin_bit_cast(float, 0x%xU)", bits);
  if (type == ElementType::kF64) return absl::StrFormat("__builtin_bit_cast(double, 0x%xULL)", bits);
  return absl::StrFormat("static_cast<%s>(0x%xULL)", TypeName(type), bits);
}

/// Defines an array of the node's elements. It ends with an extra zero, because an array cannot be empty and a string
/// needs its NUL.
std::string ArrayOf(const char* name, const char* type_name, ElementType type, Node node) {
  std::string text = absl::StrCat("constexpr __device__ ", type_name, " ", name, "[] = {");
  const auto* bytes = reinterpret_cast<const std::byte*>(node.body());
  for (std::size_t i = 0; i < node.count(); ++i) {
    absl::StrAppend(&text, node.kind() == NodeKind::kText ? "(char)" : "", Literal(type, bytes + i * SizeOf(type)),
                    ",");
  }
  return text + "0};";
}

bool HasSignallingNan(Node node) {
  const auto any = [](auto values) {
    return std::ranges::any_of(values, [](auto value) { return issignaling(value); });
  };
  if (node.kind() != NodeKind::kScalar && node.kind() != NodeKind::kElements) return false;
  return (node.type() == ElementType::kF32 && any(node.Payload<float>())) ||
         (node.type() == ElementType::kF64 && any(node.Payload<double>()));
}

std::string ShapeDefinitions(Node node, bool known) {
  return absl::StrCat("constexpr int rank = ", node.count(), "; ",
                      known ? ArrayOf("extents", "long long", ElementType::kI64, node) : "",
                      ArrayOf("known_extents", "long long", ElementType::kI64, node),
                      " constexpr __device__ long long extent_or(int d, long long given) "
                      "{ return known_extents[d] >= 0 ? known_extents[d] : given; }");
}

/// Writes the definitions for one parameter. A value that is left to run time is not defined, so that a kernel which
/// relies on it fails to compile.
std::string Definitions(Node node, bool known) {
  const std::string size = absl::StrCat("constexpr long long size = ", node.count(), "; ");
  switch (node.kind()) {
    case NodeKind::kScalar:
      return absl::StrCat("constexpr ", TypeName(node.type()), " value = ", Literal(node.type(), node.body()),
                          "; template <class T> constexpr __device__ T value_or(T) { return static_cast<T>(value); }");
    case NodeKind::kUnknown: return "template <class T> constexpr __device__ T value_or(T given) { return given; }";
    case NodeKind::kText: return size + ArrayOf("values", "char", node.type(), node);
    case NodeKind::kElements: return size + ArrayOf("values", TypeName(node.type()), node.type(), node);
    case NodeKind::kShape: return ShapeDefinitions(node, known);
    default: return "";
  }
}

}  // namespace

absl::StatusOr<std::string> WriteConstants(const Specialization& spec) {
  std::string text =
      "namespace hotforge {\ntemplate <class T, int Rank> struct View { T* data; long long extents[Rank]; };\n";
  const std::vector<Parameter>& parameters = spec.declaration().parameters;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].keyed != Keyed::kValue && parameters[i].keyed != Keyed::kExtents) continue;
    const Node node(hotforge::detail::KeyAccess::Words(spec, i).data());
    if (HasSignallingNan(node)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "argument ", i, " has a signalling NaN, which NVRTC would make quiet; pass its bits as an integer"));
    }
    absl::StrAppend(&text, "namespace arg", i, " { constexpr bool known = ", spec.IsKnown(i) ? "true; " : "false; ",
                    Definitions(node, spec.IsKnown(i)), " }\n");
  }
  return text + "}\n";
}

}  // namespace hotforge::cuda::detail
