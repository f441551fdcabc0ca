#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <atomic>
#include <concepts>
#include <hotforge/clock.hpp>
#include <hotforge/specialization.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace hotforge {

/// Holds compiled code as bytes. They contain no address of this process, so another process can load them.
using Artifact = std::string;

/// Holds the named values that decide what code a compile produces, such as `{"compiler", "LLVM 19.1.7"}`.
using Fields = std::map<std::string, std::string>;

/// Tells a compile that nobody wants its code any more, because the cache is being destroyed or the process is exiting.
/// A backend may take one as the last argument of `Compile` or `Emit`. It is thread-safe.
class Cancellation {
 public:
  /// Says whether the compile should stop, and return the code `Cancelled`. Nothing wakes a compile, so it must ask.
  [[nodiscard]] bool is_requested() const { return requested_.load(); }
  /// Makes `is_requested` true for good. The cache calls this, and so may a test of a backend.
  void Request() { requested_.store(true); }

 private:
  std::atomic<bool> requested_{false};
};

/// Times the work that one call queues, as on a GPU, so that the cache counts that work and not the queueing. An
/// executable's `StartTimer` makes one; see the concept Backend. One thread uses a timer at a time.
class QueuedTimer {
 public:
  virtual ~QueuedTimer() = default;
  /// Is called right after the call, on its thread.
  virtual void Stop() = 0;
  /// Returns the work's time, or nothing while the work is not done. It must not wait. After an error, the cache drops
  /// the timer.
  virtual absl::StatusOr<std::optional<Duration>> Read() = 0;
};

namespace detail {

template <class Executable>
concept HasWarning = requires(const Executable& code) {
  { code.Warning() } -> std::convertible_to<std::string_view>;
};

template <class Executable, class... Arguments>
concept HasQueuedTimer = requires(const Executable& code, const std::remove_reference_t<Arguments>&... arguments) {
  { code.StartTimer(arguments...) } -> std::convertible_to<std::unique_ptr<QueuedTimer>>;
};

template <class Executable, class... Arguments>
concept HasStaticQueuedTimer = requires(const std::remove_reference_t<Arguments>&... arguments) {
  { Executable::StartTimer(arguments...) } -> std::convertible_to<std::unique_ptr<QueuedTimer>>;
};

template <class B>
concept HasSource = std::move_constructible<typename B::Source>;

template <class B>
concept HasExecutable = std::move_constructible<typename B::Executable>;

template <class B>
concept HasLower = requires(const B& backend, const typename B::Source& source, const Specialization& spec) {
  { backend.Lower(source, spec).status() } -> std::convertible_to<absl::Status>;
};

template <HasLower B>
using UnitOf = typename decltype(std::declval<const B&>().Lower(std::declval<const typename B::Source&>(),
                                                                std::declval<const Specialization&>()))::value_type;

template <class B>
concept HasIdentity = requires(const B& backend, const UnitOf<B>& unit) {
  { backend.Fingerprint(unit) } -> std::convertible_to<Fields>;
  { backend.Target() } -> std::convertible_to<Fields>;
};

template <class B, class... Extra>
concept EmitsWith = requires(const B& backend, UnitOf<B>& unit, const Specialization& spec, const Extra&... extra) {
  { backend.Emit(unit, spec, extra...) } -> std::same_as<absl::StatusOr<Artifact>>;
};

template <class B>
concept HasEmit = EmitsWith<B> || EmitsWith<B, Cancellation>;

template <class B, class... Extra>
concept CompilesWith =
    requires(const B& backend, const typename B::Source& source, const Specialization& spec, const Extra&... extra) {
      { backend.Compile(source, spec, extra...) } -> std::same_as<absl::StatusOr<typename B::Executable>>;
    };

template <class B, class... Extra>
concept LoadsWith =
    requires(const B& backend, const Artifact& code, const Specialization& spec, const Extra&... extra) {
      { backend.Load(code, spec, extra...) } -> std::same_as<absl::StatusOr<typename B::Executable>>;
    };

template <class B>
concept HasLoad = LoadsWith<B> || LoadsWith<B, UnitOf<B>> || LoadsWith<B, UnitOf<B>, absl::FunctionRef<bool()>>;

}  // namespace detail

/// A direct backend turns a source straight into an executable, so its code cannot be stored. It has the types `Source`
/// and `Executable`, and a const member `Compile`.
template <class B>
concept DirectBackend = detail::HasSource<B> && detail::HasExecutable<B> &&
                        (detail::CompilesWith<B> || detail::CompilesWith<B, Cancellation>);

