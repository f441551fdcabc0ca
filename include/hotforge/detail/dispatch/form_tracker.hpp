#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstdint>
#include <hotforge/detail/dispatch/core.hpp>
#include <hotforge/detail/dispatch/program_state.hpp>
#include <hotforge/detail/host/caller_state.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <hotforge/detail/key/exit_watcher.hpp>
#include <hotforge/detail/profile/form_changes.hpp>
#include <hotforge/detail/report/reporter.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Keeps a program's FormHints right. A call runs the code of the form that is hinted for its address. If a guard
/// fails, this takes a *look*: it reads the object, learns from how that differs, and hints a form that fits or else a
/// new one. The policy then says when a new form is built, as for any key.
///
/// Looks take at most a thirtieth of the time, after a first burst. It is thread-safe, and callers must hold no lock.
class FormTracker final : public ExitWatcher {
 public:
  using Arguments = std::span<const StableArgument>;

  /// A Lease may run code after its program has gone. The reporter's owner keeps `mutex` and `clock` alive too.
  FormTracker(std::weak_ptr<ProgramState> program, std::weak_ptr<Reporter> reporter, Mutex& mutex, const Clock& clock)
      : program_(std::move(program)), reporter_(std::move(reporter)), mutex_(mutex), clock_(clock) {}

  void OnExit(const Specialization& spec, const std::uintptr_t* roots) override {
    const std::uint64_t count = exits.fetch_add(1, std::memory_order_relaxed) + 1;
    const std::shared_ptr<Reporter> reporter = reporter_.lock();
    if (!reporter) return;
    IfDue([&] {
      const Form* form = KeyAccess::FormOf(spec);
      const std::shared_ptr<ProgramState> program = program_.lock();
      std::string member;
      if (form != nullptr && form->outline() != nullptr && program) {
        std::vector<StableArgument> arguments = form->arguments;
        for (StableArgument& argument : arguments) argument.SetRoot(*roots++);
        member = Look(*program, *form, arguments);
      }
      reporter->GuardFailed({spec, member, count});
    });
  }

  /// `Stable` arguments get a new form with the same number, so that they are explored again.
  RebuildProgress Rebuild(const Specialization& spec, const std::uintptr_t* roots, RunProfile profile) override {
    const KeptCallerState kept;
    const std::shared_ptr<Reporter> keeps_core = reporter_.lock();
    const std::shared_ptr<ProgramState> program = program_.lock();
    if (!keeps_core || !program || program->candidates.is_tuned()) return {};
    Specialization profiled = spec;
    KeyAccess::SetProfile(profiled, std::move(profile));
    if (const Form* first = KeyAccess::FormOf(spec)) {
      std::vector<StableArgument> arguments = first->arguments;
      for (StableArgument& argument : arguments) argument.SetRoot(*roots++);
      const auto form = std::make_shared<Form>(first->base, first->number, std::move(arguments), first->varying);
      form->ReadAhead();
      KeyAccess::SetForm(profiled, form);
      const Locked lock(mutex_);
      forms_.push_back(form);
    }
    return program->core->Rebuild(*program, std::move(profiled));
  }

  /// Looks at objects whose calls run the fallback, and so fail no guard.
  void LookAgain(ProgramState& program, std::uint64_t base, Arguments arguments) {
    IfDue([&] {
      const std::uint32_t number = program.profile.hints.NumberOf(base, arguments);
      if (number == FormHints::kResting && !IsResting(PlaceOf(base, arguments)))
        Choose(program, base, arguments, static_cast<std::uint32_t>(PlaceOf(base, arguments) >> 32));
      for (const std::shared_ptr<Form>& form : FormsOf(base)) {
        if (form->number == number) Look(program, *form, arguments);
      }
    });
  }

  /// Gives a key that has just been recorded its form. That is the hinted one if it has been explored, unless
  /// `must_fit`. Otherwise it is a known one that fits, or else a new one.
  void SetForm(ProgramState& program, Specialization& spec, Arguments arguments, bool must_fit) {
    const std::uint64_t base = KeyAccess::Hash(spec);
    const std::uint32_t hinted = program.profile.hints.NumberOf(base, arguments);
    const Forms forms = FormsOf(base);
    const auto same = std::ranges::find(forms, hinted, &Form::number);
    std::shared_ptr<Form> form = same != forms.end() && !must_fit ? *same : FindFitting(forms, arguments);
    const std::uint64_t place = PlaceOf(base, arguments);
    const Locked lock(mutex_);
    if (!form) {
      // A call may share a build that is under way for other objects, but a `Get` or a warm-up wants its own.
      const bool is_taken = must_fit && std::ranges::any_of(forms_, [&](const std::weak_ptr<Form>& listed) {
                              const std::shared_ptr<Form> other = listed.lock();
                              return other && other->base == base && other->number == hinted && other->place() != place;
                            });
      const std::uint32_t number = Unused(is_taken ? static_cast<std::uint32_t>(place >> 32) : hinted, forms);
      form = std::make_shared<Form>(base, number, std::vector(arguments.begin(), arguments.end()), changes_.varying());
      std::erase_if(forms_, [](const std::weak_ptr<Form>& listed) { return listed.expired(); });
      forms_.push_back(form);
    }
    if (form->number != hinted) program.profile.hints.Set(place, form->number);
    KeyAccess::SetForm(spec, std::move(form));
  }

