#pragma once

#include <absl/status/statusor.h>

#include <hotforge/cpu/options.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "child/compiler_pool.hpp"
#include "exchange/compiled.hpp"
#include "exchange/exploration.hpp"
#include "exchange/host_graph.hpp"
#include "exchange/request.hpp"

// This is what the messages of child/messages.hpp hold for hotforge-compiler, which keeps nothing from one job to the
// next. A job is a compile or an exploration. The compiler asks for a module's bytes, and in an exploration also for a
// page of the host's memory, or for the HostGraph with one more function.
namespace hotforge::cpu::detail {

child::CompilerProgram TheCompilerProgram();

/// Is the host's side. Any thread may call it.
absl::StatusOr<CompilerOutput> CompileInChild(child::CompilerPool& pool, const Request& request, const Options& options,
                                              const Cancellation& cancellation);

absl::StatusOr<hotforge::detail::Outline> ExploreInChild(child::CompilerPool& pool, const Request& request,
                                                         const Options& options, const Exploration& exploration,
                                                         const Cancellation& cancellation);

/// What the compiler receives for one job. `request` borrows from `host` and from the message.
struct Job {
  Request request;
  Options options;
  HostGraph host;
  std::optional<Exploration> exploration;
};

/// Returns false if the bytes are malformed. The job's functions then use `ask`.
bool DecodeJob(std::string_view bytes, std::string (*ask)(std::string question), Job& job);
std::string EncodeOutput(const CompilerOutput& output);
std::string EncodeOutput(const hotforge::detail::Outline& outline);

}  // namespace hotforge::cpu::detail
