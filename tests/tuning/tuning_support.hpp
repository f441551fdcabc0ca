#pragma once

#include <functional>
#include <string>
#include <vector>

#include "fake.hpp"

namespace test::tuning {

using hotforge::Duration;
using hotforge::Tuned;

/// Its code is a function of the test's, which gets the specialization that was built and the call's arguments.
template <hotforge::FunctionType Prototype>
struct ScriptedBackend;

template <class R, class... Arguments>
struct ScriptedBackend<R(Arguments...)> {
  using Executable = std::function<R(Arguments...)>;
  struct Source {
    std::function<R(const Specialization&, Arguments...)> run;
    std::function<absl::Status(const Specialization&)> build = [](const Specialization&) { return absl::OkStatus(); };
    std::string text{};
  };

  static absl::StatusOr<const Source*> Lower(const Source& source, const Specialization& /*spec*/) { return &source; }
  static hotforge::Fields Fingerprint(const Source* source) { return {{"text", source->text}}; }
  static hotforge::Fields Target() { return {}; }
  static absl::StatusOr<hotforge::Artifact> Emit(const Source* source, const Specialization& spec) {
    if (absl::Status status = source->build(spec); !status.ok()) return status;
    return spec.ToString();
  }
  static absl::StatusOr<Executable> Load(const hotforge::Artifact& code, const Specialization& spec,
                                         const Source* source) {
    if (code != spec.ToString()) return absl::DataLossError("this is another candidate's code");
    return Executable([source, &spec](Arguments... arguments) { return source->run(spec, arguments...); });
  }
};

/// Keeps a line for each trial. One thread may use it.
struct TrialLog : hotforge::Observer {
  void OnTrial(const hotforge::TrialEvent& event) override {
    std::string line = event.spec.ToString() + (!event.status.ok() ? " failed" : event.won ? " won" : " lost");
    if (event.baseline != nullptr) line += " against " + event.baseline->ToString();
    lines.push_back(line);
    times.emplace_back(event.time, event.baseline_time);
  }
  std::vector<std::string> lines;
  std::vector<std::pair<Duration, Duration>> times;
};

}  // namespace test::tuning
