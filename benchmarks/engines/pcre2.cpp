// PCRE2's interpreter. Its peer is PCRE2's own JIT, which runs only for an expression that has been given to it.

#include <pcre2.h>

#include <functional>
#include <memory>
#include <string_view>

#include "samples.hpp"

namespace engines {

std::shared_ptr<pcre2_code> Compile(const char* expression) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  return {pcre2_compile(reinterpret_cast<PCRE2_SPTR>(expression), PCRE2_ZERO_TERMINATED, 0, &error, &offset, nullptr),
          pcre2_code_free};
}

int Match(const pcre2_code* code, std::string_view line, pcre2_match_data* match) {
  return pcre2_match(code, reinterpret_cast<PCRE2_SPTR>(line.data()), line.size(), 0, 0, match, nullptr);
}

bool CompileWithJit(pcre2_code* code) { return pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0; }

/// This is the JIT's fast path, which skips the checks that `pcre2_match` makes of its arguments.
int MatchWithJit(const pcre2_code* code, std::string_view line, pcre2_match_data* match) {
  return pcre2_jit_match(code, reinterpret_cast<PCRE2_SPTR>(line.data()), line.size(), 0, 0, match, nullptr);
}

}  // namespace engines

#ifndef BASELINE
#include "race.hpp"

int main() {
  using namespace engines;
  const auto code = Compile(kLogExpression), plain_code = Plain(Compile)(kLogExpression);
  if (code == nullptr) Fail("PCRE2 refuses the expression");
  const auto jit_code = Plain(Compile)(kLogExpression);
  if (!Plain(CompileWithJit)(jit_code.get())) Fail("PCRE2's JIT refuses the expression, or this processor");
  const Peer own_jit{"PCRE2's own JIT", std::bind_front(Plain(MatchWithJit), jit_code.get())};
  const std::shared_ptr<pcre2_match_data> data(pcre2_match_data_create(kLogGroups, nullptr), pcre2_match_data_free);
  const PCRE2_SIZE* offsets = pcre2_get_ovector_pointer(data.get());

  const std::vector<std::string> lines = MakeLogLines();
  const auto each_line = [&](const auto& match, auto results) {
    for (std::size_t i = 0; i < lines.size(); ++i) {
      if (match(lines[i], data.get()) <= 0) continue;
      for (std::size_t group = 0; group < kLogGroups; ++group)
        results[i][group] = {offsets[2 * group], offsets[2 * group + 1]};
    }
  };
  Race<Match, LogGroups>("PCRE2", lines.size(), code.get(), plain_code.get(), each_line, WithStable{"1"}, own_jit);
}
#endif