/// A persistent backend compiles in steps, so that its code can be stored. It has the types `Source` and `Executable`,
/// and these const members:
///
///     Lower(source, spec) -> StatusOr<Unit>
///     Fingerprint(unit) -> Fields
///     Target() -> Fields
///     Emit(unit, spec) -> StatusOr<Artifact>
///     Load(artifact, spec) -> StatusOr<Executable>
///
/// `Lower` runs even when the code is stored, so it should be cheap. `Fingerprint` and `Target` must name everything
/// besides the Specialization that can change the code. `Emit` does the expensive work, and may change the unit. `Load`
/// may take the unit as a third argument, to find addresses in the host.
template <class B>
concept PersistentBackend = detail::HasSource<B> && detail::HasExecutable<B> && detail::HasLower<B> &&
                            detail::HasIdentity<B> && detail::HasEmit<B> && detail::HasLoad<B>;

/// A backend is what a Cache compiles with. It is a DirectBackend or a PersistentBackend. Its members, and those of its
/// executables, are called from many threads at once.
///
/// An executable is called with all of a program's arguments, by a const `operator()`, or by `Call<Prototype>(args...)`
/// if it needs their declared types. The backend, the source and the Specialization outlive it, and it outlives its
/// last call and last Lease. An exception that it throws can outlive it, so the exception's type must be the host's.
///
/// These const members of the backend are optional:
///
/// | Member | Effect |
/// |---|---|
/// | `Compile` or `Emit` with a last `const Cancellation&` | A closing cache need not wait for it. |
/// | `Load` with the unit and then a `FunctionRef<bool()>` | It may put off the load while that is true. |
/// | `CheckCanLoad() -> Status` | If it fails, `Emit` is not spent on code that cannot be loaded. |
/// | `CompilesInAnotherProcess(source) -> bool` | A fork cannot leave that compiler locked. |
///
/// So are these of an executable:
///
/// | Member | Effect |
/// |---|---|
/// | `SizeBytes() -> size_t` | It counts against `Options::max_bytes`. |
/// | `Warning() -> string_view` | The cache warns with a program's first text that is not empty. |
/// | `StartTimer(arguments...) -> unique_ptr<QueuedTimer>` | Trials time the work that a call queues. |
///
/// `StartTimer` is called just before the call, and returns null if that call cannot be timed. Such a call runs the
/// best code so far. If it is static, it also times the calls of the fallback and of widened variants. When a call of
/// such an executable returns an error, it must have queued nothing and left its arguments alone, since the cache may
/// give them to another candidate.
///
/// A build that fails with the code `Unavailable`, `ResourceExhausted`, `DeadlineExceeded`, `Aborted`, `Cancelled` or
/// `Unknown` is tried again later. Any other failure is remembered.
template <class B>
concept Backend = std::move_constructible<B> && (DirectBackend<B> || PersistentBackend<B>);

namespace detail {

/// Always true, or a compile error that names what `B` lacks: a failed concept does not say which form was meant.
template <class B>
constexpr bool ExplainBackend() {
  static_assert(HasSource<B>, "hotforge: a backend needs a movable member type Source");
  static_assert(HasExecutable<B>, "hotforge: a backend needs a movable member type Executable");
  if constexpr (HasSource<B> && HasExecutable<B> && !DirectBackend<B>) {
    static_assert(HasLower<B>,
                  "hotforge: a backend needs StatusOr<Executable> Compile(const Source&, const Specialization&) "
                  "const, or else Lower, Fingerprint, Target, Emit and Load");
    if constexpr (HasLower<B>) {
      static_assert(HasIdentity<B>,
                    "hotforge: a backend with Lower needs Fields Fingerprint(const Unit&) const and Fields Target() "
                    "const");
      static_assert(HasEmit<B>,
                    "hotforge: a backend with Lower needs StatusOr<Artifact> Emit(Unit&, const Specialization&) const");
      static_assert(HasLoad<B>,
                    "hotforge: a backend with Lower needs StatusOr<Executable> Load(const Artifact&, "
                    "const Specialization&) const");
    }
  }
  return true;
}

template <class B>
concept ExplainedBackend = ExplainBackend<B>() && Backend<B>;

}  // namespace detail
}  // namespace hotforge
