// Exits 0 if exceptions pass through compiled code. It is linked in several ways, each with other unwinders.
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>

#include "kernels.hpp"

namespace {

template <auto Kernel>
int Run(int level) {
  hotforge::Cache cache(hotforge::cpu::Backend::Create({.optimization_level = level}).value());
  try {
    return cache.template Define<int(int)>("f", hotforge::cpu::FromKernel<Kernel>())(-1).value();
  } catch (const kernels::KernelError& error) {
    return -error.what()[0];
  } catch (const std::out_of_range&) {
    return -1;
  }
}

}  // namespace

int main() {
  // Unoptimized code has several functions, each with its own record for the unwinder.
  for (const int level : {0, 3}) {
    const bool right = Run<kernels::ThrowIfNegative>(level) == -'n' && Run<kernels::CallOtherFile>(level) == -'h' &&
                       Run<kernels::CatchFromHost>(level) == 'h' && Run<kernels::ReadConstructed>(level) == -1;
    if (!right) return 1;
  }
}
