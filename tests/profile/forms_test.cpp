#include <hotforge/detail/profile/form_changes.hpp>
#include <hotforge/detail/profile/form_hints.hpp>
#include <hotforge/detail/profile/lookup_account.hpp>

#include "outlines.hpp"

namespace test::forms {
namespace {

using namespace outlines;
using hotforge::Duration;
using hotforge::detail::Form;
using hotforge::detail::FormChanges;
using hotforge::detail::FormHints;
using hotforge::detail::PlaceOf;
using Verdict = FormChanges::Verdict;

constexpr std::uint64_t kBase = 0x1234'5678'9ABC'DEF0;

TEST_CASE("an address has its own hint, or else the usual one of its signature") {
  FormHints hints;
  const std::array a{StableArgument{0x1000}};
  const std::array b{StableArgument{0x1010}};
  CHECK(hints.HashOf(kBase, a) == kBase);
  hints.Set(PlaceOf(kBase, a), 1);
  hints.SetUsual(kBase, 2);
  CHECK((hints.NumberOf(kBase, a) == 1 && hints.NumberOf(kBase, b) == 2 && hints.NumberOf(3 * kBase, a) == 0));
  CHECK(hints.HashOf(kBase, a) != hints.HashOf(kBase, b));
  hints.Set(PlaceOf(kBase, a), 0);
  CHECK(hints.NumberOf(kBase, a) == 0);
  hints.Set(PlaceOf(kBase, a), FormHints::kResting);
  CHECK(hints.HashOf(kBase, a) == FormHints::kHashOfResting);
}

TEST_CASE("the hints keep the newest addresses, and forget the oldest") {
  FormHints hints;
  const auto place = [](std::uint32_t i) { return PlaceOf(kBase, std::array{StableArgument{std::uintptr_t{48} * i}}); };
  for (std::uint32_t i = 0; i < 100'000; ++i) hints.Set(place(i), i);
  int forgotten = 0;
  int kept = 0;
  for (std::uint32_t i = 0; i < 1000; ++i) {
    forgotten += hints.Find(place(i)) ? 0 : 1;
    kept += hints.Find(place(99'000 + i)) == 99'000 + i ? 1 : 0;
  }
  CHECK((forgotten == 1000 && kept == 1000));
}

struct Looks {
  Verdict At(Duration now, bool was_of_form = true) {
    hotforge::detail::LiveMemory memory;
    const StableArgument argument = outlines::At(&cell);
    return changes.Judge({outline, {&argument, 1}, memory}, kPlace, was_of_form, now);
  }
  [[nodiscard]] bool Varies(std::uint64_t place = kPlace) const { return changes.varying().HasAnyOf(outline, place); }

  static constexpr std::uint64_t kPlace = 77;
  Cell cell;
  Outline outline = OutlineOf(cell);
  FormChanges changes;
};

TEST_CASE_FIXTURE(Looks, "a flag that has been edited once asks for another form after a few looks") {
  cell.flag = 1;
  for (int look = 0; look < 3; ++look) CHECK(At(0s) == Verdict::kLookAgain);
  CHECK(At(0s) == Verdict::kOtherForm);
  CHECK_FALSE(Varies());
}

TEST_CASE_FIXTURE(Looks, "a flag with three other contents is data in every object") {
  for (const Verdict verdict : {Verdict::kLookAgain, Verdict::kLookAgain, Verdict::kDataFound}) {
    ++cell.flag;
    CHECK(At(0s) == verdict);
  }
  CHECK((Varies() && Varies(kPlace + 1)));
}

TEST_CASE_FIXTURE(Looks, "structure is data only in an object where it changes three times in quick succession") {
  cell.operation = 1;
  for (const Duration now : {10s, 20s, 30s}) CHECK(At(now) == Verdict::kOtherForm);
  for (int look = 0; look < 5; ++look) CHECK(At(30s, /*was_of_form=*/false) == Verdict::kOtherForm);
  At(30'100ms);
  CHECK_FALSE(Varies());
  At(30'200ms);
  CHECK((Varies() && !Varies(kPlace + 1)));
}

TEST_CASE("an object rests ever longer while its builds do not pay") {
  FormChanges changes;
  Form form(kBase, 0, {{0x1000}}, {});
  form.paid_at = 1h;
  for (int build = 1; build < 8; ++build) CHECK_FALSE(changes.MustRest(form, 0s));
  for (const Duration rest : {500ms, 2000ms, 8000ms, 32'000ms, 128'000ms, 128'000ms}) {
    CHECK(changes.MustRest(form, 0s));
    CHECK((changes.IsResting(form.place(), rest - 1ns) && !changes.IsResting(form.place(), rest)));
  }
  CHECK_FALSE(changes.IsResting(form.place() + 1, 0s));
  CHECK_FALSE(changes.MustRest(form, 2h));
  CHECK_FALSE(changes.MustRest(form, 0s));
}

TEST_CASE("no one sample closes or opens the account of lookups") {
  hotforge::detail::LookupAccount account;
  const auto samples_to_turn = [&](Duration gain) {
    int count = 0;
    for (const bool was_closed = account.is_closed(); account.is_closed() == was_closed && count < 100; ++count)
      account.Add(gain, /*is_on_trial=*/false);
    return count;
  };
  CHECK(samples_to_turn(-1h) == 4);
  CHECK(samples_to_turn(-1h) == 100);
  CHECK(samples_to_turn(1h) == 5);
  CHECK(samples_to_turn(1h) == 100);
  CHECK(samples_to_turn(-1ms) == 40);
  account.Add(-1ms, /*is_on_trial=*/true);
  CHECK((account.is_overdrawn() && !account.is_closed()));
  account.Add(-1ms, /*is_on_trial=*/false);
  CHECK(account.is_closed());
}

}  // namespace
}  // namespace test::forms
