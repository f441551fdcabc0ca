#pragma once

#include <cstdint>
#include <hotforge/hotforge.hpp>
#include <hotforge/testing/fake_backend.hpp>
#include <hotforge/testing/manual_clock.hpp>
#include <hotforge/testing/manual_executor.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "checks.hpp"

namespace test {

using hotforge::Cache;
using hotforge::Const;
using hotforge::Specialization;
using hotforge::testing::FakeBackend;
using namespace std::chrono_literals;

/// The usual program of these tests. Compiled code answers `n` and the fallback `-n`, so a result says what ran.
using Echo = std::int64_t(Const<int>);
using EchoProgram = hotforge::Program<FakeBackend, Echo>;

inline std::int64_t Negated(int n) { return -n; }

/// `during` runs inside each compile, and may fail it.
inline FakeBackend::Source EchoSource(std::function<absl::Status(int)> during = nullptr) {
  return {.compile = [during = std::move(during)](const Specialization& spec) -> absl::StatusOr<std::int64_t> {
    const int n = spec.Constant<int>(0);
    if (absl::Status status = during ? during(n) : absl::OkStatus(); !status.ok()) return status;
    return n;
  }};
}

inline FakeBackend::Source GatedSource(Gate& gate) {
  return EchoSource([&gate](int) {
    gate.Pass();
    return absl::OkStatus();
  });
}

class Lines {
 public:
  void Add(std::string_view line) {
    const std::scoped_lock lock(mutex_);
    lines_.emplace_back(line);
  }
  [[nodiscard]] std::vector<std::string> Get() const {
    const std::scoped_lock lock(mutex_);
    return lines_;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> lines_;
};

/// Options with a manual clock and executor, and with warnings collected.
struct Rig {
  Rig() {
    options.clock = clock;
    options.executor = executor;
    options.warn = [lines = warnings](std::string_view line) { lines->Add(line); };
  }

  FakeBackend backend;
  std::shared_ptr<hotforge::testing::ManualClock> clock = std::make_shared<hotforge::testing::ManualClock>();
  std::shared_ptr<hotforge::testing::ManualExecutor> executor = std::make_shared<hotforge::testing::ManualExecutor>();
  std::shared_ptr<Lines> warnings = std::make_shared<Lines>();
  hotforge::Options options;
};

}  // namespace test
