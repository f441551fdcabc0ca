#pragma once

#include <hotforge/detail/dispatch/core.hpp>
#include <hotforge/detail/dispatch/program_state.hpp>
#include <hotforge/detail/host/thread.hpp>
#include <hotforge/detail/lookup/reader.hpp>

namespace hotforge::detail {

/// Holds a Reader for one call, and so keeps alive whichever entry that Reader protects. It lets go at the end of the
/// scope, which compiled code may leave by throwing. It is a local variable of that call.
///
/// A call holds its Reader before it runs any user code, since that may suspend the call's fiber and start another call
/// on the same thread. The call may then go on, and end, on any thread.
class HeldReader {
 public:
  /// Says to leave the hazard pointer as `Table::Probe` left it. No user code may run unless that found an entry.
  struct AlreadyProtecting {};

  /// Takes an idle Reader of this thread. If there is none, it takes the cache's lock to get one.
  explicit HeldReader(ProgramState& program) : HeldReader(program, IdleReader(program)) {}
  /// These take the Reader that `Readers::FirstIfIdle` has just returned.
  [[gnu::always_inline]] HeldReader(ProgramState& program, Reader& reader) : program_(program), reader_(reader) {
    reader.hazard.store(Reader::NoEntry(), std::memory_order_relaxed);
  }
  HeldReader(ProgramState& program, Reader& reader, AlreadyProtecting /*unused*/)
      : program_(program), reader_(reader) {}
  HeldReader(const HeldReader&) = delete;
  HeldReader& operator=(const HeldReader&) = delete;
  [[gnu::always_inline]] ~HeldReader() { SetHazard(program_, reader_, nullptr); }

  [[nodiscard]] Reader& get() const { return reader_; }

  /// Lets go of the entry that a held `reader` protects, but not of the Reader.
  static void StopProtecting(ProgramState& program, Reader& reader) { SetHazard(program, reader, Reader::NoEntry()); }

 private:
  static Reader& IdleReader(ProgramState& program) {
    Reader* reader = program.index.readers.Find(ThisThread());
    return reader != nullptr ? *reader : program.core->AddReader(program);
  }

  /// Replaces the hazard pointer. If the old entry was retired meanwhile, this takes the cache's lock and reclaims it.
  [[gnu::always_inline]] static void SetHazard(ProgramState& program, Reader& reader, const EntryBase* hazard) {
    reader.Protect(hazard);
    if (reader.must_reclaim.load()) [[unlikely]] {
      Reclaim(program, reader);
    }
  }

  [[gnu::noinline, gnu::cold]] static void Reclaim(ProgramState& program, Reader& reader) {
    program.core->ReclaimAfter(program, reader);
  }

  ProgramState& program_;
  Reader& reader_;
};

}  // namespace hotforge::detail
