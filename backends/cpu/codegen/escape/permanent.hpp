#pragma once

#include <llvm/IR/Module.h>

#include <memory>
#include <vector>

#include "exchange/compiled.hpp"

namespace hotforge::cpu::detail {

/// The definitions whose addresses may be kept; see Compiled. The module is null if all of them are plain constants.
struct PermanentPart {
  std::vector<PlainConstant> constants;
  std::unique_ptr<llvm::Module> module;
};

/// Code can be unloaded, so no address inside it may outlive a call. This moves each definition whose address might out
/// of the module, which then imports it.
PermanentPart SplitOffPermanentPart(llvm::Module& module);

}  // namespace hotforge::cpu::detail
