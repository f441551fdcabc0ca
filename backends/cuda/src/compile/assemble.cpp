#include "assemble.hpp"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

namespace hotforge::cuda::detail {

NvrtcInput InputToAssemble(const std::string& ptx, std::vector<std::string> flags) {
  // The empty kernel's own line numbers would clash with those in the text.
  std::erase_if(flags, [](const std::string& flag) {
    return flag == "-G" || flag == "--device-debug" || flag == "-lineinfo" || flag == "--generate-line-info";
  });
  if (absl::StrContains(ptx, "\t.file\t")) flags.emplace_back("--ptxas-options=--generate-line-info");
  return {absl::StrCat("extern \"C\" __global__ void hotforge_nothing() { asm volatile(R\"hotforge(ret; }\n", ptx,
                       "\n.func hotforge_rest() {)hotforge\"); }"),
          "hotforge_nothing",
          {},
          std::move(flags)};
}

}  // namespace hotforge::cuda::detail
