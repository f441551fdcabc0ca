#pragma once

#include <llvm/ADT/SmallBitVector.h>

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "base/host_code.hpp"
#include "constant_flow.hpp"
#include "exchange/request.hpp"
#include "importer.hpp"

namespace hotforge::cpu::detail {

/// Builds the module for a kernel that a driver built, by following its calls through the host's bitcode. Only the
/// compiling thread uses it.
///
/// It starts with the adapter, folds the constants into it, and looks at the calls that are left:
///
///     long Hash(long x, long modulus) { Log("hash"); return Wrap(x, modulus) + Twice(x); }
///
/// With `modulus` constant, `Wrap` gets a version that has the constant folded in, and whose own calls are looked at in
/// turn. `Twice` is copied if it is small, so that LLVM can inline it. The call of `Log` goes to the host.
///
/// The versions of one function have a budget, and so has the whole module. Past the first, a version keeps only the
/// constants that have never varied, so recursion ends. Past the second, every call goes to the host.
class CallFollower final : public HostCode {
 public:
  /// A `cautious` one is for code that has failed to compile. It copies no assembly, and takes each
  /// `__builtin_constant_p` to be false, so that the code keeps to the paths that the host has.
  CallFollower(Workspace& workspace, const HostGraph& graph, const Target& target, const Options& options,
               bool cautious);

  /// Copies the kernel's adapter into the module, which must be empty, and binds the request's constants to it. It
  /// returns null, and leaves an error in the workspace, if the bitcode is damaged.
  llvm::Function* ImportAdapter(const Request& request);

  /// Follows the calls of every function that the module has by now.
  absl::Status FollowCalls();

  /// Looks at every call again, since optimizing finds more constants and resolves indirect calls. It returns whether
  /// it changed one.
  bool FollowAgain();

  llvm::Function* CopyOf(const llvm::Function& declared) override;
  llvm::Constant* CodeAt(std::uint64_t rank) override { return InVtable(rank, 0); }
  llvm::Constant* InVtable(std::uint64_t rank, std::int64_t offset) override;

  Importer& importer() { return importer_; }

 private:
  /// A call's constant arguments by position, with null for the others.
  using Constants = std::vector<llvm::Constant*>;

  /// The versions that have been made of one function.
  struct Versions {
    std::map<Constants, llvm::Function*> by_constants;
    Constants never_varied;
  };

  llvm::Function* Copy(std::uint32_t definition);
  bool VisitQueued();
  bool Follow(llvm::CallBase& call, const Carriers& carriers);
  std::int64_t AllowanceAfter(llvm::CallBase& call, const HostGraph::Definition& callee);
  llvm::Function* VersionFor(llvm::Function& general, Constants constants);
  void Enqueue(llvm::Function& function, const llvm::SmallBitVector& carriers);

  Workspace& workspace_;
  const HostGraph& graph_;
  const Target& target_;
  const Options& options_;
  const bool cautious_;
  Importer importer_;
  std::int64_t instructions_left_;

  // The optimizer fits a private function to the callers that it sees, so none may get a new caller afterwards. These
  // are therefore forgotten whenever the optimizer is about to run.
  std::map<std::uint32_t, llvm::Function*> copies_;
  std::map<const llvm::Function*, Versions> versions_;
  std::map<const llvm::Function*, llvm::SmallBitVector> carried_parameters_;
  std::map<const llvm::Function*, std::int64_t> allowances_;
  std::deque<llvm::Function*> queue_;
};

}  // namespace hotforge::cpu::detail
