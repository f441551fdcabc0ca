#pragma once

#include <string_view>

// runtime_double.cpp stands in for the CUDA runtime, over the driver's double. It runs no kernel.
namespace test::kernels {

/// Returns the address that it gives for the registered variable whose name has that part.
void* AddressOfVariable(std::string_view part);

}  // namespace test::kernels
