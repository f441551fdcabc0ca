#pragma once

#include <hotforge/detail/host/cancellation.hpp>
#include <hotforge/detail/lookup/entry_base.hpp>
#include <hotforge/detail/residency/program_record.hpp>
#include <memory>
#include <vector>

namespace hotforge::detail {

/// Holds what may be the last references to entries that have left the cache. Destroying an entry runs user code, so
/// declare this before taking a lock; it then goes out of scope after the lock is released. It is a local variable.
struct Garbage {
  Garbage() = default;
  Garbage(const Garbage&) = delete;
  Garbage& operator=(const Garbage&) = delete;
  ~Garbage() {
    if (programs.empty()) return;  // Whoever adds an entry also adds its program.
    const DeferCancellation defer;
    evicted.clear();
    entries.clear();
    programs.clear();  // A program goes after its entries, since it keeps the shared object with their code loaded.
  }

  std::vector<std::shared_ptr<ProgramRecord>> programs;  // These have had entries retired.
  std::vector<std::shared_ptr<EntryBase>> entries;
  std::vector<std::shared_ptr<EntryBase>> evicted;  // A budget removed these, and the observer has yet to be told.
};

}  // namespace hotforge::detail
