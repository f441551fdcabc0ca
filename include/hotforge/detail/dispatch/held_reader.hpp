#pragma once

#include <cstdint>
#include <hotforge/detail/dispatch/core.hpp>
#include <hotforge/detail/dispatch/program_state.hpp>
#include <hotforge/detail/host/thread.hpp>
#include <hotforge/detail/lookup/reader.hpp>
#include <memory>

namespace hotforge::detail {

/// Holds a Reader for one call, and so keeps alive whichever entry that Reader protects. It lets go at the end of the
/// scope, which compiled code may leave by throwing. It is a local variable of that call. After a `longjmp`, LeftCalls
/// takes the Reader back.
///
/// A call holds its Reader before it runs any user code, since that may suspend the call's fiber and start another call
/// on the same thread. The call may then go on, and end, on any thread.
class HeldReader {
 public:
  /// Says to leave the hazard pointer as `Table::Probe` left it. No user code may run unless that found an entry.
  struct AlreadyProtecting {};

  /// Takes an idle Reader of this thread, for the call that the stack frame `site` makes. If there is none, it takes
  /// the cache's lock to get one.
  HeldReader(ProgramState& program, std::uintptr_t site) : HeldReader(program, IdleReader(program, site)) {}
  /// These take the Reader that `Readers::FirstIfIdle` has just returned, once its `frame` has been set.
  [[gnu::always_inline]] HeldReader(ProgramState& program, Reader& reader) : program_(program), reader_(reader) {
    reader.hazard.store(Reader::NoEntry(), std::memory_order_release);
  }
  HeldReader(ProgramState& program, Reader& reader, AlreadyProtecting /*unused*/)
      : program_(program), reader_(reader) {}
  HeldReader(const HeldReader&) = delete;
  HeldReader& operator=(const HeldReader&) = delete;
  [[gnu::always_inline]] ~HeldReader() { SetHazard(program_, reader_, nullptr); }

  [[nodiscard]] Reader& get() const { return reader_; }

  /// Lets go of the entry that a held `reader` protects, but not of the Reader.
  static void StopProtecting(ProgramState& program, Reader& reader) { SetHazard(program, reader, Reader::NoEntry()); }

  /// Has a held `reader` protect an entry in place of its `owner`, which a `longjmp` would never destroy.
  [[gnu::noinline]] static void TakeOver(ProgramState& program, Reader& reader, std::shared_ptr<EntryBase>& owner) {
    const auto is_owned = [&](const EntryBase& entry) { return &entry == owner.get(); };
    if (program.index.TableOf(*owner).Find(owner->hash, reader, is_owned) == nullptr) {
      program.core->ProtectRemoved(program, *owner, reader);
    }
    owner.reset();
  }

 private:
  [[gnu::noinline]] static Reader& IdleReader(ProgramState& program, std::uintptr_t site) {
    const OwnFrames own = OwnFrames::From(site);
    Reader* reader = program.index.readers.Find(ThisThread(), own);
    if (reader == nullptr) reader = &program.core->AddReader(program, own);
    reader->frame.store(site, std::memory_order_relaxed);
    return *reader;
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
