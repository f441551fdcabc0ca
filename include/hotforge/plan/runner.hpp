#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <hotforge/plan/detail/body.hpp>
#include <hotforge/plan/detail/recorder.hpp>
#include <hotforge/stream/stream.hpp>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace hotforge::plan {

/// Allocates the stream's kind of memory for a Runner's arena. The Runner drops the pointer once the stream has passed
/// its last use of the memory, which may happen on any thread that uses or runs the stream.
using Allocator = std::function<absl::StatusOr<std::shared_ptr<void>>(std::size_t bytes, std::size_t alignment)>;

template <Stream S>
class Plan;
template <Stream S>
class Profiler;

/// Gives plans a stream to run on and one arena for their temporaries, which all the plans that run through it share.
/// It is the first argument of every plan. The stream must outlive it and must not be moved. Only one thread may use it
/// at a time.
template <Stream S>
class Runner {
 public:
  /// The arena comes from the stream's device, and grows to what the largest plan needs.
  explicit Runner(S& stream)
    requires AllocatingStream<S>
      : Runner(stream, [&stream](std::size_t bytes, std::size_t alignment) {
          return AllocateOnDevice(stream, bytes, alignment);
        }) {}

  /// The arena comes from `allocator`, which is called again whenever a plan needs a larger or more aligned one.
  Runner(S& stream, Allocator allocator) : stream_(stream), allocator_(std::move(allocator)) {}

  /// The arena is the caller's, who must keep it valid and otherwise unused until the runs are over. Only with such an
  /// arena can a plan that has temporaries be captured into a graph.
  Runner(S& stream, std::span<std::byte> arena) : stream_(stream), arena_(arena) {}

  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  /// Lets go of the arena without waiting. If the Runner allocated it, it is freed once the queued runs are over.
  ~Runner() { ReleaseArena(); }

  /// Returns the stream that runs are queued on. Synchronize it before reading a plan's results.
  [[nodiscard]] S& stream() const { return stream_; }

 private:
  friend class Plan<S>;
  friend class Profiler<S>;

  static absl::StatusOr<std::shared_ptr<void>> AllocateOnDevice(S& stream, std::size_t bytes, std::size_t alignment) {
    auto memory = stream.Allocate(bytes + alignment - 1);
    if (!memory.ok()) return memory.status();
    const auto owner = std::make_shared<typename decltype(memory)::value_type>(*std::move(memory));
    auto* data = static_cast<std::byte*>(owner->data());
    return std::shared_ptr<void>(owner, data + PaddingAt(data, alignment));
  }

  static std::size_t PaddingAt(const void* address, std::size_t alignment) {
    return -reinterpret_cast<std::uintptr_t>(address) & (alignment - 1);
  }

  absl::Status Run(const std::shared_ptr<const detail::Body<S>>& body, std::span<const detail::RunArgument> arguments) {
    const Layout& layout = *body->layout();
    absl::StatusOr<std::vector<std::uintptr_t>> bases = body->externals().ResolveBases(arguments);
    absl::Status status = bases.ok() && stream_.IsCapturing() ? CheckReplayable(layout) : bases.status();
    if (status.ok()) status = EnsureArena(layout);
    if (!status.ok()) return hotforge::detail::Prefixed(layout.name, status);
    bases->front() = reinterpret_cast<std::uintptr_t>(arena_.data()) + PaddingAt(arena_.data(), layout.arena_alignment);
    auto run = [body, recorder = recorder_, bases = *std::move(bases)](S* stream = nullptr) {
      return recorder ? recorder->Run(*body, stream, bases.data()) : body->Run(stream, bases.data(), [] {});
    };
    if constexpr (HostStream<S>) {
      return stream_.Enqueue(std::move(run));
    } else {
      return run(&stream_);
    }
  }

  /// Fails if a captured graph could not replay the plan. It is called before anything is queued, so that a refusal
  /// leaves the capture as it was.
  [[nodiscard]] absl::Status CheckReplayable(const Layout& layout) const {
    const auto refuse = [](const std::string& why) {
      return absl::FailedPreconditionError(why + ", so it cannot be captured");
    };
    if (recorder_) return refuse("it is being profiled");
    if (allocator_ && layout.arena_bytes != 0)
      return refuse("its Runner was not given an arena that outlives the graph");
    for (const Layout::Step& step : layout.steps) {
      if (step.kind != Layout::Kind::kTuple && step.kind != Layout::Kind::kCallback) continue;
      return refuse(std::string("step ").append(detail::Quoted(step.label)) + " needs the host at each run");
    }
    return absl::OkStatus();
  }

  [[nodiscard]] bool ArenaFits(const Layout& layout) const {
    return layout.arena_bytes == 0 ||
           PaddingAt(arena_.data(), layout.arena_alignment) + layout.arena_bytes <= arena_.size();
  }

  absl::Status EnsureArena(const Layout& layout) {
    if (ArenaFits(layout)) return absl::OkStatus();
    if (allocator_) {
      // Never reduce the size or the alignment, or two plans could keep replacing each other's arena.
      const std::size_t bytes = std::max(layout.arena_bytes, arena_.size());
      alignment_ = std::max(alignment_, layout.arena_alignment);
      absl::StatusOr<std::shared_ptr<void>> memory = allocator_(bytes, alignment_);
      if (!memory.ok()) return memory.status();
      ReleaseArena();
      owned_ = *std::move(memory);
      arena_ = {static_cast<std::byte*>(owned_.get()), owned_ ? bytes : 0};
    }
    if (ArenaFits(layout)) return absl::OkStatus();
    return absl::ResourceExhaustedError(
        std::string("it needs an arena of ").append(std::to_string(layout.arena_bytes)) + " bytes, aligned to " +
        std::to_string(layout.arena_alignment) + "; give the Runner such memory, or let it allocate its own");
  }

  /// Hands the arena to a callback that does nothing, which keeps it alive until the queued runs are over.
  void ReleaseArena() {
    if (owned_) stream_.Then([in_use = std::move(owned_)](const absl::Status& /*so_far*/) {}).IgnoreError();
  }

  S& stream_;
  Allocator allocator_;
  std::span<std::byte> arena_;
  std::shared_ptr<void> owned_;
  std::size_t alignment_ = 1;
  std::shared_ptr<detail::Recorder<S>> recorder_;
};

}  // namespace hotforge::plan
