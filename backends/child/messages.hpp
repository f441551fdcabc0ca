#pragma once

#include <absl/status/status.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <string>
#include <string_view>

#include "wire.hpp"

// These are the messages between a host and a compiler that is its child. Each backend decides what their bytes mean.
//
//     compiler   its greeting, once: its name, a space and its release
//     host       a Job
//     compiler   kStarted
//     compiler   kQuestion, any number of times; the host answers each with one message
//     compiler   kCompiled, kFailed or kOutOfMemory
namespace hotforge::child {

/// A compiler that ends with one of these signals has crashed, and would do so again with the same job.
inline constexpr std::array kCrashSignals{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};

/// One compile. It borrows its bytes.
struct Job {
  Duration::rep timeout = 0;
  std::string_view bytes{};
};

/// A message from the compiler about the current job. It is a plain value.
struct Reply {
  enum class Kind : std::uint8_t { kStarted, kQuestion, kCompiled, kFailed, kOutOfMemory };

  Kind kind = Kind::kStarted;
  std::string bytes{};  // They are the question, the output, or the error's message.
  absl::StatusCode code = absl::StatusCode::kOk;
};

}  // namespace hotforge::child

namespace hotforge::wire {

template <>
inline constexpr std::tuple kMembers<child::Job>{&child::Job::timeout, &child::Job::bytes};
template <>
inline constexpr std::tuple kMembers<child::Reply>{&child::Reply::kind, &child::Reply::bytes, &child::Reply::code};

}  // namespace hotforge::wire
