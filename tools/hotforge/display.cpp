#include "display.hpp"

#include <absl/strings/str_format.h>
#include <absl/time/time.h>
#include <unistd.h>

#include <array>
#include <cstdio>

namespace hotforge::tool {

using std::chrono::milliseconds;

std::string ShortKey(const std::string& key) { return key.substr(0, 12); }

std::string ReadableSize(std::uint64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  std::size_t unit = 0;
  auto amount = static_cast<double>(bytes);
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return absl::StrFormat("%.*f %s", unit == 0 ? 0 : 1, amount, kUnits.at(unit));
}

std::string ReadableDuration(Duration time) {
  return absl::FormatDuration(absl::Trunc(absl::FromChrono(time), absl::Microseconds(100)));
}

std::string Timestamp(std::chrono::system_clock::time_point time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromChrono(time), absl::UTCTimeZone());
}

std::string RecordCount(std::size_t records) {
  return absl::StrFormat("%d record%s", records, records == 1 ? "" : "s");
}

ProgressBar::ProgressBar(std::size_t total)
    : total_(total), next_draw_(isatty(STDERR_FILENO) != 0 ? Clock().Now() + milliseconds(300) : Duration::max()) {}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::Step() {
  ++done_;
  if (Clock().Now() < next_draw_) return;
  constexpr std::size_t kWidth = 40;
  absl::FPrintF(stderr, "\r[%-*s] %d/%d", static_cast<int>(kWidth), std::string(kWidth * done_ / total_, '#'), done_,
                total_);
  next_draw_ = Clock().Now() + milliseconds(100);
  drawn_ = true;
}

}  // namespace hotforge::tool
