// The assertions that all of these programs share. A failure names its line and ends the process.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <cstdio>
#include <cstdlib>
#include <source_location>
#include <string_view>
#include <utility>

inline void Check(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: a check failed\n", where.file_name(), static_cast<unsigned>(where.line()));
  std::_Exit(1);
}

inline void CheckOk(const absl::Status& status, std::source_location where = std::source_location::current()) {
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  Check(status.ok(), where);
}

/// Returns the value of a call that must succeed.
template <class T>
T Must(absl::StatusOr<T> result, std::source_location where = std::source_location::current()) {
  CheckOk(result.status(), where);
  return *std::move(result);
}

inline bool Mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
