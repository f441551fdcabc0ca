#include "header_identity.hpp"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <hotforge/detail/base/parts.hpp>
#include <iterator>

#include "header_file.hpp"

namespace hotforge::cuda::detail {
namespace {

// These are bytes of a record. A field has two lengths and two prefixes besides its own text.
constexpr std::size_t kForFiles = 64 << 10;
constexpr std::size_t kForFilesAndDirectories = 88 << 10;
constexpr std::size_t kForAField = 32;
constexpr std::size_t kForADigest = 32;

}  // namespace

Fields IdentityOfHeaders(const std::vector<ListedHeader>& headers) {
  std::vector<ListedHeader> ordered;
  std::ranges::remove_copy_if(headers, std::back_inserter(ordered), &ListedHeader::is_toolkit);
  std::ranges::copy_if(headers, std::back_inserter(ordered), &ListedHeader::is_toolkit);
  Fields own;
  Fields shared;
  std::size_t bytes = 0;
  for (const auto& [name, value, is_toolkit] : ordered) {
    if (bytes < kForFiles) {
      std::string& field = own["header " + name];
      absl::StrAppend(&field, field.empty() ? "" : ", ", value);
      bytes += kForAField + name.size() + value.size();
      continue;
    }
    std::string group = absl::StrCat("other headers in ./", name.substr(0, name.rfind('/') + 1));
    if (!shared.contains(group)) {
      bytes += kForAField + group.size() + kForADigest;
      if (bytes > kForFilesAndDirectories) group = "other headers";
    }
    shared[group] += hotforge::detail::JoinParts({name, value});
  }
  for (const auto& [group, members] : shared) own[group] = DigestOf(members);
  return own;
}

}  // namespace hotforge::cuda::detail
