// Runs one of csmith's programs as it is, and then specialized for its variables, and compares the checksums.
// Usage: harness plain|listed|guarded|stable. It prints "folded" or "nothing folded", and exits with 1 if the checksums
// differ.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>
#include <span>
#include <string>

/// Is the first byte of the program's variables.
struct Variables {
  unsigned char first;
};

/// Says where one variable that holds no pointer is.
struct Member {
  std::size_t offset;
  std::size_t size;
  bool has_address_taken;
};

// The script `generate` writes these.
// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
extern "C" {
extern Variables* const variables;
extern const std::size_t size_of_variables;
extern const Member* const members;
extern const std::size_t member_count;
std::uint32_t RunAndSum(Variables* given);
}
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

namespace {

// With every load guarded, even a write through an unknown pointer must be noticed.
bool guards_all = false;

}  // namespace

void HotforgeConstants(hotforge::Constants& keep, const Variables& all) {
  for (const Member& member : std::span(members, member_count)) {
    if (guards_all || !member.has_address_taken) keep.Trailing(&all.first + member.offset, member.size);
  }
}

int main(int count, char** arguments) {
  if (count != 2) return 2;
  guards_all = std::strcmp(arguments[1], "guarded") == 0;
  const std::string start(reinterpret_cast<const char*>(variables), size_of_variables);
  const auto reset = [&start] { start.copy(reinterpret_cast<char*>(variables), start.size()); };
  const std::uint32_t wanted = RunAndSum(variables);
  if (std::strcmp(arguments[1], "plain") == 0) return 0;
  const bool is_stable = std::strcmp(arguments[1], "stable") == 0;
  const bool fails_guards = guards_all || is_stable;

  std::int64_t left = 0;
  bool folded = true;
  hotforge::Cache cache(hotforge::cpu::Backend::Create({.guards_until_exit = fails_guards ? &left : nullptr}).value(),
                        hotforge::Strict{}, {.warn = [&folded](std::string_view line) {
                          folded = folded && line.find(": nothing ") == std::string_view::npos;
                        }});
  const auto differs = [&](const auto& program) {
    reset();
    const auto lease = program.Get(variables).value();
    for (std::int64_t guard = 0; guard < (fails_guards ? 200 : 1); ++guard) {
      reset();
      left = guard;
      if (lease(variables) != wanted) return std::printf("the checksum differs at guard %ld\n", guard), true;
    }
    return false;
  };
  const auto source = hotforge::cpu::FromKernel<RunAndSum>();
  if (is_stable ? differs(cache.Define<std::uint32_t(hotforge::Stable<Variables*>)>("csmith", source))
                : differs(cache.Define<std::uint32_t(hotforge::Const<Variables*>)>("csmith", source))) {
    return 1;
  }
  std::puts(folded ? "folded" : "nothing folded");
}
