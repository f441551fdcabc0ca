#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <hotforge/cpu/options.hpp>
#include <string>
#include <string_view>

#include "exchange/compiled.hpp"
#include "exchange/host_graph.hpp"
#include "exchange/request.hpp"

// These are the messages between a host and hotforge-compiler. The compiler keeps nothing from one job to the next.
//
//     compiler   the Greeting, once
//     host       a Job
//     compiler   kStarted
//     compiler   kNeedsModule, any number of times; the host answers each with that module's bytes
//     compiler   kCompiled, kFailed or kOutOfMemory
namespace hotforge::cpu::detail {

/// Every release's greeting starts with this, and only equal greetings understand each other.
inline constexpr std::string_view kGreetingPrefix = "hotforge-compiler ";
std::string Greeting();

/// The compiler prints what it was doing before it ends with one of these signals, and nothing before any other.
inline constexpr std::array kCrashSignals{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};

/// What the compiler receives for one compile. `request` borrows from `host` and from the message.
struct Job {
  Request request;
  Options options;
  HostGraph host;
};

std::string EncodeJob(const Request& request, const Options& options);
/// Returns false if the message is malformed.
bool DecodeJob(std::string_view message, Job& job);

/// A message from the compiler about the current job. It is a plain value.
struct Reply {
  enum class Kind : std::uint8_t { kStarted, kNeedsModule, kCompiled, kFailed, kOutOfMemory };

  Kind kind = Kind::kStarted;
  std::uint32_t module = 0;
  CompilerOutput output{};
  absl::StatusCode code = absl::StatusCode::kOk;
  std::string error{};
};

std::string EncodeReply(const Reply& reply);
absl::StatusOr<Reply> DecodeReply(std::string_view message);

}  // namespace hotforge::cpu::detail
