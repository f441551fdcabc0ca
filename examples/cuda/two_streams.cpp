// A specialized kernel on two streams, joined by an event.
#include <cstdio>
#include <hotforge/stream/event_pool.hpp>
#include <vector>

#include "scale.hpp"

namespace hc = hotforge::cuda;

int main() {
  const absl::StatusOr<hc::Device> device = hc::Device::Open();
  if (!device.ok()) return ExitCodeFor(device.status());
  hotforge::Cache cache(hc::Backend::Create(*device).value());
  const auto scale = cache.Define<Scale>("scale", ScaleSource());

  std::vector<float> values(1000, 1);
  const hc::Buffer buffer = device->Allocate(values.size() * sizeof(float)).value();
  const hotforge::View<float, 1> x{buffer.data<float>(), {1000}};
  hc::Stream first = hc::Stream::Create(*device).value();
  hc::Stream second = hc::Stream::Create(*device).value();
  const hotforge::EventPool events(first);

  absl::Status status = hotforge::Upload(first, x.data, values);
  status.Update(scale({first, {4}, {256}}, x, 3));
  status.Update(events.AllocateAndRecord(first).value().WaitOn(second));
  status.Update(scale({second, {4}, {256}}, x, 3));
  status.Update(second.CopyOut(values.data(), x.data, buffer.size()));
  status.Update(second.Synchronize());
  if (!status.ok()) return ExitCodeFor(status);

  std::printf("%g on %s, from %lu compile\n", static_cast<double>(values.back()), device->name().c_str(),
              cache.Stats().compiles);
  return values == std::vector<float>(1000, 9) && cache.Stats().compiles == 1 ? 0 : 1;
}
