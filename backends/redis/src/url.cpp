#include "url.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <uriparser/Uri.h>

namespace hotforge::redis {
namespace {

absl::Status Malformed(const char* problem) {
  return absl::InvalidArgumentError(
      absl::StrCat("the Redis URL ", problem,
                   "; write redis://[[user]:password@]host[:port][/database], or rediss:// for TLS, with a "
                   "password's special characters percent-encoded"));
}

std::string TextOf(const UriTextRangeA& range) {
  return range.first != nullptr ? std::string(range.first, range.afterLast) : "";
}

std::string Unescaped(std::string text) {
  text.resize(static_cast<std::size_t>(uriUnescapeInPlaceA(text.data()) - text.data()));
  return text;
}

}  // namespace

std::string Address::ToString() const {
  const bool ipv6 = host.find(':') != std::string::npos;
  return absl::StrCat(ipv6 ? "[" : "", host, ipv6 ? "]:" : ":", port);
}

absl::StatusOr<Url> ParseUrl(std::string_view text) {
  const std::string trimmed(absl::StripAsciiWhitespace(absl::string_view(text.data(), text.size())));
  UriUriA uri;
  if (uriParseSingleUriExA(&uri, trimmed.data(), trimmed.data() + trimmed.size(), nullptr) != URI_SUCCESS) {
    return Malformed("does not parse");
  }
  const absl::Cleanup free_uri = [&uri] { uriFreeUriMembersA(&uri); };
  const std::string scheme = absl::AsciiStrToLower(TextOf(uri.scheme));
  if (scheme != "redis" && scheme != "rediss") return Malformed("has a scheme other than redis or rediss");
  if (uri.query.first != nullptr || uri.fragment.first != nullptr) return Malformed("has a ? or a #");

  Url url;
  url.tls = scheme == "rediss";
  url.address.host = TextOf(uri.hostText);
  if (url.address.host.empty()) return Malformed("has no host");
  const std::string port = TextOf(uri.portText);
  if (!port.empty() &&
      (!absl::SimpleAtoi(port, &url.address.port) || url.address.port < 1 || url.address.port > 65535)) {
    return Malformed("has a port outside 1 to 65535");
  }
  const std::string database = uri.pathHead != nullptr ? TextOf(uri.pathHead->text) : "";
  if (uri.pathHead != uri.pathTail ||
      (!database.empty() && (!absl::SimpleAtoi(database, &url.login.database) || url.login.database < 0))) {
    return Malformed("has a database that is not a number");
  }
  // A login without a colon is a password, as it is for redis-cli.
  const std::string login = TextOf(uri.userInfo);
  const std::size_t colon = login.find(':');
  if (colon != std::string::npos) url.login.user = Unescaped(login.substr(0, colon));
  url.login.password = Unescaped(login.substr(colon + 1));
  return url;
}

}  // namespace hotforge::redis
