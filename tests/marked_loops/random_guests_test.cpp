#include <random>

#include "guest_support.hpp"

namespace test::guest {
namespace {

/// Writes seeded programs one after another, so that one region can take them all.
class RandomGuests {
 public:
  explicit RandomGuests(unsigned seed) : random_(seed) {
    for (std::size_t& start : starts_) {
      start = code_.size();
      AddProgram();
    }
  }

  /// Runs each program from a state of its own, and returns the mean share that ran compiled. Only a `wild` state has
  /// other types and numbers than the last one.
  double RunAll(Interpreter run, std::int64_t fuel, bool wild) {
    double sum = 0;
    for (const std::size_t start : starts_) {
      State state{.fuel = fuel};
      for (std::int64_t next = 1; Value & value : state.registers) {
        value =
            wild && Below(4) == 0 ? Value{.is_real = true, .real = 0.5} : Value{.whole = wild ? Below(100) : ++next};
      }
      sum += RunBoth(run, code_, state, start);
    }
    return sum / static_cast<double>(starts_.size());
  }

  /// Changes an operand or an operation, in place.
  void Edit() {
    Instruction& chosen = code_[static_cast<std::size_t>(Below(static_cast<int>(code_.size())))];
    if (chosen.op < Op::kIfLess) chosen = Plain();
  }

 private:
  int Below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
  std::uint8_t Register() { return static_cast<std::uint8_t>(Below(8)); }
  Instruction Plain() {
    const Op op = Below(3) == 0 ? Op::kAdd : static_cast<Op>(Below(static_cast<int>(Op::kIfLess)));
    return {op, Register(), Register(), Register(), Below(50)};
  }

  void AddProgram() {
    const int length = 4 + Below(12);
    Code body;
    for (int at = 0; at < length; ++at) {
      Instruction next = Plain();
      const int kind = Below(12);
      if (kind < 2) next.op = Op::kIfLess, next.k = Below(length - at);
      if (kind == 2) next.op = Op::kCall, next.k = length + 1 - at;
      if (kind == 3 && Below(3) == 0) next.op = Op::kPatch, next.k = Below(length) - at - 1;
      if (kind == 4 && at > 0) next.op = Op::kRepeat, next.k = -2 - Below(at), body.back().op = Op::kAdd;
      body.push_back(next);
    }
    for (const Instruction& instruction : Repeated(body)) code_.push_back(instruction);
    code_.insert(code_.end(), {Plain(), Plain(), {Op::kReturn}});
  }

  std::mt19937 random_;
  Code code_;
  std::array<std::size_t, 8> starts_{};
};

unsigned SeedCount() {
  const char* wanted = std::getenv("HOTFORGE_TEST_SEEDS");
  return wanted != nullptr ? static_cast<unsigned>(std::stoul(wanted)) : 1;
}

void ForEachSeed(const cpu::JitOptions& options, const std::function<void(Interpreter, RandomGuests&)>& body) {
  for (unsigned seed = 0; seed < SeedCount() * kStyles.size(); ++seed) {
    const Style& style = kStyles[seed % kStyles.size()];
    INFO(std::string(style.name), ", seed ", seed);
    InNewProcess(options, [&] {
      RandomGuests guests(seed);
      UntilCompiled([&] { return guests.RunAll(style.run, 1000, false); }, 0.4);
      body(style.run, guests);
    });
  }
}

TEST_CASE("random guests end as in the interpreter, when their types and their code change") {
  ForEachSeed(Eager(), [](Interpreter run, RandomGuests& guests) {
    for (int round = 0; round < 200; ++round) {
      guests.RunAll(run, 700, true);
      if (round > 100) guests.Edit();
    }
  });
}

TEST_CASE("random guests end as in the interpreter, when each guard fails in turn") {
  static std::int64_t left = 0;
  cpu::JitOptions options = Eager();
  options.backend.guards_until_exit = &left;
  ForEachSeed(options, [](Interpreter run, RandomGuests& guests) {
    int failed = 0;
    for (std::int64_t guard = 1; guard <= 3000; ++guard) {
      left = guard;
      guests.RunAll(run, 12, false);
      failed += left <= 0 ? 1 : 0;
    }
    REQUIRE_IN_CHILD(failed >= 200);
  });
}

}  // namespace
}  // namespace test::guest
