#pragma once

#include <cstdint>
#include <hotforge/view.hpp>
#include <span>

/// Height, width and channels.
using Pixels = hotforge::View<const std::uint8_t, 3>;

/// Applies `side` by `side` weights to `padded`, which is `side - 1` larger than `out` in height and width.
void Convolve(Pixels padded, std::span<const float> weights, int side, float bias, std::uint8_t* out);
