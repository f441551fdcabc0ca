#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <atomic>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hotforge/backend.hpp>
#include <hotforge/specialization.hpp>
#include <memory>
#include <string>

namespace hotforge::testing {

/// Stands in for a persistent backend in tests, and needs no compiler. Its "code" is a number that the source computes
/// from a Specialization and that every call returns, so declare programs to return `std::int64_t`. Copies share their
/// counts. Any thread may use it.
class FakeBackend {
 public:
  /// Says how one program's fake compile and fake code behave.
  struct Source {
    /// Computes the number that calls return. It may block, fail, throw or advance a ManualClock.
    std::function<absl::StatusOr<std::int64_t>(const Specialization&)> compile = [](const Specialization&) {
      return 0;
    };
    /// Runs inside each call of the code.
    std::function<void()> on_call{};
    /// Gives the size in bytes that the code reports to the cache.
    std::function<std::size_t(const Specialization&)> size = [](const Specialization&) { return 4096; };
    /// Stands for the program's text in a store.
    std::string fingerprint{};
  };

  /// Stands for compiled code. Many threads may call it at once.
  class Executable {
   public:
    /// Runs the source's `on_call`, and returns the compiled number whatever the arguments are.
    std::int64_t operator()(const auto&... /*arguments*/) const {
      if (code_->source->on_call) code_->source->on_call();
      return code_->answer;
    }
    /// Returns what the source's `size` gave when the code was loaded.
    [[nodiscard]] std::size_t SizeBytes() const { return code_->size; }

   private:
    friend class FakeBackend;

    /// Stands for loaded machine code. It is on the heap so that a sanitizer reports a call after unloading, and its
    /// destructor spoils the answer so that such a call also shows without one. Many threads may read it at once.
    struct Code {
      ~Code() {
        *static_cast<volatile std::int64_t*>(&answer) = kUnloaded;
        loaded.fetch_sub(1);
      }
      std::atomic<std::int64_t>& loaded;
      const Source* source;
      std::int64_t answer;
      std::size_t size;
    };
    explicit Executable(Code* code) : code_(code) {}
    std::unique_ptr<Code> code_;
  };

  /// A call into code that has been unloaded is likely to return this.
  static constexpr std::int64_t kUnloaded = INT64_MIN;

  /// Returns how often the compiler has run, including failures.
  [[nodiscard]] std::int64_t compiles() const { return counts_->compiles.load(); }
  /// Returns how many executables exist now.
  [[nodiscard]] std::int64_t loaded() const { return counts_->loaded.load(); }

  /// Never fails. The unit is just the source's address.
  [[nodiscard]] static absl::StatusOr<const Source*> Lower(const Source& source, const Specialization& /*spec*/) {
    return &source;
  }
  /// Returns the source's `fingerprint`, so sources with equal ones share stored code.
  [[nodiscard]] static Fields Fingerprint(const Source* source) { return {{"fake source", source->fingerprint}}; }
  /// This is the same for every FakeBackend.
  [[nodiscard]] static Fields Target() { return {{"compiler", "fake"}}; }

  /// Counts a compile, runs the source's `compile`, and returns its number in decimal.
  [[nodiscard]] absl::StatusOr<Artifact> Emit(const Source* source, const Specialization& spec) const {
    counts_->compiles.fetch_add(1);
    const absl::StatusOr<std::int64_t> answer = source->compile(spec);
    if (!answer.ok()) return answer.status();
    return std::to_string(*answer);
  }

  /// Fails with `DataLoss` unless the artifact is a decimal number.
  [[nodiscard]] absl::StatusOr<Executable> Load(const Artifact& artifact, const Specialization& spec,
                                                const Source* source) const {
    std::int64_t answer = 0;
    const auto [end, error] = std::from_chars(artifact.data(), artifact.data() + artifact.size(), answer);
    if (error != std::errc() || *end != '\0') return absl::DataLossError("the artifact is not a number");
    const std::size_t size = source->size(spec);
    counts_->loaded.fetch_add(1);
    return Executable(new Executable::Code{counts_->loaded, source, answer, size});
  }

 private:
  /// Holds the counters that all copies of a backend share. Any thread may update them.
  struct Counts {
    std::atomic<std::int64_t> compiles{0};
    std::atomic<std::int64_t> loaded{0};
  };
  std::shared_ptr<Counts> counts_ = std::make_shared<Counts>();
};

static_assert(PersistentBackend<FakeBackend>);

}  // namespace hotforge::testing
