#include "open_store.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <filesystem>
#include <hotforge/store/directory.hpp>
#ifdef HOTFORGE_WITH_REDIS
#include <hotforge/redis/store.hpp>
#endif

namespace hotforge::tool {

bool UsesTls(const std::string& place) {
  return absl::StartsWithIgnoreCase(absl::StripLeadingAsciiWhitespace(place), "rediss:");
}

absl::StatusOr<std::shared_ptr<RecordStore>> OpenStore(const std::string& place, const StoreFlags& flags, Role role) {
  if (place.empty()) return absl::InvalidArgumentError("the store's name is empty; give a directory or a Redis URL");
  if (place.find(":/") != std::string::npos) {
#ifdef HOTFORGE_WITH_REDIS
    RedisOptions options;
    options.prefix = flags.prefix.value_or(options.prefix);
    options.expiry = flags.expiry.value_or(options.expiry);
    options.tls_ca_file = flags.tls.authorities;
    options.tls_cert_file = flags.tls.certificate;
    options.tls_key_file = flags.tls.key;
    return RedisStore::Create(place, options);
#else
    return absl::InvalidArgumentError("this hotforge was built without Redis");
#endif
  }
  if (std::error_code unused; role == Role::kSource && !std::filesystem::is_directory(place, unused)) {
    return absl::NotFoundError(place + " is not a directory");
  }
  // The tool sets no size limit, since only the programs that use the store know what it should be.
  return std::make_shared<DirectoryStore>(place, DirectoryOptions{.max_bytes = UINT64_MAX / 2, .shared = flags.shared});
}

}  // namespace hotforge::tool
