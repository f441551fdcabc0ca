#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>

#include "base/target.hpp"
#include "cpu_support.hpp"
#include "exchange/compiled.hpp"
#include "host/machine.hpp"

namespace test::images {
namespace {

using cpu::detail::Compiled;

/// One compiled function that has an import, a table of its own addresses, and an unwind table.
struct Rig {
  static int Twice(int x) { return 2 * x; }

  [[nodiscard]] absl::StatusOr<cpu::Executable> Load(const hotforge::Artifact& bytes) const {
    return backend.Load(bytes, spec, unit);
  }

  cpu::Backend backend = cpu::Backend::Create({.imports = {{"twice", &Twice}}, .register_with_gdb = true}).value();
  hotforge::Specialization spec = hotforge::Signature<int(int)>::Specialize("f", 0).value();
  cpu::Backend::Unit unit = backend
                                .Lower(cpu::FromModule(R"(
    declare i32 @twice(i32)
    @labels = private constant [2 x ptr] [ptr blockaddress(@f, %zero), ptr blockaddress(@f, %one)]
    define i32 @f(i32 %x) {
      %place = getelementptr ptr, ptr @labels, i32 %x
      %label = load ptr, ptr %place
      indirectbr ptr %label, [label %zero, label %one]
    zero:
      ret i32 7
    one:
      %r = call i32 @twice(i32 21)
      ret i32 %r
    })",
                                                       "f"),
                                       spec)
                                .value();
  hotforge::Artifact artifact = backend.Emit(unit, spec).value();
};

TEST_CASE_FIXTURE(Rig, "an artifact that is cut off, or has any byte changed, is an error") {
  const cpu::Executable code = Load(artifact).value();
  CHECK(code.Call<int(int)>(0) == 7);
  CHECK(code.Call<int(int)>(1) == 42);
  for (std::size_t i = 0; i < artifact.size(); ++i) {
    hotforge::Artifact changed = artifact;
    changed[i] = static_cast<char>(changed[i] ^ 1 << i % 8);
    REQUIRE(absl::IsDataLoss(Load(changed).status()));
    REQUIRE(absl::IsDataLoss(Load(artifact.substr(0, i)).status()));
  }
}

TEST_CASE_FIXTURE(Rig, "an image whose offsets lie outside it is an error, though its checksum is right") {
  const std::vector<void (*)(Compiled&)> damages{
      [](Compiled& c) { c.image.bytes.clear(); },
      [](Compiled& c) { c.image.alignment = 3; },
      [](Compiled& c) { c.image.alignment = std::uint64_t{1} << 63; },
      [](Compiled& c) { c.image.own_addresses.push_back(c.image.bytes.size() - 7); },
      [](Compiled& c) { c.image.imports.at(0).words.push_back(UINT64_MAX); },
      [](Compiled& c) { c.image.exports.begin()->second = UINT64_MAX; },
      [](Compiled& c) { c.image.exports.clear(); },
      [](Compiled& c) { c.image.frames.at(0).record = c.image.bytes.size(); },
      [](Compiled& c) { c.image.text = UINT64_MAX; },
      [](Compiled& c) { c.image.section_addresses.at(0) = c.image.object.size(); },
      [](Compiled& c) { c.lines.push_back({UINT64_MAX, 1, ""}); },
      [](Compiled& c) { c.permanent_constants.push_back({"c", 0, "x"}); },
      [](Compiled& c) { c.permanent_image.emplace(); }};
  for (const auto& damage : damages) {
    Compiled compiled = cpu::detail::FromArtifact(artifact).value_or(Compiled());
    REQUIRE(Load(ToArtifact(compiled)).ok());
    damage(compiled);
    CHECK(absl::IsDataLoss(Load(ToArtifact(compiled)).status()));
  }
}

TEST_CASE("a constant may need more alignment than a page has, and a weak import may be absent") {
  const std::string own_address = kIsX86 ? R"("lea ${1:c}(%rip), $0", "=r,i")" : R"("adr $0, $1", "=r,S")";
  const std::string module = R"(
    @table = private constant i8 1, align 65536
    declare extern_weak void @absent()
    define i64 @f(i32 %unused) {
      %own = call i64 asm )" +
                             own_address + R"((ptr nocapture @table)
      %low = and i64 %own, 65535
      %other = ptrtoint ptr @absent to i64
      %r = or i64 %low, %other
      ret i64 %r
    })";
  const auto place = Define<long(Const<int>)>(cpu::FromModule(module, "f"), {.optimization_level = 0});
  for (int i = 0; i < 4; ++i) CHECK(place(i).value() == 0);
}

TEST_CASE("assembly that would work only near the host is refused by name") {
  const std::string assembly = kIsX86 ? R"("lea puts(%rip), %rax", "~{rax}")" : R"("adrp x0, puts", "~{x0}")";
  const cpu::Source source =
      cpu::FromModule("define void @f() { call void asm sideeffect " + assembly + "() ret void }", "f");
  CHECK_SAYS(Define<void()>(source)(), "the code cannot be linked");
}

TEST_CASE("this machine is described as LLVM describes it") {
  const cpu::detail::Machine& machine = cpu::detail::ThisMachine();
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    const std::string name = feature.first().str();
    const bool is_present = (',' + machine.features + ',').find(',' + name + ',') != std::string::npos;
    const bool is_absent = std::ranges::count(machine.absent_features, name) != 0;
    CAPTURE(name);
    CHECK_FALSE((feature.second ? is_absent : is_present));
    if (feature.second && name.starts_with("avx") && !name.starts_with("avx10")) CHECK(is_present);
  }
}

TEST_CASE("the compiler has every feature of this machine, even if LLVM does not know its model") {
  const cpu::detail::Machine& machine = cpu::detail::ThisMachine();
  const cpu::detail::Target target = cpu::detail::DescribeTarget("", machine.absent_features).value();
  // Some names for x86 are known only to later releases of LLVM.
  for (const llvm::StringRef name : llvm::split(kIsX86 ? "sse2" : machine.features.c_str(), ',')) {
    CHECK_MESSAGE(target.features.contains(name.str()), name.str());
  }
  for (const std::string& name : machine.absent_features) CHECK_MESSAGE(!target.features.contains(name), name);
}

}  // namespace
}  // namespace test::images
