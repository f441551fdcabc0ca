#pragma once

#include <cstdint>
#include <hotforge/policy.hpp>

namespace hotforge::detail {

struct EntryBase;
struct ProgramState;
struct Reader;

/// Takes the first step of a miss: it has the policy say what a call does when its code is not ready. A Program's type
/// does not name the policy, so a call comes through here to the DeciderFor that its Cache instantiated. It is
/// thread-safe, and takes no lock.
class Decider {
 public:
  virtual ~Decider() = default;

  /// Decides what a call of the key with this hash does. `entry` is the key's pending or failed entry, if it has one.
  /// With `must_wait`, the policy is not asked, and the request is not counted. The result is timed only if the policy
  /// wants times and this call was drawn as a sample.
  virtual Decision Decide(ProgramState& program, Reader& reader, std::uint64_t hash, const EntryBase* entry,
                          bool must_wait) const = 0;

  // These two give the policy's own answer, and count nothing.
  [[nodiscard]] virtual Decision Ask(const Facts& facts) const = 0;
  [[nodiscard]] virtual Decision DecideInVariant(const Facts& facts) const = 0;
};

}  // namespace hotforge::detail
