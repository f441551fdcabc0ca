#pragma once

#include <absl/status/status.h>
#include <openssl/types.h>

#include <concepts>
#include <hotforge/detail/host/cancellation.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace hotforge::redis {

/// Makes it safe to call OpenSSL inside somebody else's process. Every call of libssl is made within one of these.
///
/// While it exists, the thread cannot be cancelled, and its queue of OpenSSL errors holds none of the host's. A fork
/// waits for it, so that a child finds OpenSSL's locks free. So does the clean-up that OpenSSL runs at exit.
///
/// All scopes share one mutex. So they must not nest, wait for the network, or begin under another lock of Hotforge's.
class OpenSslScope {
 public:
  OpenSslScope();
  OpenSslScope(const OpenSslScope&) = delete;
  OpenSslScope& operator=(const OpenSslScope&) = delete;
  ~OpenSslScope();

  /// Is an error if OpenSSL has been cleaned up, or is about to be. Nothing of OpenSSL's may be called then.
  [[nodiscard]] absl::Status status() const;
  /// Describes the first error that OpenSSL has reported in this scope.
  [[nodiscard]] std::string FirstError() const;

 private:
  /// One entry of a thread's error queue.
  struct QueuedError {
    unsigned long code;
    const char* file;
    int line;
    const char* function;
    std::optional<std::string> text;
  };

  void SetHostErrorsAside();
  void RestoreHostErrors() const;

  detail::DeferCancellation defer_cancellation_;
  detail::Locked lock_;
  bool usable_;
  std::vector<QueuedError> host_errors_;
};

/// Frees an object within a scope of its own. Once OpenSSL has been cleaned up, it leaves the object alone.
struct FreeInScope {
  void operator()(SSL_CTX* context) const;
  void operator()(SSL* session) const;
};

/// Owns an object of libssl's. It must be destroyed outside any `OpenSslScope`.
template <class Object>
  requires std::invocable<FreeInScope, Object*>
using OpenSslPointer = std::unique_ptr<Object, FreeInScope>;

}  // namespace hotforge::redis
