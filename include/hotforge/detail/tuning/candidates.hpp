#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/key/tuned_values.hpp>
#include <hotforge/specialization.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// The combinations of a program's Tuned values. It converts between a Choice and a Specialization, and says in which
/// order to try them. A program with no Tuned parameter has one candidate. It is immutable, and so thread-safe.
class Candidates {
 public:
  Candidates() = default;
  explicit Candidates(std::vector<TunedParameter> parameters) : parameters_(std::move(parameters)) {}

  [[nodiscard]] bool is_tuned() const { return !parameters_.empty(); }

  [[nodiscard]] Choice ChoiceOf(const Specialization& spec) const {
    Choice choice{};
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const auto& [position, values] = parameters_[i];
      const Word value = KeyAccess::Words(spec, position).back();
      choice[i] = static_cast<std::uint8_t>(std::ranges::find(values, value) - values.begin());
    }
    return choice;
  }

  /// Returns the candidate of the same signature that has the values of `choice`.
  [[nodiscard]] Specialization With(Specialization spec, Choice choice) const {
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      KeyAccess::SetTunedValue(spec, parameters_[i].position, parameters_[i].values[choice[i]]);
    }
    return spec;
  }

  [[nodiscard]] bool HaveOneSignature(const Specialization& a, const Specialization& b) const {
    return is_tuned() ? With(a, ChoiceOf(b)) == b : a == b;
  }

  /// Returns the next candidate to try, or nothing if the search is over. `tried` is in the order of trying.
  ///
  /// The search varies one parameter of the best candidate at a time, and goes round until none of those is left. That
  /// can miss a gain that needs two changes at once, so a small space is then searched whole.
  [[nodiscard]] std::optional<Choice> Next(Choice best, std::span<const Choice> tried) const {
    if (tried.size() >= kMostCandidates) return std::nullopt;
    const auto is_new = [&](Choice choice) { return std::ranges::find(tried, choice) == tried.end(); };
    const std::size_t first = LastVaried(tried);
    std::size_t combinations = 1;
    for (std::size_t step = 0; step < parameters_.size(); ++step) {
      const std::size_t i = (first + step) % parameters_.size();
      combinations *= parameters_[i].values.size();
      Choice choice = best;
      for (choice[i] = 0; choice[i] < parameters_[i].values.size(); ++choice[i]) {
        if (is_new(choice) && !IsRepeat(choice)) return choice;
      }
    }
    for (std::size_t number = 0; combinations <= kMostSearchedWhole && number < combinations; ++number) {
      if (const Choice choice = ChoiceNumbered(number); is_new(choice) && !IsRepeat(choice)) return choice;
    }
    return std::nullopt;
  }

  /// Prints all the lists, for a record's identity. Stores outlive releases, so this spelling must not change.
  [[nodiscard]] std::string Schema() const {
    std::string text;
    for (const auto& [position, values] : parameters_) {
      text += std::to_string(position) + ':';
      for (const Word value : values) text += ' ' + std::to_string(value);
      text += ';';
    }
    return text;
  }

  /// A stored choice is one byte for each parameter.
  [[nodiscard]] std::string Format(Choice choice) const {
    std::string bytes;
    for (std::size_t i = 0; i < parameters_.size(); ++i) bytes += static_cast<char>(choice.at(i));
    return bytes;
  }

  [[nodiscard]] std::optional<Choice> Parse(std::string_view bytes) const {
    if (bytes.size() != parameters_.size()) return std::nullopt;
    Choice choice{};
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      choice[i] = static_cast<std::uint8_t>(bytes[i]);
      if (choice[i] >= parameters_[i].values.size()) return std::nullopt;
    }
    return IsRepeat(choice) ? std::nullopt : std::optional(choice);
  }

 private:
  static constexpr std::size_t kMostSearchedWhole = 32;

  /// A value that is listed twice goes by its first position.
  [[nodiscard]] bool IsRepeat(Choice choice) const {
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const std::vector<Word>& values = parameters_[i].values;
      if (std::ranges::find(values, values[choice[i]]) - values.begin() != choice[i]) return true;
    }
    return false;
  }

  /// Returns the last parameter in which the two latest candidates differ.
  static std::size_t LastVaried(std::span<const Choice> tried) {
    std::size_t varied = 0;
    for (std::size_t i = 0; tried.size() > 1 && i < Choice().size(); ++i) {
      if (tried.back()[i] != tried[tried.size() - 2][i]) varied = i;
    }
    return varied;
  }

  [[nodiscard]] Choice ChoiceNumbered(std::size_t number) const {
    Choice choice{};
    for (std::size_t i = 0; i < parameters_.size(); number /= parameters_[i++].values.size()) {
      choice[i] = static_cast<std::uint8_t>(number % parameters_[i].values.size());
    }
    return choice;
  }

  std::vector<TunedParameter> parameters_;
};

}  // namespace hotforge::detail
