#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <string>
#include <vector>

#include "driver/compiled.hpp"
#include "ptx_module.hpp"

// Each signature is a module, and would have its own copy of each variable. So the variables are taken out, and the
// module reads their addresses from a table, which is filled when it is loaded.
//
//     .global .u32 launches;                 .visible .const .u64 hotforge_imports[1];
//     ld.global.u32 %r1, [launches];         ld.const.u64 %hotforge0, [hotforge_imports+0];
//                                            ld.global.u32 %r1, [%hotforge0];
//
// A `.const` variable stays in the module unless the host may write it, since no kernel can.
namespace hotforge::cuda::detail {

/// A module whose variables have been taken out. It is a plain value.
struct SharedVariables {
  std::vector<Variable> variables{};  // If there are none, the module needs no change, and the texts are empty.
  std::string header{};               // It has the PTX's version and target.
  std::string body{};
};

/// `host_names` maps a symbol to the name that the host uses for it. It fails if some variable can neither be shared
/// nor be left where it is. Any thread may call it.
absl::StatusOr<SharedVariables> ShareVariables(const PtxModule& module,
                                               const std::map<std::string, std::string>& host_names);

}  // namespace hotforge::cuda::detail
