#pragma once

#include <llvm/ADT/SmallBitVector.h>

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "base/host_code.hpp"
#include "constant_flow.hpp"
#include "exchange/request.hpp"
#include "importer.hpp"

namespace hotforge::cpu::detail {

/// Builds the module for a kernel that a driver built, by following the kernel's calls through the host's bitcode and
/// propagating constants into the callees. Only the compiling thread uses this class.
///
/// The follower starts with the adapter, folds the constants into the adapter, and visits the calls that remain:
///
///     long Hash(long x, long modulus) { Log("hash"); return Wrap(x, modulus) + Twice(x); }
///
/// With `modulus` constant, `Wrap` gets a *version*: a clone with the constant folded in, whose own calls are visited
/// in turn. `Twice` is copied if small, so that LLVM can inline the copy. The call of `Log` goes to the host.
///
/// Past a function's budget of versions, a new version keeps only the constants that have never varied, so recursion
/// ends. Past the module's budget of instructions, every call but the kernel's goes to the host.
class CallFollower final : public HostCode {
 public:
  /// `cautious` is for a retry of code that has failed to compile. A cautious follower copies no inline assembly, and
  /// takes each `__builtin_constant_p` to be false, so that the code keeps to the paths that the host has.
  CallFollower(Workspace& workspace, const HostGraph& graph, const Target& target, const Options& options,
               bool cautious);

  /// Copies the kernel's adapter into the module, which must be empty, and binds the request's constants to the copy.
  /// Returns null, and leaves an error in the workspace, if the bitcode is damaged.
  llvm::Function* ImportAdapter(const Request& request);

  /// Follows the calls of every function that the module has by now.
  absl::Status FollowCalls();

  /// Revisits every call, since optimizing finds constants and resolves indirect calls. Says whether a call changed.
  bool FollowAgain();

  /// Says why the module still calls the host's own kernel, or returns an empty text if it does not.
  [[nodiscard]] std::string WhyKernelIsNotCopied() const;

  llvm::Function* CopyOf(const llvm::Function& declared) override;
  llvm::Constant* CodeAt(std::uint64_t rank) override { return InVtable(rank, 0); }
  llvm::Constant* InVtable(std::uint64_t rank, std::int64_t offset) override;

  Importer& importer() { return importer_; }

 private:
  /// A call's constant arguments by position, with null for each other argument.
  using Constants = std::vector<llvm::Constant*>;

  /// The versions that have been made of one function.
  struct Versions {
    std::map<Constants, llvm::Function*> by_constants;
    Constants never_varied;
  };

  llvm::Function* Copy(std::uint32_t definition);
  bool VisitQueued();
  bool Follow(llvm::CallBase& call, const Taint& taint);
  std::int64_t AllowanceAfter(llvm::CallBase& call, const HostGraph::Definition& callee);
  llvm::Function* VersionFor(llvm::Function& general, Constants constants);
  void Enqueue(llvm::Function& function, const llvm::SmallBitVector& tainted);

  Workspace& workspace_;
  const HostGraph& graph_;
  const Target& target_;
  const Options& options_;
  const bool cautious_;
  Importer importer_;
  std::int64_t instructions_left_;

  // The optimizer fits a private function to the callers that exist, so no private function may get a new caller
  // afterwards. These tables are therefore cleared whenever the optimizer is about to run.
  std::map<std::uint32_t, llvm::Function*> copies_;
  std::map<const llvm::Function*, Versions> versions_;
  std::map<const llvm::Function*, llvm::SmallBitVector> tainted_parameters_;
  std::map<const llvm::Function*, std::int64_t> allowances_;
  std::deque<llvm::Function*> queue_;
};

}  // namespace hotforge::cpu::detail