 private:
  using Forms = std::vector<std::shared_ptr<Form>>;

  static constexpr int kTimesALook = 32;
  static constexpr Duration kBurst = std::chrono::seconds(1);
  static constexpr Duration kClaim = std::chrono::milliseconds(100);

  template <std::invocable Work>
  void IfDue(const Work& work) {
    const Duration start = clock_.Now();
    Duration due = next_look_.load(std::memory_order_relaxed);
    // Other threads, and the observer's own calls, skip their looks meanwhile. The claim lapses, in case of a fork.
    if (start < due || !next_look_.compare_exchange_strong(due, start + kClaim)) return;
    const KeptCallerState kept;
    const DeferCancellation defer;
    // Compiled code expects no exception from here, and a look that has no memory is merely skipped.
    Guarded([&] { return work(), absl::OkStatus(); }).IgnoreError();
    next_look_.store(std::max(due, start - kBurst) + kTimesALook * (clock_.Now() - start));
  }

  /// Returns the name of the first member that differs from the form, if any does.
  std::string Look(ProgramState& program, const Form& form, Arguments arguments) {
    LiveMemory memory;
    const Differences differences(*form.outline(), arguments, memory);
    FormHints& hints = program.profile.hints;
    // A Lease, or a call that began before the last look, runs code that is no longer hinted.
    if (differences.empty() || hints.NumberOf(form.base, arguments) != form.number) return differences.first_member;
    const std::uint64_t place = PlaceOf(form.base, arguments);
    const Duration now = clock_.Now();
    FormChanges::Verdict verdict{};
    {
      const Locked lock(mutex_);
      if (changes_.IsResting(place, now)) return differences.first_member;
      verdict = changes_.Judge(differences, place, place == form.place() || hints.Find(place), now);
    }
    if (verdict == FormChanges::Verdict::kLookAgain) return differences.first_member;
    std::size_t seed = form.number;
    boost::hash_combine(seed, differences.first_of_structure);
    const bool is_known = Choose(program, form.base, arguments, static_cast<std::uint32_t>(seed), std::move(memory));
    const Locked lock(mutex_);
    if (is_known || verdict == FormChanges::Verdict::kDataFound)
      hints.SetUsual(form.base, hints.NumberOf(form.base, arguments));
    if (!is_known && place == form.place() && changes_.MustRest(form, now)) {
      hints.Set(place, program.has_fallback ? FormHints::kResting : form.number);
    }
    return differences.first_member;
  }

  /// Hints a known form that fits, and returns true, or else a number for a new one.
  bool Choose(ProgramState& program, std::uint64_t base, Arguments arguments, std::uint32_t seed,
              LiveMemory memory = {}) {
    const Forms forms = FormsOf(base);
    const std::shared_ptr<Form> fitting = FindFitting(forms, arguments, std::move(memory));
    const Locked lock(mutex_);
    program.profile.hints.Set(PlaceOf(base, arguments), fitting ? fitting->number : Unused(seed, forms));
    return fitting != nullptr;
  }

  /// Returns the signature's living forms that have been explored, the newest first.
  Forms FormsOf(std::uint64_t base) const {
    Forms forms;
    const Locked lock(mutex_);
    for (auto listed = forms_.rbegin(); listed != forms_.rend(); ++listed) {
      std::shared_ptr<Form> form = listed->lock();
      if (form && form->base == base && form->outline() != nullptr) forms.push_back(std::move(form));
    }
    return forms;
  }

  /// Of several, the form with the most facts has the fastest code.
  std::shared_ptr<Form> FindFitting(const Forms& forms, Arguments arguments, LiveMemory memory = {}) const {
    std::shared_ptr<Form> best;
    for (const std::shared_ptr<Form>& form : forms) {
      const Outline& outline = *form->outline();
      if ((best && outline.size() <= best->outline()->size()) || !outline.Fits(arguments, memory)) continue;
      const Locked lock(mutex_);
      if (!changes_.varying().HasAnyOf(outline, PlaceOf(form->base, arguments))) best = form;
    }
    return best;
  }

  static std::uint32_t Unused(std::uint32_t number, const Forms& forms) {
    while (number == FormHints::kResting || std::ranges::count(forms, number, &Form::number) != 0)
      number = number * 69069 + 1;
    return number;
  }

  bool IsResting(std::uint64_t place) const {
    const Duration now = clock_.Now();
    const Locked lock(mutex_);
    return changes_.IsResting(place, now);
  }

  const std::weak_ptr<ProgramState> program_;
  const std::weak_ptr<Reporter> reporter_;
  Mutex& mutex_;  // This is the cache's lock, which guards the last two members.
  const Clock& clock_;
  std::atomic<Duration> next_look_{Duration::min()};
  std::vector<std::weak_ptr<Form>> forms_;  // The keys of entries own them.
  FormChanges changes_;
};

}  // namespace hotforge::detail
