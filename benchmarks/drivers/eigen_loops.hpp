#pragma once

#include <vector>

#include "ordinary_loops.hpp"

namespace ordinary_loops {

/// Returns loops that are written as Eigen expressions.
std::vector<Loop> InEigen();

}  // namespace ordinary_loops
