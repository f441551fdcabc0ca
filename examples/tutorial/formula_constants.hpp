#pragma once

#include <hotforge/constants.hpp>

#include "formula.hpp"

inline void HotforgeConstants(hotforge::Constants& keep, const Node& node) {
  keep(node.op, node.number, node.column, node.left, node.right);
}
