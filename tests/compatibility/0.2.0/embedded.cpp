// The macro BONUS reaches the kernel only through FLAGS of hotforge_embed_kernels.
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>

#ifndef BONUS
#define BONUS 0
#endif

int WithBonus(int x) { return x + BONUS; }
HOTFORGE_KERNEL(WithBonus);

int main() {
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value());
  return cache.Define<int(hotforge::Const<int>)>("f", hotforge::cpu::FromKernel<WithBonus>())(1).value() == 11 ? 0 : 1;
}
