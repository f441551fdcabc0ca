#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <hotforge/cpu/options.hpp>
#include <hotforge/cpu/source.hpp>
#include <hotforge/specialization.hpp>
#include <memory>
#include <string>
#include <vector>

#include "compiled.hpp"
#include "request.hpp"

namespace llvm {
class TargetMachine;
}  // namespace llvm

// These are the steps from a source to an image, and `Compilation` in compile.cpp gives their order. They and
// their classes run on the compiling thread, and share no state with other compiles.
namespace hotforge::cpu::detail {

namespace specializer {
class Specializer;
}  // namespace specializer

class CallFollower;
struct Target;

// target_machine.cpp
std::unique_ptr<llvm::TargetMachine> NewMachine(const Target& target, const Options& options);

/// One compile's module. It has a context and a target machine of its own, since neither is thread-safe, and only the
/// compiling thread may use it.
struct Ir {
  Ir(const Target& target, const Options& options);
  Ir(const Ir&) = delete;
  Ir& operator=(const Ir&) = delete;
  ~Ir();

  /// Returns the errors that LLVM reported to the context. LLVM goes on after them, and may produce an object all the
  /// same.
  [[nodiscard]] absl::Status Diagnosed() const;

  std::string errors;
  llvm::LLVMContext context;
  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::Module> module;
  std::unique_ptr<CallFollower> follower;                 // It is set for a kernel that a driver built.
  std::unique_ptr<specializer::Specializer> specializer;  // It is set for a kernel with constants other than numbers.
};

// lower.cpp: each leaves a valid module whose entry function follows cpu/detail/convention.hpp.
absl::Status LowerCode(Ir& ir, const Request& request);
absl::Status LowerCallback(Ir& ir, const CallbackSource& source, const Specialization& spec, const Request& request);

// slots.cpp
/// Replaces a kernel's entry by one that has the table of slots as a constant, and returns that.
llvm::Function& BindSlots(llvm::Function& entry, const Request& request);

// constant_arguments.cpp
/// Gives the compile a specializer, if the kernel has any use for one. The request must outlive the compile.
void AddSpecializer(Ir& ir, const Request& request, const Options& options);
/// Fills in `not_folded` and `warning`.
void ExplainFolding(const Ir& ir, const Request& request, Compiled& compiled);

// parse.cpp
absl::Status Parse(Ir& ir, const std::string& text_or_bitcode);
absl::Status Verify(llvm::Module& module);

// prepare.cpp
/// Cuts a whole module down to what the entry reaches, and fits it to the target and the options.
void Prepare(Ir& ir, const Options& options);
void SetTarget(Ir& ir);
void FitToOptions(llvm::Function& function, const Options& options);

// retarget.cpp: does for one function of the host what `Prepare` does for a whole module.
void Retarget(llvm::Function& function, const Target& target, const Options& options);

// refusals.cpp: refuses what would give another answer than the host's build, or would make LLVM abort.
absl::Status CheckSupported(const Ir& ir, const Target& target);

// optimize.cpp
absl::Status Optimize(Ir& ir, const Request& request, const Options& options);
/// Quickly folds what follows from a function's constants, and removes the branches that they rule out.
void FoldConstants(Ir& ir, llvm::Function& function);
/// Adds the checks of the address or thread sanitizer to the functions that have them in the host.
void Sanitize(Ir& ir);
void RemoveUnreachable(llvm::Module& module);

// row_loops.cpp
/// Takes an entry whose result has an address. If that result owns new memory, as a vector does, it is built in a local
/// variable and moved out at the end. LLVM then knows that no input lies in that memory. It returns whether it did so.
bool BuildResultInLocal(llvm::Function& entry);
/// Keeps `low <= x && x <= high` one branch, which is easier to predict than the two that it would become.
void KeepRangeTestsWhole(llvm::Module& module);

// host_identity.cpp: where the host could compare an address with its own, the code uses the host's or is refused.
absl::Status UseHostAddresses(llvm::Module& module);
void MakeImport(llvm::GlobalObject& object);

// permanent.cpp
/// Lets the code use the caller's data for each constant argument whose address may be kept. It returns the parameters
/// for which that cannot be done, and which must therefore not be folded.
std::vector<std::size_t> ReturnArgumentsToCaller(llvm::Module& module, const Declaration& declaration);

/// The definitions whose addresses may be kept; see Compiled. The module is null if all of them are plain constants.
struct PermanentPart {
  std::vector<PlainConstant> constants;
  std::unique_ptr<llvm::Module> module;
};
PermanentPart SplitOffPermanentPart(llvm::Module& module);

// emit.cpp
absl::StatusOr<std::string> EmitObject(Ir& ir, llvm::Module& module);
absl::StatusOr<std::string> EmitAssembly(Ir& ir);

// link.cpp
absl::StatusOr<Image> Link(const std::string& object, bool for_gdb);

// source_lines.cpp
std::vector<SourceLine> SourceLinesOf(std::string_view object);

}  // namespace hotforge::cpu::detail
