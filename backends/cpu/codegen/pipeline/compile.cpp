#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Support/SHA256.h>

#include <hotforge/detail/host/run_compiler.hpp>

#include "base/cleanup.hpp"
#include "emit/assembly_probe.hpp"
#include "emit/emit.hpp"
#include "emit/link.hpp"
#include "emit/sanitize.hpp"
#include "emit/source_lines.hpp"
#include "escape/permanent.hpp"
#include "exchange/compiler.hpp"
#include "exchange/symbol_name.hpp"
#include "import/lower.hpp"
#include "import/prepare.hpp"
#include "import/refusals.hpp"
#include "loop_steps.hpp"
#include "optimize.hpp"
#include "specialize/call_planning.hpp"
#include "specialize/constant_arguments.hpp"

namespace hotforge::cpu::detail {
namespace {

/// The state of a request, from its source to its optimized module.
struct Draft {
  Draft(const Target& target, const Options& options) : workspace(target, options) {}

  Workspace workspace;
  std::unique_ptr<CallFollower> follower;                 // It is set for a kernel or a loop.
  std::unique_ptr<specializer::Specializer> specializer;  // It is set for a kernel, and for IR with OpenMP.
};

/// Takes one request to machine code, by running the steps of the other folders in order. Only the compiling thread
/// uses it.
class Compilation {
 public:
  Compilation(const Request& request, const Target& target, const Options& options)
      : request_(request), target_(target), options_(options) {}

  /// The user's hooks run between the stages, because `RunCompiler` must not run user code.
  absl::StatusOr<CompilerOutput> Run(const Specialization* spec) {
    if (absl::Status status = Stage(&Compilation::Import); !status.ok()) return status;
    if (options_.before_optimization) options_.before_optimization(*draft_->workspace.module, *spec);
    if (absl::Status status = Stage(&Compilation::Specialize); !status.ok()) return status;
    if (options_.after_optimization) options_.after_optimization(*draft_->workspace.module, *spec);
    if (absl::Status status = Stage(&Compilation::Emit); !status.ok()) return status;
    return CompilerOutput{ToArtifact(compiled_), std::move(object_)};
  }

 private:
  absl::Status Stage(absl::Status (Compilation::*stage)()) {
    absl::Status status;
    hotforge::detail::RunCompiler([&] { status = (this->*stage)(); });
    return status;
  }

  absl::Status Import() {
    draft_ = std::make_unique<Draft>(target_, options_);
    if (request_.kind == Request::Kind::kLoop)
      return WriteLoopCode(draft_->workspace, request_, options_, StartFromHost(*draft_));
    return request_.is_kernel() ? ImportKernel(*draft_) : ImportIr(*draft_);
  }

  CallFollower& StartFromHost(Draft& draft) const {
    draft.workspace.module = std::make_unique<llvm::Module>("", draft.workspace.context);
    draft.workspace.SetTarget();
    draft.follower =
        std::make_unique<CallFollower>(draft.workspace, *request_.host, target_, options_, AssemblyStandsAlone);
    return *draft.follower;
  }

  absl::Status ImportIr(Draft& draft) {
    Workspace& workspace = draft.workspace;
    if (absl::Status status = LowerCode(workspace, request_); !status.ok()) return status;
    Prepare(workspace, options_);
    // LLVM itself takes constants into every callee but an OpenMP region.
    if (llvm::any_of(*workspace.module, specializer::IsFork))
      draft.specializer = SpecializerFor(workspace, request_, options_, only_the_module_);
    return CheckSupported(workspace, target_);
  }

  /// Nothing is refused here, since Clang has compiled the same IR for the host, and all state is the host's.
  absl::Status ImportKernel(Draft& draft) const {
    auto& [workspace, follower, specializer] = draft;
    specializer = SpecializerFor(workspace, request_, options_, StartFromHost(draft));

    llvm::Function* adapter = follower->ImportAdapter(request_);
    if (adapter == nullptr) return workspace.Diagnosed();
    FoldConstants(workspace, *adapter);
    if (specializer) specializer->Run(*adapter);
    return follower->FollowCalls();
  }

  absl::Status Specialize() {
    auto& [workspace, follower, specializer] = *draft_;
    absl::Status status = request_.kind == Request::Kind::kLoop
                              ? OptimizeLoopCode(workspace, request_, options_, *follower)
                              : Optimize(workspace, request_, options_, follower.get(), specializer.get());
    if (!status.ok() || !follower) return status;

    compiled_.host_symbols = follower->importer().Finish();
    for (const auto& [name, symbol] : compiled_.host_symbols) {
      if (request_.host->symbols[symbol] == nullptr) return absl::NotFoundError("the host lacks " + ReadableName(name));
    }
    return absl::OkStatus();
  }

