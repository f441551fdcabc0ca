#pragma once

#include <absl/status/statusor.h>

#include <hotforge/cpu/options.hpp>
#include <string>
#include <string_view>

#include "child/compiler_pool.hpp"
#include "exchange/compiled.hpp"
#include "exchange/host_graph.hpp"
#include "exchange/request.hpp"

// This is what the messages of child/messages.hpp hold for hotforge-compiler, which keeps nothing from one job to the
// next. Each of its questions is the number of a module, and the answer is that module's bytes.
namespace hotforge::cpu::detail {

child::CompilerProgram TheCompilerProgram();

/// Is the host's side. Any thread may call it.
absl::StatusOr<CompilerOutput> CompileInChild(child::CompilerPool& pool, const Request& request, const Options& options,
                                              const Cancellation& cancellation);

/// What the compiler receives for one compile. `request` borrows from `host` and from the message.
struct Job {
  Request request;
  Options options;
  HostGraph host;
};

/// Returns false if the bytes are malformed.
bool DecodeJob(std::string_view bytes, Job& job);
std::string EncodeOutput(const CompilerOutput& output);

}  // namespace hotforge::cpu::detail
