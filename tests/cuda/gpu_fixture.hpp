// What the tests on a real GPU share. With none, their program reports itself skipped.
#pragma once

#include <vector>

#include "cuda_plans.hpp"
#include "real_driver.hpp"

namespace test::cuda_plans {

// Held throughout, since making a context takes a second.
inline const auto kDevice = cuda::Device::Open();
inline const bool kHasGpu = SkipUnless(kDevice.status());

template <class T>
std::vector<T> Download(cuda::Stream& stream, const cuda::Buffer& buffer) {
  std::vector<T> values(buffer.size() / sizeof(T));
  CHECK_OK(stream.CopyOut(values.data(), buffer.data(), buffer.size()));
  CHECK_OK(stream.Synchronize());
  return values;
}

struct Gpu {
  [[nodiscard]] int Result() { return Download<int>(stream, cell).at(0); }

  cuda::Device device = *kDevice;
  cuda::Stream stream = cuda::Stream::Create(device).value();
  cuda::Buffer cell = device.Allocate(sizeof(int)).value();
  int* out = cell.data<int>();
  hotforge::Cache<cuda::Backend> cache{cuda::Backend::Create(device).value(), {}, {.max_entries = 2}};
  StoreProgram store = cache.Define<Store>("store", StoreSource());
};

}  // namespace test::cuda_plans
