#pragma once

#include <hotforge/detail/miss_path.hpp>
#include <hotforge/detail/program_state.hpp>
#include <hotforge/detail/thread.hpp>
#include <memory>
#include <utility>

namespace hotforge::detail {

/// A program's place in its cache, held by all copies of the Program together.
struct Registration {
  Registration(std::shared_ptr<Core> cache, ProgramState::Setup setup)
      : core(std::move(cache)), state(core->Add(std::move(setup))) {}
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration() { core->Drop(*state); }

  [[gnu::noinline, gnu::cold]] Reader& ClaimReader() const { return core->ClaimReader(*state); }
  [[gnu::noinline, gnu::cold]] void ReclaimAfter(Reader& reader) const { core->ReclaimAfter(*state, reader); }

  [[gnu::always_inline]] Reader& Enter(const ProgramState& program) const {
    Reader* reader = program.readers.Find(ThisThread());
    return reader != nullptr ? *reader : ClaimReader();
  }

  /// Ends the protection of whatever `reader` found. The last thread to leave a retired entry frees it.
  [[gnu::always_inline]] void Leave(Reader& reader) const {
    reader.Protect(nullptr);
    if (reader.holds_up_reclaim.load()) [[unlikely]] {
      ReclaimAfter(reader);
    }
  }

  const std::shared_ptr<Core> core;
  const std::shared_ptr<ProgramState> state;
};

/// Calls `Leave` at the end of a scope, which compiled code may leave by throwing.
class Visit {
 public:
  Visit(const Registration& registration, Reader& reader) : registration_(registration), reader_(reader) {}
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  [[gnu::always_inline]] ~Visit() { registration_.Leave(reader_); }

 private:
  const Registration& registration_;
  Reader& reader_;
};

}  // namespace hotforge::detail
