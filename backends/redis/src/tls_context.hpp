#pragma once

#include <absl/status/statusor.h>

#include <hotforge/redis/store.hpp>

#include "openssl_scope.hpp"
#include "url.hpp"

namespace hotforge::redis {

/// What all TLS connections of one store share: the trusted authorities, and the client's certificate and key. It is
/// null for a store without TLS. It does not change once it is made, so any thread may start a session from it.
using TlsContext = OpenSslPointer<SSL_CTX>;

/// Reads the files that the options name. Fails if one is unusable, or if the URL does not ask for TLS and one is
/// named.
absl::StatusOr<TlsContext> MakeTlsContext(const Url& url, const RedisOptions& options);

}  // namespace hotforge::redis
