#pragma once

#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/detail/profile/cold_call_times.hpp>

namespace hotforge::detail {

/// Times one sampled call, from its construction to the end of its scope, and adds that to a signature's cold time.
/// It is a local variable of that call, which must hold `reader` until the end.
class CallTimer {
 public:
  CallTimer(const Clock& clock, ColdCallTimes& times, Reader& reader, std::uint64_t hash)
      : clock_(clock), times_(times), reader_(reader), hash_(hash) {
    times_.Reserve();
    started_ = clock_.Now();
  }
  CallTimer(const CallTimer&) = delete;
  CallTimer& operator=(const CallTimer&) = delete;
  ~CallTimer() { times_.AddSample(hash_, clock_.Now() - started_, reader_); }

 private:
  const Clock& clock_;
  ColdCallTimes& times_;
  Reader& reader_;
  std::uint64_t hash_;
  Duration started_{};
};

}  // namespace hotforge::detail
