#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "object_records.hpp"

namespace hotforge::cpu::detail {

/// Lists all the host's code that a compile of one kernel may draw on, and the host's address for all that it mentions.
/// It is made from the records that the drivers wrote, and no bitcode is read. It never changes, so any thread may read
/// it, and it holds for as long as the kernel's own executable or shared object is loaded.
///
/// Everything is numbered in the order in which a walk from the adapter meets it. So the numbers are the same in each
/// process that has the same `digest`, and stored code refers to the host by them.
struct HostGraph {
  /// One object's bitcode.
  struct Module {
    std::string_view compressed;
    std::size_t bitcode_bytes;
    // Modules have the same number here if the host's build optimized them together, as LTO does those of one binary.
    std::uint32_t unit = 0;
  };

  /// One function, variable or label that a definition mentions.
  struct Reference {
    std::uint32_t value;   // This is its position in the module of that definition.
    std::uint32_t symbol;  // It lies `offset` bytes after this symbol. Only labels have an offset.
    std::int64_t offset;
    std::optional<std::uint32_t> definition;
  };

  /// One function or constant variable that has bitcode.
  struct Definition {
    std::uint32_t module;
    std::uint32_t value;
    std::uint32_t instructions;
    std::vector<Reference> references;
    bool uses_environment = false;  // It sets or tests the floating-point environment.
  };

  /// A function or label that a constant argument holds, or one word of a vtable that it points to.
  struct Target {
    enum class Kind : std::uint8_t { kFunction, kLabel, kNumber, kMathFunction };
    Kind kind;
    std::uint32_t symbol;
    // It is a function's definition, a label's offset from the symbol, the word itself, or a position in
    // `kMathFunctions`.
    std::int64_t number;
  };

  std::vector<Module> modules;
  std::vector<Definition> definitions;  // The first is the kernel's adapter.
  std::vector<const void*> symbols;     // One is null if the host has no such function or variable.
  /// The key is an address's rank, and an offset into the vtable there, or 0. What is not listed stays a load.
  std::map<std::pair<std::uint64_t, std::int64_t>, Target> targets;
  std::map<std::uint32_t, Obstacle> obstacles;  // It has the symbols that the adapter calls, and that have no copy.
  std::string digest;                           // It covers all of the above, apart from the addresses.
  /// In the compiler's own process no module has its bytes, since few are needed. This asks the host for those of one.
  std::function<std::string(std::uint32_t module)> fetch_module;
};

}  // namespace hotforge::cpu::detail
