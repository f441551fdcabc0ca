#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <hotforge/cuda/stream.hpp>
#include <hotforge/params.hpp>

namespace hotforge::cuda {

/// Gives the size of a grid or a block. The members have 64 bits so that a size which is too large is refused and not
/// truncated.
struct Dim3 {
  std::int64_t x = 1;  ///< This is the size along the first dimension, as in CUDA's `dim3`.
  std::int64_t y = 1;  ///< Stays 1 for a size with one dimension.
  std::int64_t z = 1;  ///< Stays 1 for a size with one or two dimensions.

  /// Compares each dimension.
  friend bool operator==(const Dim3&, const Dim3&) = default;
};

/// Points to a Stream that it does not own. It may be empty in a Launch that is only used to name a specialization. It
/// is as thread-safe as a pointer.
class StreamRef {
 public:
  StreamRef() = default;
  /// Refers to `stream`, which must not be moved or destroyed while this is in use.
  StreamRef(Stream& stream) : stream_(&stream) {}  // NOLINT(google-explicit-constructor)
  /// Returns the stream, or null if there is none.
  [[nodiscard]] Stream* get() const { return stream_; }

  /// \cond
  // A Jit launches on a stream that may be gone by the next launch.
  StreamRef(const Device& device, CUstream_st* handle) : device_(&device), handle_(handle) {}
  /// \endcond

 private:
  friend struct detail::Destination;

  Stream* stream_ = nullptr;
  const Device* device_ = nullptr;
  CUstream_st* handle_ = nullptr;
};

/// Says on which stream, and with how many threads, a kernel runs. It is the first parameter of every CUDA program, and
/// is a plain value.
struct Launch {
  /// Must be of the backend's context. Leave it empty in a plan, which supplies its Runner's stream.
  StreamRef stream{};
  /// Counts the blocks, or gives the size of the whole problem if the source has a tiling. With a 0 in it, nothing
  /// runs.
  Dim3 grid{};
  /// Counts the threads in each block. It is ignored if the source has a tiling.
  Dim3 block{};
  /// This is the dynamic shared memory of each block. It too is ignored if the source has a tiling.
  std::size_t shared_bytes = 0;
  /// Counts the blocks in each cluster, on sm_90 and later. Leave it alone if the kernel's `__cluster_dims__` has a
  /// size.
  Dim3 cluster{};
};

/// Declare it in place of `Launch` to put the block's size in the key. `blockDim` is then a constant, and the kernel
/// gets launch bounds to match. The caller still passes a `Launch`.
struct ConstBlockLaunch {};

/// Gives the shape of one specialization's launches; see `Source::tiling`. Members may be added.
struct Tiling {
  /// This is the part of the problem that one block covers. The grid gets as many whole clusters as cover the problem.
  Dim3 tile{};
  /// Counts the threads in each block. The kernel sees it as a constant `blockDim`.
  Dim3 block{};
  /// This is the dynamic shared memory of each block.
  std::size_t shared_bytes = 0;
};

}  // namespace hotforge::cuda

/// Puts the block's size of a `ConstBlockLaunch` in the key. Only the library uses its members.
template <>
struct hotforge::ParamTraits<hotforge::cuda::ConstBlockLaunch> {
  /// \cond
  using BuiltIn = cuda::ConstBlockLaunch;
  using Passed = cuda::Launch;
  static constexpr Keyed kKeyed = Keyed::kValue;
  static void Encode(KeySink auto& sink, const Passed& launch) {
    sink.Value(std::array{launch.block.x, launch.block.y, launch.block.z});
  }
  /// \endcond
};
