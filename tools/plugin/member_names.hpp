#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>

namespace hotforge::plugin {

/// Names the member that a load reads, for `not_folded()`. A snapshot keeps no types of the debug information, so each
/// load gets its name before those are dropped. Only the thread that runs the plugin uses it.
///
/// The load's type-based alias information gives the struct and the offset, so code that has none gets no names.
class MemberNames {
 public:
  explicit MemberNames(const llvm::Module& host);

  void Name(llvm::Instruction& instruction);

 private:
  [[nodiscard]] std::string NameFor(const llvm::MDNode& tag) const;

  llvm::StringMap<const llvm::DICompositeType*> structs_;  // The key is the name that alias information has.
  llvm::DenseMap<const llvm::MDNode*, llvm::MDNode*> names_;
};

}  // namespace hotforge::plugin
