#pragma once

#include <absl/status/status.h>
#include <doctest/doctest.h>

#include <string>

#include "support.hpp"

namespace test {

inline std::string TextOf(const absl::Status& status) { return status.ToString(); }
inline std::string TextOf(std::string text) { return text; }

}  // namespace test

/// Checks that a string or a Status contains `part`, and shows the whole if not.
#define CHECK_SAYS(subject, part)                                           \
  do {                                                                      \
    const std::string said = ::test::TextOf(subject);                       \
    CHECK_MESSAGE(said.find(part) != std::string::npos, "it says: ", said); \
  } while (false)

#define CHECK_OK(...) CHECK(::test::TextOf(__VA_ARGS__) == "OK")
