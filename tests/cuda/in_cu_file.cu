// nvcc must take the headers too, beside libcu++ and its namespace. This is only compiled.
#include <cuda/std/type_traits>
#include <hotforge/cuda/backend.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/policy/async.hpp>

namespace hc = hotforge::cuda;

__global__ void Generic(int* out, int n) { *out = cuda::std::is_signed_v<int> ? n : 0; }

absl::Status CallEachWay(const hc::Backend& backend, const hc::Source& source, hc::Stream& stream, int* out) {
  hotforge::Cache cache(backend, hotforge::Async{});
  const auto fallback = [](hc::Launch launch, int* to, int n) {
    Generic<<<1, 1, 0, launch.stream.get()->handle()>>>(to, n);
    return absl::OkStatus();
  };
  using Keyed = absl::Status(hc::Launch, int*, hotforge::Const<int>);
  const auto keyed = cache.Define<Keyed>("keyed", source, fallback);
  const auto widened = cache.Define<hotforge::Widenable<Keyed>>("widened", source);
  const auto tuned = cache.Define<absl::Status(hc::Launch, int*, hotforge::Tuned<int, 1, 2>)>("tuned", source);
  absl::Status status = keyed({stream}, out, 1);
  status.Update(keyed.Get({stream}, out, 1).value()({stream}, out, 1));
  status.Update(keyed.Bind(1)(hc::Launch{stream}, out));
  status.Update(widened({stream}, out, 1));
  status.Update(tuned({stream}, out, 1));
  return status;
}
