#pragma once

#include <hotforge/backend.hpp>
#include <string>
#include <vector>

namespace hotforge::cuda::detail {

/// One header's part in an identity. It is a plain value.
struct ListedHeader {
  std::string name;
  std::string value;
  bool is_toolkit;
};

/// Gives each header a field of its own, in their order but with the toolkit's last, for as long as a record stays
/// small. The others share a field for each directory. Any thread may call it.
Fields IdentityOfHeaders(const std::vector<ListedHeader>& headers);

}  // namespace hotforge::cuda::detail