  absl::Status Emit() {
    auto& [workspace, follower, specializer] = *draft_;
    if (request_.is_kernel()) Explain(*follower, specializer.get());
    if (!options_.target_cpu.empty()) compiled_.features.assign(target_.features.begin(), target_.features.end());
    if (options_.keep_ir) llvm::raw_string_ostream(compiled_.ir) << *workspace.module;
    PermanentPart permanent = SplitOffPermanentPart(*workspace.module);
    compiled_.permanent_constants = std::move(permanent.constants);
    if (follower) Sanitize(workspace);

    absl::Status status;
    const auto keep = [&status](auto result, auto& place) {
      status.Update(result.status());
      if (result.ok()) place = *std::move(result);
    };
    if (options_.keep_assembly) keep(EmitAssembly(workspace), compiled_.assembly);
    if (status.ok() && permanent.module) keep(EmitObject(workspace, *permanent.module), object_);
    if (status.ok() && permanent.module) keep(Link(object_, /*for_gdb=*/false), compiled_.permanent_image);
    if (status.ok()) keep(EmitObject(workspace, *workspace.module), object_);
    if (status.ok()) keep(Link(object_, options_.register_with_gdb), compiled_.image);
    if (status.ok() && options_.register_with_perf) compiled_.lines = SourceLinesOf(object_);
    if (follower) follower->importer().AddLibrarySymbols(compiled_.image, compiled_.host_symbols);
    if (follower && compiled_.permanent_image) {
      follower->importer().AddLibrarySymbols(*compiled_.permanent_image, compiled_.host_symbols);
    }
    return status;
  }

  void Explain(CallFollower& follower, const specializer::Specializer* specializer) {
    const std::string why = follower.WhyKernelIsNotCopied();
    if (why.empty())
      return ExplainFolding(request_, options_, specializer, follower.importer().first_unoptimized(), compiled_);
    compiled_.warning = "the kernel is not specialized, since " + why;
    compiled_.not_folded = compiled_.warning + '\n';
  }

  const Request& request_;
  const Target& target_;
  const Options& options_;
  HostCode only_the_module_;
  std::unique_ptr<Draft> draft_;
  std::string object_;
  Compiled compiled_;
};

}  // namespace

bool HasLlvm() { return true; }

absl::Status PrepareCompiler(const Options& options) { return DescribeTarget(options.target_cpu, {}).status(); }

absl::StatusOr<std::string> RunCallback(const CallbackSource& source, const Specialization& spec,
                                        const Request& request, const Options& options) {
  const absl::StatusOr<Target> target = DescribeTarget(options.target_cpu, {});
  if (!target.ok()) return target.status();
  const hotforge::detail::DefaultFloatingPoint floating_point;  // An IRBuilder folds constants too.
  Workspace workspace(*target, options);
  if (absl::Status status = LowerCallback(workspace, source, spec, request); !status.ok()) return status;
  std::string bitcode;
  hotforge::detail::RunCompiler([&] {
    llvm::raw_string_ostream out(bitcode);
    llvm::WriteBitcodeToFile(*workspace.module, out);
  });
  return bitcode;
}

absl::StatusOr<CompilerOutput> Compile(const Request& request, const Options& options, const Specialization* spec) {
  const absl::StatusOr<Target> target = DescribeTarget(options.target_cpu, request.absent_features);
  if (!target.ok()) return target.status();
  return Compilation(request, *target, options).Run(spec);
}

absl::StatusOr<hotforge::detail::Outline> Explore(const Request& request, const Options& options,
                                                  const Exploration& exploration) {
  const absl::StatusOr<Target> target = DescribeTarget(options.target_cpu, request.absent_features);
  if (!target.ok()) return target.status();
  absl::StatusOr<hotforge::detail::Outline> outline;
  hotforge::detail::RunCompiler([&] {
    Workspace workspace(*target, options);
    workspace.module = std::make_unique<llvm::Module>("", workspace.context);
    workspace.SetTarget();
    CallFollower follower(workspace, *request.host, *target, options, AssemblyStandsAlone);
    Exploration noted = exploration;
    noted.add_function = [&](std::uintptr_t address) {
      const std::uint64_t rank = exploration.add_function(address);
      follower.importer().NoteLargerGraph();
      return rank;
    };
    llvm::Function* adapter = follower.ImportAdapter(request);
    if (adapter == nullptr) return void(outline = workspace.Diagnosed());
    FoldConstants(workspace, *adapter);
    outline = ExploreArguments(*adapter, request, options, noted, follower);
  });
  return outline;
}

std::string Digest(std::string_view bytes) {
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(bytes)), /*LowerCase=*/true);
}

}  // namespace hotforge::cpu::detail
