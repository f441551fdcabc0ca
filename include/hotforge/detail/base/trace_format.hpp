#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <hotforge/detail/base/text.hpp>
#include <ranges>
#include <string>
#include <string_view>

// These functions write Chrome's trace format, which is JSON.
namespace hotforge::detail {

inline std::string Microseconds(std::chrono::nanoseconds time) {
  return FixedPoint(static_cast<std::uint64_t>(time.count()), 3);
}

inline std::string TraceSpan(std::chrono::nanoseconds started, std::chrono::nanoseconds time) {
  return std::string(R"("ph":"X","ts":)").append(Microseconds(started)).append(R"(,"dur":)").append(Microseconds(time));
}

inline std::string TraceInstant(std::chrono::nanoseconds when) {
  return std::string(R"("ph":"i","s":"t","ts":)").append(Microseconds(when));
}

/// `timing` and `details` are members of JSON objects.
inline std::string TraceEvent(std::string_view name, std::string_view category, const std::string& timing,
                              std::uint64_t track, const std::string& details) {
  return std::string(R"({"name":)").append(Quoted(name)) + R"(,"cat":)" + Quoted(category) + ',' + timing +
         R"(,"pid":)" + std::to_string(getpid()) + R"(,"tid":)" + std::to_string(track) + R"(,"args":{)" + details +
         "}}";
}

template <std::ranges::range Events>
std::string TraceJson(const Events& events) {
  std::string json = R"({"displayTimeUnit":"ms","traceEvents":[)";
  for (const std::string& event : events) json.append(&event == &events.front() ? "\n" : ",\n").append(event);
  return json + "\n]}\n";
}

}  // namespace hotforge::detail
