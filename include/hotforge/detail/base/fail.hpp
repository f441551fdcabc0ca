#pragma once

#include <absl/status/status.h>
#include <cxxabi.h>

#include <concepts>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <hotforge/detail/base/language.hpp>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>
#include <typeinfo>

namespace hotforge::detail {

[[noreturn]] inline void Abort(const std::string& message) {
  std::fprintf(stderr, "hotforge: %s\n", message.c_str());
  std::abort();
}

/// Reports a mistake in the caller's code. Inside a compile, `Guarded` turns it into that compile's error.
[[noreturn]] inline void ReportMisuse(const std::string& message) {
#if defined(__cpp_exceptions)
  throw std::logic_error(message);
#else
  Abort(message);
#endif
}

[[noreturn]] inline void ReportNoMemory() {
#if defined(__cpp_exceptions)
  throw std::bad_alloc();
#else
  Abort("out of memory");
#endif
}

/// Returns the same error, with `subject` in front of its message.
inline absl::Status Prefixed(std::string subject, const absl::Status& error) {
  absl::Status named(error.code(), subject.append(": ").append(error.message().data(), error.message().size()));
  error.ForEachPayload([&](absl::string_view url, const absl::Cord& payload) { named.SetPayload(url, payload); });
  return named;
}

/// Says whether the same step may succeed if it is tried again later.
inline bool IsTransient(const absl::Status& error) {
  using Code = absl::StatusCode;
  const Code code = error.code();
  return code == Code::kUnavailable || code == Code::kResourceExhausted || code == Code::kDeadlineExceeded ||
         code == Code::kAborted || code == Code::kCancelled || code == Code::kUnknown;
}

/// Runs user code, and turns its exceptions into errors. A logic error would happen again, so it is not transient.
template <std::invocable Step>
absl::Status Guarded(const Step& step) {
#if defined(__cpp_exceptions)
  try {
    return step();
  } catch (const std::logic_error& error) {
    return absl::InvalidArgumentError(error.what());
  } catch (const std::exception& error) {
    return absl::UnknownError(error.what());
  } catch (...) {
    if (!std::current_exception()) throw;  // It is no C++ exception: the thread is being cancelled, or is exiting.
    // Boost's fibers and coroutines throw a type of this name when one is destroyed while it is suspended.
    if (std::string_view(abi::__cxa_current_exception_type()->name()).find("forced_unwind") != std::string_view::npos)
      throw;
    return absl::UnknownError("an exception that is not a std::exception was thrown");
  }
#else
  return step();
#endif
}

}  // namespace hotforge::detail
