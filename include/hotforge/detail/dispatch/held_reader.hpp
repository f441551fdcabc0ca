#pragma once

#include <hotforge/detail/base/thread.hpp>
#include <hotforge/detail/dispatch/core.hpp>
#include <hotforge/detail/dispatch/program_state.hpp>
#include <hotforge/detail/lookup/reader.hpp>

namespace hotforge::detail {

/// Holds a Reader for one call, and so keeps alive whichever entry that Reader protects. It lets go at the end of the
/// scope, which compiled code may leave by throwing. It is a local variable of that call.
class HeldReader {
 public:
  /// Takes an idle Reader of this thread. The first call on a thread takes the cache's lock to get one.
  explicit HeldReader(ProgramState& program) : HeldReader(program, IdleReader(program)) {}
  /// Takes the Reader that `Readers::Guess` has just returned.
  HeldReader(ProgramState& program, Reader& reader) : program_(program), reader_(reader) {}
  HeldReader(const HeldReader&) = delete;
  HeldReader& operator=(const HeldReader&) = delete;
  [[gnu::always_inline]] ~HeldReader() { StopProtecting(program_, reader_); }

  [[nodiscard]] Reader& get() const { return reader_; }

  /// Lets go of the entry that `reader` protects. If it has been removed meanwhile, the last call to do so frees it.
  [[gnu::always_inline]] static void StopProtecting(ProgramState& program, Reader& reader) {
    reader.Protect(nullptr);
    if (reader.must_reclaim.load()) [[unlikely]] {
      Reclaim(program, reader);
    }
  }

 private:
  static Reader& IdleReader(ProgramState& program) {
    Reader* reader = program.index.readers.Find(ThisThread());
    return reader != nullptr ? *reader : program.core->AddReader(program);
  }

  [[gnu::noinline, gnu::cold]] static void Reclaim(ProgramState& program, Reader& reader) {
    program.core->ReclaimAfter(program, reader);
  }

  ProgramState& program_;
  Reader& reader_;
};

}  // namespace hotforge::detail
