#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "lowered.hpp"

namespace hotforge::cuda::detail {
namespace {

using hotforge::detail::Node;
using hotforge::detail::NodeKind;
using Form = ValueType::Form;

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
                      " constexpr __device__ long long extent_or(int hf_axis, long long hf_given) "
                      "{ return known_extents[hf_axis] >= 0 ? known_extents[hf_axis] : hf_given; }");
}

/// Writes the definitions for one parameter. A value that is left to run time is not defined, so that a kernel which
/// relies on it fails to compile.
std::string Definitions(Node node, bool known) {
  const std::string size = absl::StrCat("constexpr long long size = ", node.count(), "; ");
  switch (node.kind()) {
    case NodeKind::kScalar:
      return absl::StrCat(
          "constexpr ", TypeName(node.type()), " value = ", Literal(node.type(), node.body()),
          "; template <class Hf> constexpr __device__ Hf value_or(Hf) { return static_cast<Hf>(value); }");
    case NodeKind::kUnknown:
      return "template <class Hf> constexpr __device__ Hf value_or(Hf hf_given) { return hf_given; }";
    case NodeKind::kText: return size + ArrayOf("values", "char", node.type(), node);
    case NodeKind::kElements: return size + ArrayOf("values", TypeName(node.type()), node.type(), node);
    case NodeKind::kShape: return ShapeDefinitions(node, known);
    default: return "";
  }
}

/// Adds what the key says of the bytes that are passed for the kernel's next parameter.
void AddKnownBytes(Node node, Lowered& unit) {
  const std::size_t parameter = unit.parameter_count;
  if (node.kind() == NodeKind::kScalar) {
    unit.known.push_back({parameter, SizeOf(node.type()), 0, SizeOf(node.type()), *node.body()});
  } else if (node.kind() == NodeKind::kShape) {
    // A view is a pointer and then its extents.
    constexpr std::size_t kWord = sizeof(std::int64_t);
    for (std::size_t d = 0; d < node.count(); ++d) {
      if (static_cast<std::int64_t>(node.body()[d]) != kUnknownExtent)
        unit.known.push_back({parameter, kWord * (1 + node.count()), kWord * (1 + d), kWord, node.body()[d]});
    }
  }
}

}  // namespace

absl::Status AddConstants(const Specialization& spec, Lowered& unit) {
  const hotforge::detail::FullDeclaration& declaration = *hotforge::detail::KeyAccess::SharedDeclaration(spec);
  for (std::size_t i = 0; i < declaration.parameters.size(); ++i) {
    const Parameter& parameter = declaration.parameters[i];
    // This agrees with the concept KernelParameter.
    const bool is_passed = i > 0 && declaration.is_trivially_copyable[i] && parameter.type.form != Form::kSequence;
    if (parameter.keyed == Keyed::kValue || parameter.keyed == Keyed::kExtents) {
      const Node node(hotforge::detail::KeyAccess::Words(spec, i).data());
      if (HasSignallingNan(node) && !unit.source.is_ptx) {
        return absl::InvalidArgumentError(absl::StrCat(
            "argument ", i, " has a signalling NaN, which NVRTC would make quiet; pass its bits as an integer"));
      }
      absl::StrAppend(&unit.constants, "namespace hotforge { namespace arg", i,
                      " { constexpr bool known = ", spec.IsKnown(i) ? "true; " : "false; ",
                      Definitions(node, spec.IsKnown(i)), " } }\n");
      if (is_passed) AddKnownBytes(node, unit);
      // Only a ConstBlockLaunch is both a launch and a constant.
      if (i == 0 && node.kind() == NodeKind::kElements && node.type() == ElementType::kI64 && node.count() == 3) {
        const std::span block = node.Payload<std::int64_t>();
        unit.launch.block = {block[0], block[1], block[2]};
      }
    }
    unit.parameter_count += is_passed ? 1 : 0;
  }
  return absl::OkStatus();
}

}  // namespace hotforge::cuda::detail
