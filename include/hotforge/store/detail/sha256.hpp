#pragma once

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <cstddef>
#include <hotforge/detail/base/cancellation.hpp>
#include <string>
#include <string_view>

// A digest is 32 bytes, or empty if libcrypto failed. `SameDigest` rejects an empty one, so a failure passes no check.
// Cancellation is deferred because libcrypto reads its configuration file at first use, while it holds locks.
namespace hotforge::detail {

inline constexpr std::size_t kDigestBytes = 32;

inline std::string Sha256(std::string_view bytes) {
  const DeferCancellation defer_cancellation;
  std::string digest(kDigestBytes, '\0');
  auto* out = reinterpret_cast<unsigned char*>(digest.data());
  return EVP_Digest(bytes.data(), bytes.size(), out, nullptr, EVP_sha256(), nullptr) == 1 ? digest : "";
}

inline std::string HmacSha256(std::string_view secret, std::string_view bytes) {
  const DeferCancellation defer_cancellation;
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
