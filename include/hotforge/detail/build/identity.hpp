#pragma once

#include <array>
#include <cstddef>
#include <hotforge/backend.hpp>
#include <hotforge/declaration.hpp>
#include <hotforge/detail/base/parts.hpp>
#include <hotforge/specialization.hpp>
#include <string>
#include <string_view>

// A record's identity is everything that decides its code, and these functions write the core's part of it.
// Stores outlive releases, so these spellings must not change.
namespace hotforge::detail {

inline constexpr std::string_view kSpecializationField = "specialization";

inline std::string SchemaOf(const ValueType& type) {
  std::string element(NameOf(type.element));
  switch (type.form) {
    case ValueType::Form::kVoid: return "void";
    case ValueType::Form::kScalar: return element;
    case ValueType::Form::kPointer: return element + '*';
    case ValueType::Form::kSequence: return element + "[]";
    case ValueType::Form::kView: return element + "[rank " + std::to_string(type.rank) + ']';
    case ValueType::Form::kObject: break;
  }
  return "object";
}

/// Prints a declaration, such as `void(f32*, shaped f32[rank 2], const i32)`.
inline std::string SchemaOf(const Declaration& declaration) {
  constexpr std::array<std::string_view, 7> kMarks{"",        "const ",   "shaped ", "dynamic ",
                                                   "custom ", "strided ", "stable "};
  std::string schema = SchemaOf(declaration.result) + '(';
  for (const Parameter& parameter : declaration.parameters) {
    if (schema.back() != '(') schema += ", ";
    schema.append(kMarks.at(static_cast<std::size_t>(parameter.keyed))).append(SchemaOf(parameter.type));
  }
  return schema + ')';
}

/// The backend's fields get prefixes, so that none can take the place of another.
inline Fields IdentityOf(const Specialization& spec, const Fields& fingerprint, const Fields& target,
                         const std::string& name_space) {
  std::string key;
  for (std::size_t i = 0; i < spec.declaration().parameters.size(); ++i) {
    const std::vector<Word> words = KeyAccess::StoredWords(spec, i);
    AppendPart(key, {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(Word)});
  }
  Fields identity{{"namespace", name_space}, {"parameters", SchemaOf(spec.declaration())}};
  identity.emplace(kSpecializationField, std::move(key));
  for (const auto& [name, value] : fingerprint) identity.emplace("source." + name, value);
  for (const auto& [name, value] : target) identity.emplace("target." + name, value);
  return identity;
}

}  // namespace hotforge::detail
