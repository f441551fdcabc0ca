#pragma once

#include <absl/status/statusor.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ValueHandle.h>

#include <hotforge/cpu/source.hpp>
#include <vector>

#include "base/host_code.hpp"
#include "exchange/host_graph.hpp"

// These let one .ll file stand in for the host: for the bitcode that its drivers wrote, and for its objects.
namespace hotforge::cpu::detail {

/// Returns a graph of all the functions and constants that the module of `adapter` defines. It keeps a copy of them.
HostGraph HostGraphOf(const llvm::Function& adapter);

/// Makes facts from a module's globals, and resolves the addresses in those facts. Only one thread uses it.
///
/// Each global is a node, whose `undef` and `poison` members are not listed. A global named `_ZTV...` is a vtable.
class GlobalsAsNodes final : public HostCode {
 public:
  /// Returns the facts of the graph that `root` leads to. It fails on a member that no fact can describe.
  absl::StatusOr<SlotValue> Describe(llvm::GlobalVariable& root);

  llvm::Constant* CodeAt(std::uint64_t rank) override;
  llvm::Constant* InVtable(std::uint64_t rank, std::int64_t offset) override;

 private:
  bool AddFacts(llvm::Constant& value, std::uint64_t offset, std::vector<std::uint64_t>& words);

  const llvm::DataLayout* layout_ = nullptr;
  std::vector<llvm::GlobalVariable*> nodes_;
  std::vector<llvm::WeakVH> addresses_;  // They are in the order of their ranks. The optimizer may erase private ones.
};

}  // namespace hotforge::cpu::detail
