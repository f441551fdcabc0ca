#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "lowered.hpp"

namespace hotforge::cuda::detail {
namespace {

using hotforge::detail::Node;
using hotforge::detail::NodeKind;
using Form = ValueType::Form;

/// Returns the type of the parts that a number is written in, where NVRTC has no built-in type for the whole.
ElementType PartOf(ElementType type) {
  switch (type) {
    case ElementType::kF16:
    case ElementType::kBF16: return ElementType::kU16;
    case ElementType::kC64: return ElementType::kF32;
    case ElementType::kC128: return ElementType::kF64;
    case ElementType::kI128:
    case ElementType::kU128: return ElementType::kU64;
    default: return type;
  }
}

std::size_t CountParts(Node node) { return node.count() * SizeOf(node.type()) / SizeOf(PartOf(node.type())); }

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

/// Defines an array of the numbers at `values`. It ends with an extra zero, because an array cannot be empty and a
/// string needs its NUL.
std::string ArrayOf(const char* name, const char* type_name, ElementType type, const void* values, std::size_t count) {
  std::string text = absl::StrCat("constexpr __device__ ", type_name, " ", name, "[] = {");
  const bool is_text = std::string_view(type_name) == "char";
  for (std::size_t i = 0; i < count; ++i) {
    absl::StrAppend(&text, is_text ? "(char)" : "",
                    Literal(type, static_cast<const std::byte*>(values) + i * SizeOf(type)), ",");
  }
  return text + "0};";
}

std::string ArrayOf(const char* name, std::span<const std::int64_t> values) {
  return ArrayOf(name, "long long", ElementType::kI64, values.data(), values.size());
}

std::string ArrayOfParts(Node node) {
  const ElementType part = PartOf(node.type());
  return absl::StrCat(
      "constexpr long long size = ", node.count(), "; ",
      ArrayOf("values", node.kind() == NodeKind::kText ? "char" : TypeName(part), part, node.body(), CountParts(node)));
}

bool HasSignallingNan(Node node) {
  const auto any = [node](const auto* values) {
    return std::any_of(values, values + CountParts(node), [](auto value) { return issignaling(value); });
  };
  if (node.kind() != NodeKind::kScalar && node.kind() != NodeKind::kElements) return false;
  return (PartOf(node.type()) == ElementType::kF32 && any(node.Payload<float>().data())) ||
         (PartOf(node.type()) == ElementType::kF64 && any(node.Payload<double>().data()));
}

std::string ShapeDefinitions(Node node, bool known) {
  return absl::StrCat("constexpr int rank = ", node.count(), "; ",
                      known ? ArrayOf("extents", node.Payload<std::int64_t>()) : "",
                      ArrayOf("known_extents", node.Payload<std::int64_t>()),
                      " constexpr __device__ long long extent_or(int hf_axis, long long hf_given) "
                      "{ return known_extents[hf_axis] >= 0 ? known_extents[hf_axis] : hf_given; }");
}

/// Writes the definitions for one parameter. A value that is left to run time is not defined, so that a kernel which
/// relies on it fails to compile.
std::string Definitions(Node node, bool known) {
  constexpr const char* kAsGiven =
      "template <class Hf> constexpr __device__ Hf value_or(Hf hf_given) { return hf_given; }";
  switch (node.kind()) {
    case NodeKind::kScalar:
      if (PartOf(node.type()) != node.type()) return ArrayOfParts(node) + kAsGiven;
      return absl::StrCat(
          "constexpr ", TypeName(node.type()), " value = ", Literal(node.type(), node.body()),
          "; template <class Hf> constexpr __device__ Hf value_or(Hf) { return static_cast<Hf>(value); }");
    case NodeKind::kUnknown: return kAsGiven;
    case NodeKind::kText:
    case NodeKind::kElements: return ArrayOfParts(node);
    case NodeKind::kShape: return ShapeDefinitions(node, known);
    default: return "";
  }
}

/// Adds what the key says of the bytes that are passed for the kernel's next parameter.
void AddKnownBytes(Node node, std::span<const std::int64_t> strides, Lowered& unit) {
  constexpr std::size_t kWord = sizeof(std::int64_t);
  const std::size_t parameter = unit.parameter_count;
  if (node.kind() == NodeKind::kScalar) {
    const std::size_t size = SizeOf(node.type());
    for (std::size_t at = 0; at < size; at += kWord) {
      unit.known.push_back({parameter, size, at, std::min(size, kWord), node.body()[at / kWord]});
    }
  } else if (node.kind() == NodeKind::kShape) {
    // A view is a pointer, then its extents, and then any strides.
    const std::size_t size = kWord * (1 + node.count() + strides.size());
    std::size_t at = 0;
    const auto add = [&](std::span<const std::int64_t> numbers, std::int64_t unknown) {
      for (const std::int64_t number : numbers) {
        at += kWord;
        if (number != unknown) unit.known.push_back({parameter, size, at, kWord, static_cast<std::uint64_t>(number)});
      }
    };
    add(node.Payload<std::int64_t>(), kUnknownExtent);
    add(strides, kUnknownStride);
  }
}

}  // namespace

std::optional<Dim3> KeyedBlockOf(const Specialization& spec) {
  const auto& parameters = spec.declaration().parameters;
  if (parameters.empty() || parameters.front().keyed != Keyed::kValue) return std::nullopt;
  // Only a ConstBlockLaunch is both a launch and a constant.
  const Node node(hotforge::detail::KeyAccess::Words(spec, 0).data());
  if (node.kind() != NodeKind::kElements || node.type() != ElementType::kI64 || node.count() != 3) return std::nullopt;
  const std::span block = node.Payload<std::int64_t>();
  return Dim3{block[0], block[1], block[2]};
}

absl::Status AddConstants(const Specialization& spec, Lowered& unit) {
  const Declaration& declaration = spec.declaration();
  for (std::size_t i = 0; i < declaration.parameters.size(); ++i) {
    const Parameter& parameter = declaration.parameters[i];
    // This agrees with the concept KernelParameter.
    const bool is_passed = i > 0 && parameter.is_trivially_copyable && parameter.type.form != Form::kSequence;
    if (parameter.keyed == Keyed::kValue || parameter.keyed == Keyed::kExtents || parameter.keyed == Keyed::kStrides) {
      const Node node(hotforge::detail::KeyAccess::Words(spec, i).data());
      const auto strides = parameter.keyed == Keyed::kStrides ? spec.Strides(i) : std::vector<std::int64_t>();
      if (HasSignallingNan(node) && !unit.source.is_ptx) {
        return absl::InvalidArgumentError(absl::StrCat(
            "argument ", i, " has a signalling NaN, which NVRTC would make quiet; pass its bits as an integer"));
      }
      absl::StrAppend(&unit.constants, "namespace hotforge { namespace arg", i,
                      " { constexpr bool known = ", spec.IsKnown(i) ? "true; " : "false; ",
                      Definitions(node, spec.IsKnown(i)),
                      spec.IsKnown(i) && !strides.empty() ? ArrayOf("strides", strides) : "", " } }\n");
      if (is_passed) AddKnownBytes(node, strides, unit);
    }
    unit.parameter_count += is_passed ? 1 : 0;
  }
  return absl::OkStatus();
}

}  // namespace hotforge::cuda::detail
