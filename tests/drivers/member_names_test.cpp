// This file is built with -O2 and -g, so not_folded() can name members.
#include <string>

#include "driver_support.hpp"

namespace test::member_names {

struct Base {
  long first = 0;
  int inherited = 1;
};
struct Limits {
  int low = 0;
  int high = 1;
};
struct Rule : Base {
  int listed = 1;  // It lies in the padding of the base.
  int own = 1;
  Limits limits;

  friend void HotforgeConstants(hotforge::Constants& keep, const Rule& rule) { keep(rule.listed); }
};

namespace {

/// `read` gives a member, which then picks an address.
std::string RemarksOn(const auto& read) {
  const auto program = Define<long(Const<Rule>, const long*)>(
      cpu::FromLambda([read](const Rule& rule, const long* row) { return row[rule.listed] + row[read(rule)]; }));
  const auto lease = program.Get(Rule(), nullptr).value();
  return lease.executable().not_folded();
}

TEST_CASE("under -g, a member that is not listed is named, with its source line") {
  const int line = __LINE__ + 1;
  const std::string own = RemarksOn([](const Rule& rule) { return rule.own; });
  CHECK_SAYS(own,
             "member_names_test.cpp:" + std::to_string(line) + ": reads Rule::own at run time, since it is not listed");
  CHECK_LACKS(own, "offset");
  CHECK_LACKS(own, "Rule::listed");
}

TEST_CASE("a member of a base is named by that base, and a part of a member by the member") {
  CHECK_SAYS(RemarksOn([](const Rule& rule) { return rule.inherited; }), "reads Base::inherited at run time");
  CHECK_SAYS(RemarksOn([](const Rule& rule) { return rule.limits.high; }), "reads Rule::limits at run time");
}

TEST_CASE("a read that is of no member in the source is given by its offset") {
  CHECK_SAYS(RemarksOn([](const Rule& rule) { return reinterpret_cast<const unsigned char*>(&rule)[1]; }),
             "reads the member at offset 1 of test::member_names::Rule at run time");
}

void (*volatile edit)(Rule&) = nullptr;

TEST_CASE("a listed member that needs a guard is named too") {
  const auto program = Define<long(Const<Rule>, const long*)>(cpu::FromLambda([](const Rule& rule, const long* row) {
    edit(const_cast<Rule&>(rule));
    return row[rule.listed];
  }));
  const auto lease = program.Get(Rule(), nullptr).value();
  CHECK_SAYS(lease.executable().not_folded(), "checks Rule::listed at run time");
}

}  // namespace
}  // namespace test::member_names
