#include "machine.hpp"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <hotforge/detail/base/made_once.hpp>
#include <initializer_list>
#include <string_view>
#include <utility>

#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

namespace hotforge::cpu::detail {
namespace {

/// Notes the features that the bits of one word stand for.
void Add(Machine& machine, std::uint64_t word, std::initializer_list<std::pair<unsigned, const char*>> bits) {
  for (const auto& [bit, name] : bits) {
    if ((word >> bit & 1) == 0) {
      machine.absent_features.emplace_back(name);
    } else {
      absl::StrAppend(&machine.features, machine.features.empty() ? "" : ",", name);
    }
  }
}

#if defined(__x86_64__)

// The bits are those of the instruction CPUID, in Intel's and AMD's manuals.

/// The result of CPUID for one leaf. It is all zeros if the processor lacks that leaf.
struct Leaf {
  explicit Leaf(unsigned leaf, unsigned subleaf = 0) { __get_cpuid_count(leaf, subleaf, &a, &b, &c, &d); }
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
};

std::string ModelOf(unsigned signature) {
  const Leaf first(0);
  const std::array vendor{first.b, first.d, first.c};
  return absl::StrCat(std::string(reinterpret_cast<const char*>(vendor.data()), sizeof vendor), " family ",
                      (signature >> 8 & 0xF) + (signature >> 20 & 0xFF), " model ",
                      (signature >> 4 & 0xF) | (signature >> 12 & 0xF0));
}

/// Returns the kinds of register that the operating system saves, which are the only ones that code may use.
unsigned SavedRegisters(const Leaf& basic) {
  unsigned saved = 0;
  // This is `xgetbv`, in bytes so that it needs no compiler flag.
  if ((basic.c >> 27 & 1) != 0) asm(".byte 0x0f, 0x01, 0xd0" : "=a"(saved) : "c"(0) : "edx");
  return saved;
}

Machine Describe() {
  const Leaf basic(1);
  const Leaf amd(0x80000001);
  const Leaf more(7);
  const Leaf newest(7, 1);
  const unsigned saved = SavedRegisters(basic);
  const auto if_saved = [saved](unsigned registers) { return (saved & registers) == registers ? ~0U : 0; };
  const unsigned avx = if_saved(0x6);
  const unsigned avx512 = if_saved(0xE6);
  const unsigned amx = if_saved(0x60000);
  const unsigned apx = if_saved(0x80000);

  Machine machine{ModelOf(basic.a), {}, {}};
  Add(machine, basic.d, {{25, "sse"}, {26, "sse2"}});
  Add(machine, basic.c,
      {{0, "sse3"},
       {1, "pclmul"},
       {9, "ssse3"},
       {13, "cx16"},
       {19, "sse4.1"},
       {20, "sse4.2"},
       {22, "movbe"},
       {23, "popcnt"},
       {25, "aes"},
       {30, "rdrnd"}});
  Add(machine, basic.c & avx, {{12, "fma"}, {28, "avx"}, {29, "f16c"}});
  Add(machine, amd.c, {{0, "sahf"}, {5, "lzcnt"}, {6, "sse4a"}, {8, "prfchw"}, {21, "tbm"}});
  Add(machine, amd.c & avx, {{11, "xop"}, {16, "fma4"}});
  Add(machine, more.b,
      {{3, "bmi"},
       {8, "bmi2"},
       {11, "rtm"},
       {18, "rdseed"},
       {19, "adx"},
       {23, "clflushopt"},
       {24, "clwb"},
       {29, "sha"}});
  Add(machine, more.b & avx, {{5, "avx2"}});
  Add(machine, more.b & avx512,
      {{16, "avx512f"}, {17, "avx512dq"}, {21, "avx512ifma"}, {28, "avx512cd"}, {30, "avx512bw"}, {31, "avx512vl"}});
  Add(machine, more.c, {{5, "waitpkg"}, {8, "gfni"}, {22, "rdpid"}, {27, "movdiri"}, {28, "movdir64b"}});
  Add(machine, more.c & avx, {{9, "vaes"}, {10, "vpclmulqdq"}});
  Add(machine, more.c & avx512,
      {{1, "avx512vbmi"}, {6, "avx512vbmi2"}, {11, "avx512vnni"}, {12, "avx512bitalg"}, {14, "avx512vpopcntdq"}});
  Add(machine, more.d & avx512, {{8, "avx512vp2intersect"}, {23, "avx512fp16"}});
  Add(machine, more.d & amx, {{22, "amx-bf16"}, {24, "amx-tile"}, {25, "amx-int8"}});
  Add(machine, newest.a, {{3, "raoint"}, {7, "cmpccxadd"}});
  Add(machine, newest.a & avx, {{0, "sha512"}, {1, "sm3"}, {2, "sm4"}, {4, "avxvnni"}, {23, "avxifma"}});
  Add(machine, newest.a & avx512, {{5, "avx512bf16"}});
  Add(machine, newest.d & avx, {{4, "avxvnniint8"}, {5, "avxneconvert"}, {10, "avxvnniint16"}});
  Add(machine, newest.d & apx, {{21, "egpr"}, {21, "ndd"}, {21, "ccmp"}, {21, "push2pop2"}, {21, "ppx"}, {21, "nf"}});
  // LLVM has had two names for each version of AVX10.
  const unsigned avx10 = ((newest.d & avx512) >> 19 & 1) != 0 ? Leaf(0x24).b & 0xFF : 0;
  Add(machine, avx10 >= 1 ? 1 : 0, {{0, "avx10.1"}, {0, "avx10.1-256"}});
  Add(machine, avx10 >= 2 ? 1 : 0, {{0, "avx10.2"}, {0, "avx10.2-256"}});
  return machine;
}

#elif defined(__aarch64__)

// The bits are those of Linux's Documentation/arch/arm64/elf_hwcaps.rst.
Machine Describe() {
  const std::uint64_t first = getauxval(AT_HWCAP);
  std::uint64_t identity = 0;
  if ((first & HWCAP_CPUID) != 0) asm("mrs %0, midr_el1" : "=r"(identity));
  Machine machine{absl::StrCat("implementer ", identity >> 24 & 0xFF, " part ", identity >> 4 & 0xFFF), {}, {}};
  Add(machine, first,
      {{1, "neon"},
       {3, "aes"},
       {6, "sha2"},
       {7, "crc"},
       {8, "lse"},
       {9, "fullfp16"},
       {12, "rdm"},
       {13, "jsconv"},
       {14, "complxnum"},
       {15, "rcpc"},
       {17, "sha3"},
       {19, "sm4"},
       {20, "dotprod"},
       {22, "sve"},
       {23, "fp16fml"},
       {25, "lse2"},
       {26, "rcpc-immo"},
       {30, "pauth"}});
  Add(machine, getauxval(AT_HWCAP2),
      {{1, "sve2"},
       {8, "fptoint"},
       {13, "i8mm"},
       {14, "bf16"},
       {16, "rand"},
       {23, "sme"},
       {34, "cssc"},
       {36, "sve2p1"},
       {43, "mops"},
       {46, "rcpc3"},
       {47, "lse128"}});
  return machine;
}

#else

Machine Describe() {
  const auto* platform = reinterpret_cast<const char*>(getauxval(AT_PLATFORM));
  Machine machine{
      platform != nullptr ? platform : "", absl::StrCat(getauxval(AT_HWCAP), " ", getauxval(AT_HWCAP2)), {}};
  Add(machine, 0, {});
  return machine;
}

#endif

/// Virtual machines hide some features that only an intrinsic uses, such as `rtm`, and that must not keep code from
/// loading.
bool CompilerMayUse(std::string_view feature) {
  constexpr std::array kPrefixes{"sse",   "ssse", "avx",  "fma",  "f16c",      "bmi",     "lzcnt",   "popcnt",
                                 "movbe", "cx16", "xop",  "tbm",  "gfni",      "adx",     "sahf",    "egpr",
                                 "ndd",   "ccmp", "sve",  "lse",  "rcpc",      "rdm",     "dotprod", "fullfp16",
                                 "i8mm",  "bf16", "cssc", "mops", "complxnum", "fp16fml", "sha3"};
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return feature.starts_with(prefix); });
}

}  // namespace

const Machine& ThisMachine() {
  static hotforge::detail::MadeOnce<Machine> machine;
  return machine.Get(Describe);
}

std::string MissingFeature(std::span<const std::string> features) {
  const std::vector<std::string>& absent = ThisMachine().absent_features;
  const auto missing = std::ranges::find_if(features, [&absent](const std::string& feature) {
    return CompilerMayUse(feature) && std::ranges::find(absent, feature) != absent.end();
  });
  return missing != features.end() ? *missing : "";
}

}  // namespace hotforge::cpu::detail
