#include "kernels.hpp"

#include <hotforge/cpu/kernel.hpp>

HOTFORGE_KERNEL(bench::Convolve);
HOTFORGE_KERNEL(bench::ConvolveView);
HOTFORGE_KERNEL(bench::Product);
HOTFORGE_KERNEL(bench::Modulo);
HOTFORGE_KERNEL(bench::Filter);
