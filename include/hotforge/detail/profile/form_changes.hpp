#pragma once

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <chrono>
#include <cstdint>
#include <hotforge/clock.hpp>
#include <hotforge/detail/graph/form.hpp>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Says how some objects differ from an Outline. It is a plain value.
struct Differences {
  Differences(const Outline& outline, std::span<const StableArgument> arguments, LiveMemory& memory) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const ObjectOutline& object = outline.objects[i];
      object.Replay(arguments[i].root(), memory, [&](std::size_t position, std::optional<std::uint64_t> found) {
        if (found != object[position].value()) Add(object[position], object.causes[position], found.value_or(0));
        return true;
      });
    }
  }

  [[nodiscard]] bool empty() const { return flags.empty() && structure.empty(); }

  std::vector<Cause> flags;
  std::vector<Cause> structure;
  std::size_t digest = 0;              // It covers all that was found.
  std::size_t first_of_structure = 0;  // Objects of one new form agree on this digest, whatever else they hold.
  std::string first_member;

 private:
  void Add(Fact fact, const Cause& cause, std::uint64_t found) {
    if (cause.use == Cause::Use::kNone) return;
    if (empty()) first_member = "the member at offset " + std::to_string(fact.offset());
    boost::hash_combine(digest, cause.cell ^ found);
    if (cause.use == Cause::Use::kStructure && structure.empty()) first_of_structure = cause.cell ^ found;
    (cause.use == Cause::Use::kFlag ? flags : structure).push_back(cause);
  }
};

/// Learns from the ways in which a program's `Stable` objects differ from their forms: what is ordinary data, and which
/// objects change too often to be worth a compile. It is used under the cache's lock.
class FormChanges {
 public:
  enum class Verdict : std::uint8_t {
    kLookAgain,  // A later look will tell an edit from data that keeps changing.
    kOtherForm,
    kDataFound,  // So far as is known, every object of the old form should get a new one.
  };

  /// `was_of_form` says that the object at `place` is known to have fitted the form before.
  Verdict Judge(const Differences& differences, std::uint64_t place, bool was_of_form, Duration now) {
    if (strikes_.size() > kMostRemembered) strikes_.clear();
    if (differences.structure.empty()) return JudgeFlags(differences, place);
    // Any more would be another object at the same address.
    if (!was_of_form || differences.structure.size() > 2) return Verdict::kOtherForm;
    for (const Cause& cause : differences.structure) {
      Strikes& strikes = strikes_[cause.cell ^ place];
      strikes.count = now - std::exchange(strikes.last, now) < kSuccession ? strikes.count + 1 : 1;
      if (strikes.count >= kStrikes && varying_.names.size() < kMostRemembered)
        varying_.names.insert(cause.cell ^ place);
    }
    return Verdict::kOtherForm;
  }

  /// Notes that the object for which a form was built needs yet another. It returns true if the object must rest first,
  /// because too many builds in a row have not paid. Each further rest is four times as long.
  bool MustRest(const Form& left, Duration now) {
    if (churns_.size() > kMostRemembered) churns_.clear();
    Churn& churn = churns_[left.place()];
    churn.builds = now <= left.paid_at.load() ? churn.builds + 1 : 0;
    if (churn.builds < kFreeBuilds) return false;
    churn.rests_until = now + kFirstRest * (1 << 2 * std::min(churn.builds - kFreeBuilds, kMostDoublings));
    return true;
  }

  [[nodiscard]] bool IsResting(std::uint64_t place, Duration now) const {
    const auto listed = churns_.find(place);
    return listed != churns_.end() && now < listed->second.rests_until;
  }

  [[nodiscard]] const Varying& varying() const { return varying_; }

 private:
  static constexpr int kStrikes = 3;
  static constexpr int kLooksAtAnEdit = 4;
  static constexpr int kFreeBuilds = 8;
  static constexpr int kMostDoublings = 4;
  static constexpr Duration kSuccession = std::chrono::seconds(1);
  static constexpr Duration kFirstRest = std::chrono::milliseconds(500);
  static constexpr std::size_t kMostRemembered = 1024;

  /// Counts the different contents that have been seen at a site or in a cell.
  struct Strikes {
    int count = 0;
    Duration last{};
    std::size_t digest = 0;
    int looks = 0;
  };

  /// Counts the builds in a row that one object has outgrown at once.
  struct Churn {
    int builds = 0;
    Duration rests_until{};
  };

  /// What one load reads is data in every object once it has had three contents while the structure stayed the same.
  Verdict JudgeFlags(const Differences& differences, std::uint64_t place) {
    std::set<std::uint64_t> sites;
    for (const Cause& cause : differences.flags) sites.insert(cause.site);
    bool is_edit = false;
    bool is_data = false;
    for (const std::uint64_t site : sites) {
      Strikes& strikes = strikes_[site];
      if (std::exchange(strikes.digest, differences.digest ^ place) != (differences.digest ^ place))
        ++strikes.count, strikes.looks = 0;
      if (++strikes.looks == kLooksAtAnEdit) is_edit = true, strikes.digest = 0;
      if (strikes.count >= kStrikes) is_data = true, varying_.names.insert(site);
    }
    return is_data ? Verdict::kDataFound : is_edit ? Verdict::kOtherForm : Verdict::kLookAgain;
  }

  Varying varying_;
  std::map<std::uint64_t, Strikes> strikes_;
  std::map<std::uint64_t, Churn> churns_;
};

}  // namespace hotforge::detail
