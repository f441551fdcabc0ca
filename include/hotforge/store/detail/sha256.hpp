#pragma once

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <cstddef>
#include <hotforge/detail/host/cancellation.hpp>
#include <hotforge/detail/host/fork_safe_mutex.hpp>
#include <string>
#include <string_view>

// A digest is 32 bytes, or empty if libcrypto failed. `SameDigest` rejects an empty one, so a failure passes no check.
// Cancellation is deferred because libcrypto reads its configuration file at first use, while it holds locks.
namespace hotforge::detail {

inline constexpr std::size_t kDigestBytes = 32;

/// Makes a fork wait while libcrypto is being called, since the child may need its locks. Only its own thread uses it.
class LibcryptoCall {
 public:
  /// Is false once libcrypto has been cleaned up at exit. Nothing of it may be called then.
  [[nodiscard]] bool usable() const { return usable_; }

 private:
  DeferCancellation defer_cancellation_;
  Locked lock_{ForkSafeMutex<LibcryptoCall>()};
  bool usable_ = OPENSSL_init_crypto(0, nullptr) == 1;
};

inline std::string Sha256(std::string_view bytes) {
  const LibcryptoCall call;
  if (!call.usable()) return "";
  std::string digest(kDigestBytes, '\0');
  auto* out = reinterpret_cast<unsigned char*>(digest.data());
  return EVP_Digest(bytes.data(), bytes.size(), out, nullptr, EVP_sha256(), nullptr) == 1 ? digest : "";
}

inline std::string HmacSha256(std::string_view secret, std::string_view bytes) {
  const LibcryptoCall call;
  if (!call.usable()) return "";
  std::string digest(kDigestBytes, '\0');
  const bool done = HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
                         reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
                         reinterpret_cast<unsigned char*>(digest.data()), nullptr) != nullptr;
  return done ? digest : "";
}

inline bool SameDigest(std::string_view a, std::string_view b) {
  return a.size() == kDigestBytes && b.size() == kDigestBytes && CRYPTO_memcmp(a.data(), b.data(), kDigestBytes) == 0;
}

}  // namespace hotforge::detail
