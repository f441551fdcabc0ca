#pragma once

#include <string_view>
#include <vector>

#include "exchange/compiled.hpp"

namespace hotforge::cpu::detail {

/// Returns the lines of an object's section `.text`, and then a mark for its end. It returns none without debug
/// information.
std::vector<SourceLine> SourceLinesOf(std::string_view object);

}  // namespace hotforge::cpu::detail
