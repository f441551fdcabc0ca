#pragma once

#include <atomic>
#include <hotforge/declaration.hpp>
#include <hotforge/detail/build/compiler.hpp>
#include <hotforge/detail/report/program_reports.hpp>
#include <hotforge/detail/residency/program_record.hpp>
#include <hotforge/detail/tuning/candidates.hpp>
#include <hotforge/store.hpp>
#include <memory>

namespace hotforge::detail {

/// The part of a program that a build works with. The members that it adds are set when the program is defined, and
/// are constant from then on, apart from the last two.
struct BuildableProgram : ProgramRecord {
  using ProgramRecord::ProgramRecord;

  std::shared_ptr<const Declaration> declaration;
  std::shared_ptr<const Compiler> compiler;
  Store* store = nullptr;  // It is the cache's store, if this program uses it.
  std::string store_namespace;
  Candidates candidates;
  bool compiles_in_another_process = false;
  bool has_fallback = false;
  bool time_calls = true;
  bool has_queued_timer = false;
  ProgramReports reports;
  std::atomic<int> loads_in_progress{0};
};

}  // namespace hotforge::detail
