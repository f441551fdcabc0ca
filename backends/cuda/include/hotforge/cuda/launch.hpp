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
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;
};

/// Points to a Stream that it does not own. It may be empty in a Launch that is only used to name a specialization. It
/// is as thread-safe as a pointer.
class StreamRef {
 public:
  StreamRef() = default;
  StreamRef(Stream& stream) : stream_(&stream) {}  // NOLINT(google-explicit-constructor)
  [[nodiscard]] Stream* get() const { return stream_; }

 private:
  Stream* stream_ = nullptr;
};

/// Says on which stream, and with how many threads, a kernel runs. It is the first parameter of every CUDA program.
struct Launch {
  StreamRef stream{};
  Dim3 grid{};
  Dim3 block{};
  std::size_t shared_bytes = 0;
};

/// Declare it in place of `Launch` to put the block's size in the key. `blockDim` is then a constant, and the kernel
/// gets launch bounds to match. The caller still passes a `Launch`.
struct ConstBlockLaunch {};

/// Gives the shape of one specialization's launches; see `Source::tiling`. Members may be added.
struct Tiling {
  /// The part of the problem that one block covers. The grid has as many blocks as cover all of it.
  Dim3 tile{};
  Dim3 block{};
  std::size_t shared_bytes = 0;
};

}  // namespace hotforge::cuda

template <>
struct hotforge::ParamTraits<hotforge::cuda::ConstBlockLaunch> {
  using BuiltIn = cuda::ConstBlockLaunch;
  using Passed = cuda::Launch;
  static constexpr Keyed kKeyed = Keyed::kValue;
  static void Encode(KeySink auto& sink, const Passed& launch) {
    sink.Value(std::array{launch.block.x, launch.block.y, launch.block.z});
  }
};
