#pragma once

#include <llvm/IR/InstrTypes.h>

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/host_code.hpp"
#include "exchange/request.hpp"
#include "importer.hpp"

namespace hotforge::cpu::detail {

/// Copies the host's functions into the module of a kernel that a driver built: those that the specializer asks for,
/// and afterwards the callees that LLVM may gain from. Only the compiling thread uses this class.
///
///     long Hash(long x, long modulus) { Log("hash"); return Wrap(x, modulus) + Twice(x); }
///
/// `Twice` is copied if small, so that LLVM can inline the copy. With `modulus` constant, `Wrap` has a version by now,
/// unless the specializer cannot take it, as when it calls `setjmp`. Then it is copied too, and LLVM propagates the
/// constant. The call of `Log` goes to the host. Past a budget of instructions, so does every call but the kernel's.
class CallFollower final : public HostCode {
 public:
  /// Says whether a function's inline assembly can be part of compiled code. If not, the function's calls go to the
  /// host.
  using AssemblyCheck = bool (*)(Workspace&, const llvm::Function&);

  CallFollower(Workspace& workspace, const HostGraph& graph, const Target& target, const Options& options,
               AssemblyCheck can_emit);

  /// Copies the kernel's adapter into the module, which must be empty, and binds the request's constants to the copy.
  /// Returns null, and leaves an error in the workspace, if the bitcode is damaged.
  llvm::Function* ImportAdapter(const Request& request);

  /// Does the same for an interpreter's body, which has no constants.
  llvm::Function* ImportBody() { return Copy(0); }
  /// Follows the calls of every function that the module has by now.
  absl::Status FollowCalls();

  /// Revisits every call, since optimizing finds constants and resolves indirect calls. Says whether a call changed.
  bool FollowAgain();

  /// Says why the module still calls the host's own kernel, or returns an empty text if it does not.
  [[nodiscard]] std::string WhyKernelIsNotCopied() const;

  llvm::Function* CopyOf(const llvm::Function& declared) override;
  [[nodiscard]] std::optional<std::uint32_t> SizeOf(const llvm::Function& declared) const override;
  llvm::Constant* CodeAt(std::uint64_t rank) override { return InVtable(rank, 0); }
  llvm::Constant* InVtable(std::uint64_t rank, std::int64_t offset) override;

  Importer& importer() { return importer_; }

 private:
  llvm::Function* Copy(std::uint32_t definition);
  bool Follow(llvm::CallBase& call);
  std::int64_t AllowanceAfter(llvm::CallBase& call, const HostGraph::Definition& callee);

  Workspace& workspace_;
  const HostGraph& graph_;
  const Target& target_;
  const Options& options_;
  const AssemblyCheck can_emit_;
  Importer importer_;
  std::int64_t instructions_left_;
  std::set<std::uint32_t> with_bound_assembly_;  // These definitions have failed the `AssemblyCheck`.

  // The optimizer fits a private function to the callers that exist, so no private function may get a new caller
  // afterwards. These tables are therefore cleared whenever the optimizer is about to run.
  std::map<std::uint32_t, llvm::Function*> copies_;
  std::map<const llvm::Function*, std::int64_t> allowances_;
  std::deque<llvm::Function*> queue_;
};

}  // namespace hotforge::cpu::detail
