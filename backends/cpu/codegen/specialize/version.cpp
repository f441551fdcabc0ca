#include "version.hpp"

#include <llvm/ADT/SetVector.h>

namespace hotforge::cpu::detail::specializer {

std::vector<const Version*> VersionsFrom(const Version& root) {
  llvm::SetVector<const Version*, std::vector<const Version*>> versions;
  versions.insert(&root);
  for (std::size_t i = 0; i < versions.size(); ++i) {
    for (const BlockCopy* copy : versions[i]->reached) {
      for (const BlockCopy::Call& call : copy->calls) {
        if (call.callee != nullptr) versions.insert(call.callee);
      }
    }
  }
  return versions.takeVector();
}

}  // namespace hotforge::cpu::detail::specializer
