#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <hotforge/detail/base/fail.hpp>
#include <hotforge/detail/build/buildable_program.hpp>
#include <hotforge/detail/build/identity.hpp>
#include <hotforge/store.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Reads and writes the record that names a signature's fastest candidate. An error from the store is only noted. It is
/// a local variable of one build, and runs user code.
class StoredWinner {
 public:
  /// `spec` is any candidate of the signature.
  StoredWinner(const BuildableProgram& program, const Specialization& spec) : program_(program), spec_(spec) {}

  std::optional<Choice> Get() {
    std::optional<Choice> winner;
    Try([&](const Fields& identity) {
      Store::Lookup found = program_.store->Get(identity);
      errors_ = std::move(found.errors);
      if (found.record) winner = program_.candidates.Parse(found.record->artifact);
      return !found.record || winner ? absl::OkStatus() : absl::DataLossError("the stored winner is not a candidate");
    });
    return winner;
  }

  /// Stores `spec` as the winner.
  void Put() {
    Try([&](const Fields& identity) {
      const Candidates& candidates = program_.candidates;
      return program_.store
          ->Put({identity, candidates.Format(candidates.ChoiceOf(spec_)), spec_.name(), "fastest: " + spec_.ToString()})
          .status();
    });
  }

  [[nodiscard]] const std::vector<absl::Status>& errors() const { return errors_; }

 private:
  /// The identity is that of the first candidate that can be lowered, together with the lists. So it does not depend
  /// on where a search began, and an edited source or another processor is tuned again.
  [[nodiscard]] std::optional<Fields> Identity() const {
    const Candidates& candidates = program_.candidates;
    std::vector<Choice> tried;
    for (std::optional<Choice> choice = Choice(); choice; choice = candidates.Next(Choice(), tried)) {
      tried.push_back(*choice);
      const Specialization spec = candidates.With(spec_, *choice);
      Fields fingerprint;
      Fields target;
      if (!Guarded([&] { return program_.compiler->Describe(spec, fingerprint, target); }).ok()) continue;
      Fields identity = IdentityOf(spec, fingerprint, target, program_.store_namespace);
      identity.emplace("candidates", candidates.Schema());
      return identity;
    }
    return std::nullopt;
  }

  void Try(absl::FunctionRef<absl::Status(const Fields&)> step) {
    const std::optional<Fields> identity = Identity();
    absl::Status status = identity ? Guarded([&] { return step(*identity); }) : absl::OkStatus();
    if (!status.ok()) errors_.push_back(std::move(status));
  }

  const BuildableProgram& program_;
  const Specialization& spec_;
  std::vector<absl::Status> errors_;
};

}  // namespace hotforge::detail
