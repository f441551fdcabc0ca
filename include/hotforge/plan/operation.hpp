#pragma once

#include <cstddef>
#include <cstdint>
#include <hotforge/params.hpp>
#include <hotforge/specialization.hpp>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace hotforge {
namespace plan {

/// Names an operation and its attributes, for a runtime that runs one operation at a time. Declare the plan as
/// `absl::Status(Runner<S>&, Operation, Dynamic)`, and let the source add the step that the name calls for. It is a
/// plain value.
struct Operation {
  /// Holds one setting of an operation, such as a stride or a padding mode.
  using Attribute =
      std::variant<bool, std::int64_t, double, std::string, std::vector<std::int64_t>, std::vector<double>>;

  /// Says which operation to run. It is in the key.
  std::string name;
  /// Holds the settings that can change the code. They are in the key.
  std::map<std::string, Attribute> attributes{};
  /// Holds settings that cannot change the code, such as a node's own name. They are not in the key.
  std::map<std::string, Attribute> labels{};

  /// Reads the Operation at `parameter` back from the key. Its labels are empty, since they are not in the key.
  static Operation From(const Specialization& spec, std::size_t parameter) {
    KeyReader reader = spec.Reader(parameter);
    return {reader.Value<std::string>(), reader.Value<std::map<std::string, Attribute>>()};
  }
};

}  // namespace plan

/// Puts an Operation's name and attributes in the key, and leaves its labels out.
template <>
struct ParamTraits<plan::Operation> {
  /// Writes the name and then the attributes, which is the order in which `Operation::From` reads them.
  static void Encode(KeySink auto& sink, const plan::Operation& operation) {
    sink.Value(operation.name);
    sink.Value(operation.attributes);
  }
};

}  // namespace hotforge
