#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// The drivers' plugin writes these records into each object, and the runtime reads them in place.
//
//   Marker        in front of a function's code    leads to the function's DefinitionRecord
//   DefinitionRecord, then its ReferenceRecords    leads to the ModuleRecord, and to all that the function mentions
//   ModuleRecord, then compressed bitcode          one for each object
//
// So an address is enough to find a function's bitcode, and the linker and the dynamic loader do all the bookkeeping.
// Whichever function they choose for a name brings its own records, a function that they drop takes its records with
// it, and nothing is registered when a program starts.
//
// Each `int32_t` is the distance from that member to its target, or 0 for none. Distances need no relocation at
// start-up. The records are constant, so any thread may read them.
namespace hotforge::cpu::detail {

inline constexpr std::array<char, 3> kMarkerMagic{'\xF4', 'h', 'f'};

/// Sanitizers and patchable functions put bytes of their own between a Marker and the code, up to this many.
inline constexpr unsigned kMostBytesAfterMarker = 32;

/// The plugin adds this to each name that is private to its file. LLVM then cannot take a `static` function that is
/// called `free` for the C library's.
inline constexpr std::string_view kPrivateSuffix = ".private";

/// Says why compiled code cannot have a copy of a function.
enum class Obstacle : std::uint8_t { kNone, kAssembly, kNaked, kCoroutine, kSanitizer, kLoweredByTheBuild };

/// Stands in front of each function that another file could call, or whose address is taken. It may be unaligned.
struct Marker {
  std::array<char, 3> magic;
  std::uint8_t bytes_to_code;
  std::array<char, 8> release;  // It is the start of `HOTFORGE_DRIVER_RELEASE`, which decides all the other layouts.
  // This is the distance from the code, or else an Obstacle, negated. That would lead into the marker itself.
  std::int32_t definition;
};
static_assert(sizeof(Marker) == 16, "A marker must not change the usual alignment of functions.");

/// Describes a function, or a constant variable, that the module's bitcode defines.
struct DefinitionRecord {
  std::int32_t module;
  std::uint32_t value;  // This is its position among the bitcode's variables, and then its functions.
  std::uint32_t instructions;
  std::uint32_t uses_environment : 1;   // The function sets or tests the floating-point environment.
  std::uint32_t digest_of_source : 31;  // It serves as `digest_of_flags` does, unless it is 0.
  union {
    // This is for an inline function. If the linker has kept a copy with another digest, that copy is used instead.
    std::uint32_t digest_of_flags;
    // This is for a constant that another binary may replace. It holds only where the name leads to this address.
    std::int32_t own_address;
  };
  std::uint32_t reference_count;
};

/// Gives the host's address for one function, variable or label that a definition mentions.
struct ReferenceRecord {
  // With this flag, `address` leads to a pointer that the dynamic loader has set, and not to the thing itself.
  static constexpr std::uint32_t kIndirect = 1;
  static constexpr std::uint32_t kFunction = 2;
  // With this flag, `definition` leads to a pointer to the first label of the same function.
  static constexpr std::uint32_t kLabel = 4;
  static constexpr unsigned kFlagBits = 3;

  std::uint32_t value_and_flags;
  std::int32_t address;
  std::int32_t definition;  // It is set if the same module has a definition for the name.
};

/// Describes the bitcode that follows it, which zstd has compressed.
struct ModuleRecord {
  std::array<char, 32> digest;
  std::uint32_t compressed_bytes;
  std::uint32_t bitcode_bytes;
  std::uint32_t is_for_lto;  // It is 1 if the file was built for link-time optimization, and else 0.
};

}  // namespace hotforge::cpu::detail
