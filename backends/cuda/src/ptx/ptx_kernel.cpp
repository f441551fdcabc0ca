#include "ptx_kernel.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace hotforge::cuda::detail {

std::map<std::string_view, Dim3> DirectivesOf(const PtxItem& kernel) {
  const auto last_parameter = std::ranges::find(kernel.head, kernel.Has(")") ? ")" : kernel.name);
  std::map<std::string_view, Dim3> directives;
  std::vector<std::int64_t*> unset;
  for (const std::string_view token : Tokens(last_parameter, kernel.head.end())) {
    if (token[0] == '.') {
      Dim3& numbers = directives[token];
      unset = {&numbers.z, &numbers.y, &numbers.x};
    } else if (token != "," && !unset.empty()) {
      *unset.back() = std::strtoll(std::string(token).c_str(), nullptr, 0);
      unset.pop_back();
    }
  }
  return directives;
}

absl::StatusOr<KernelNeeds> NeedsOf(const PtxModule& module, const std::string& kernel) {
  const PtxItem* entry = module.Find(kernel);
  if (entry == nullptr || !entry->Has(".entry")) return absl::InvalidArgumentError("the PTX has no kernel " + kernel);
  KernelNeeds needs{.parameter_count = static_cast<std::size_t>(std::ranges::count(entry->head, ".param"))};
  // With `.blocksareclusters`, a grid counts clusters, and the driver does the rest.
  if (const auto directives = DirectivesOf(*entry); !directives.contains(".blocksareclusters")) {
    if (directives.contains(".reqnctapercluster")) needs.cluster = directives.at(".reqnctapercluster");
    needs.needs_cluster = directives.contains(".explicitcluster");
  }
  // A cooperative launch leaves the address of the grid's barrier in this register and the next.
  needs.syncs_grid = std::ranges::any_of(module.ReachedFrom({entry}), [](const PtxItem* item) {
    return std::ranges::count(item->mentions, "%envreg1") != 0;
  });
  return needs;
}

}  // namespace hotforge::cuda::detail
