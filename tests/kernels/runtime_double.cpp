#include "runtime_double.hpp"

#include <cuda_runtime_api.h>

#include <cstdlib>
#include <map>
#include <set>
#include <string>

#include "driver_objects.hpp"

namespace {

struct Registered {
  std::set<const void*> kernels;
  std::map<const void*, std::string> variables;  // The address of a name serves as the variable's.
};

Registered& TheRegistered() {
  static Registered registered;
  return registered;
}

}  // namespace

void* test::kernels::AddressOfVariable(std::string_view part) {
  for (auto& [symbol, name] : TheRegistered().variables) {
    if (name.find(part) != std::string::npos) return &name;
  }
  return nullptr;
}

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-*, readability-named-parameter,
// *-reserved-identifier)
extern "C" {

void** __cudaRegisterFatBinary(void*) { return nullptr; }
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
void __cudaRegisterFunction(void**, const void* stub) { TheRegistered().kernels.insert(stub); }
void __cudaRegisterVar(void**, const void* symbol, const char* name) { TheRegistered().variables[symbol] = name; }

// No test uses `<<<>>>`.
void __cudaPopCallConfiguration() { std::abort(); }
cudaError_t cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t) { std::abort(); }

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return "an error"; }
cudaError_t cudaGetDevice(int* ordinal) { return *ordinal = 0, cudaSuccess; }

cudaError_t cudaSetDevice(int ordinal) {
  CUcontext context = driver_double::PrimaryContext(ordinal);
  if (context->references++ == 0) driver_double::Renew(context);
  return driver_double::SetCurrent(context), cudaSuccess;
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* stub) {
  if (!TheRegistered().kernels.contains(stub)) return cudaErrorInvalidDeviceFunction;
  auto* const module = driver_double::Make<CUmod_st>();
  module->parameter_sizes = driver_double::TheState().parameter_sizes;
  return *function = reinterpret_cast<cudaFunction_t>(module), cudaSuccess;
}

cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  const auto found = TheRegistered().variables.find(symbol);
  return found != TheRegistered().variables.end() ? (*address = &found->second, cudaSuccess) : cudaErrorInvalidSymbol;
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-*, readability-named-parameter,
// *-reserved-identifier)
