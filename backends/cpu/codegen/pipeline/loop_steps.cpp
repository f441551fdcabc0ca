#include "loop_steps.hpp"

#include "base/cleanup.hpp"
#include "base/pass_runner.hpp"
#include "exchange/names.hpp"
#include "import/barriers.hpp"
#include "import/wipes.hpp"
#include "regions/callees.hpp"
#include "regions/region_writer.hpp"
#include "regions/steady_loops.hpp"
#include "regions/stepper.hpp"

namespace hotforge::cpu::detail {
namespace {

/// All has been inlined, and a guest's loop has too many exits to be unrolled or vectorized. So these few passes do as
/// well as `-O2`, in far less time.
constexpr llvm::StringRef kFirstPasses =
    "simplifycfg,instsimplify,early-cse<memssa>,instcombine<no-verify-fixpoint>,jump-threading,correlated-propagation,"
    "simplifycfg,gvn,instcombine<no-verify-fixpoint>,lower-constant-intrinsics,loop-simplify,lcssa";
constexpr llvm::StringRef kLastPasses =
    "gvn,instcombine<no-verify-fixpoint>,jump-threading,gvn,instcombine<no-verify-fixpoint>,dse,simplifycfg";

}  // namespace

absl::Status WriteLoopCode(Workspace& workspace, const Request& request, const Options& options,
                           CallFollower& follower) {
  follower.importer().DropLines();
  llvm::Function* const function = follower.ImportBody();
  if (function == nullptr) return workspace.Diagnosed();
  // The code is entered by a real call, which orders memory by itself.
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(function->front())) {
    if (IsBarrier(instruction)) instruction.eraseFromParent();
  }
  llvm::Function& inlined = regions::InlineCallees(*function, follower);
  RemoveNeedlessBarriers(*workspace.module);
  const regions::Body body(inlined);
  if (request.code.empty()) {
    regions::WriteStepper(body);
  } else {
    RegionProfile profile;
    if (!wire::Decode(request.code, profile) || profile.layout != body.Layout() ||
        profile.sites.size() > RegionProfile::kMostSites) {
      return absl::FailedPreconditionError("the profile is not of this interpreter");
    }
    regions::WriteRegion(body, profile,
                         {options.max_specialized_instructions, request.guarding == Request::Guarding::kAllAndCount,
                          options.register_with_gdb || options.register_with_perf ? request.function : ""});
  }
  RemoveUnreachable(*workspace.module);
  return workspace.Diagnosed();
}

absl::Status OptimizeLoopCode(Workspace& workspace, const Request& request, const Options& options,
                              CallFollower& follower) {
  if (request.code.empty() || options.optimization_level == 0) {
    workspace.machine->setOptLevel(llvm::CodeGenOptLevel::None);
    return absl::OkStatus();
  }
  PassRunner runner(workspace);
  llvm::FunctionPassManager passes;
  if (follower.importer().units().has_edges()) passes.addPass(KeepWipes());
  llvm::cantFail(runner.builder().parsePassPipeline(passes, kFirstPasses));
  passes.addPass(regions::AddSteadyLoops());
  llvm::cantFail(runner.builder().parsePassPipeline(passes, kLastPasses));
  runner.Run(std::move(passes), *workspace.module->getFunction(kAdapterName));
  return workspace.Diagnosed();
}

}  // namespace hotforge::cpu::detail
