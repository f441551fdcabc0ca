#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <string>

namespace hotforge::tool {

std::string ShortKey(const std::string& key);
std::string ReadableSize(std::uint64_t bytes);
std::string ReadableDuration(Duration time);
std::string Timestamp(std::chrono::system_clock::time_point time);
std::string RecordCount(std::size_t records);

/// Shows on stderr how much of a long job is done, and erases itself when destroyed. It draws nothing unless stderr is
/// a terminal and the job has taken 300 ms. Only one thread may use it.
class ProgressBar {
 public:
  explicit ProgressBar(std::size_t total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Step();

 private:
  std::size_t total_;
  std::size_t done_ = 0;
  Duration next_draw_;
  bool drawn_ = false;
};

}  // namespace hotforge::tool
