#pragma once

#include <cstddef>
#include <hotforge/detail/build/buildable_program.hpp>
#include <hotforge/detail/dispatch/decider.hpp>
#include <hotforge/detail/profile/hash_filter.hpp>
#include <hotforge/detail/profile/widening.hpp>
#include <memory>

namespace hotforge::detail {

class Core;

/// All that a cache keeps for one program, as calls see it. The members that it adds are set when the program is
/// defined, and calls only read them, apart from `distrusted`.
struct ProgramState : BuildableProgram {
  using BuildableProgram::BuildableProgram;

  Core* core = nullptr;                 // The program's Registration keeps it alive.
  const Decider* decider = nullptr;     // The core owns it.
  UnloadGuard* unload_guard = nullptr;  // It belongs to the executable or shared object that defined the program.
  std::size_t max_constant_bytes = 0;
  bool falls_back_on_any_error = false;
  HashFilter distrusted;               // It has the signatures whose calls were seen to change their constants.
  std::shared_ptr<Widening> widening;  // It is null unless a parameter is Widenable.
};

}  // namespace hotforge::detail
