// The kernels in kernels.cpp.
#pragma once

#include <hotforge/view.hpp>
#include <span>

long Polynomial(long x, std::span<const int> coefficients);
void Scale(hotforge::View<const float, 1> in, float factor, float bias, float* out);

/// The host defines it, and `Polynomial` calls it.
long HostZero();
