#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Support/SHA256.h>

#include <hotforge/detail/host/run_compiler.hpp>

#include "call_follower.hpp"
#include "compiler.hpp"
#include "ir.hpp"
#include "symbol_name.hpp"
#include "target.hpp"

namespace hotforge::cpu::detail {
namespace {

/// Takes one request to machine code. Only the compiling thread uses it.
class Compilation {
 public:
  Compilation(Request request, const Target& target, const Options& options, bool cautious)
      : request_(std::move(request)), target_(target), options_(options), cautious_(cautious) {}

  /// The user's hooks run between the steps, because `RunCompiler` must not run user code.
  absl::StatusOr<CompilerOutput> Run(const Specialization* spec) {
    do {
      if (absl::Status status = Step(&Compilation::Read); !status.ok()) return status;
      if (options_.before_optimization) options_.before_optimization(*ir_->module, *spec);
      if (absl::Status status = Step(&Compilation::Specialize); !status.ok()) return status;
    } while (!ir_);
    if (options_.after_optimization) options_.after_optimization(*ir_->module, *spec);
    if (absl::Status status = Step(&Compilation::Emit); !status.ok()) return status;
    return CompilerOutput{ToArtifact(compiled_), std::move(object_)};
  }

 private:
  absl::Status Step(absl::Status (Compilation::*step)()) {
    absl::Status status;
    hotforge::detail::RunCompiler([&] { status = (this->*step)(); });
    return status;
  }

  absl::Status Read() {
    ir_ = std::make_unique<Ir>(target_, options_);
    if (request_.kind == Request::Kind::kHost) return ReadFromHost();
    if (absl::Status status = LowerCode(*ir_, request_); !status.ok()) return status;
    Prepare(*ir_, options_);
    AddSpecializer(*ir_, request_, options_);
    return CheckSupported(*ir_, target_);
  }

  /// Nothing is refused here, since Clang has compiled the same IR for the host, and all state is the host's.
  absl::Status ReadFromHost() {
    ir_->module = std::make_unique<llvm::Module>("", ir_->context);
    SetTarget(*ir_);
    ir_->follower = std::make_unique<CallFollower>(*ir_, *request_.host, target_, options_, cautious_);
    AddSpecializer(*ir_, request_, options_);
    return ir_->follower->Start(request_);
  }

  /// It leaves `ir_` null if the compile must start again, with fewer constants folded.
  absl::Status Specialize() {
    if (absl::Status status = Optimize(*ir_, request_, options_); !status.ok()) return status;
    if (ir_->follower) compiled_.host_symbols = ir_->follower->importer().Finish();
    for (const auto& [name, symbol] : compiled_.host_symbols) {
      if (request_.host->symbols[symbol] == nullptr) return absl::NotFoundError("the host lacks " + ReadableName(name));
    }
    if (request_.kind == Request::Kind::kEmbedded) {
      if (absl::Status status = UseHostAddresses(*ir_->module); !status.ok()) return status;
    }
    if (request_.is_kernel()) {
      const std::vector<std::size_t> stuck = ReturnArgumentsToCaller(*ir_->module, request_.declaration);
      for (const std::size_t parameter : stuck) request_.slots[parameter].bytes.reset();
      if (!stuck.empty()) ir_.reset();
    }
    return absl::OkStatus();
  }

  absl::Status Emit() {
    ExplainFolding(*ir_, request_, compiled_);
    if (!options_.target_cpu.empty()) compiled_.features.assign(target_.features.begin(), target_.features.end());
    if (options_.keep_ir) llvm::raw_string_ostream(compiled_.ir) << *ir_->module;
    PermanentPart permanent = SplitOffPermanentPart(*ir_->module);
    compiled_.permanent_constants = std::move(permanent.constants);
    if (ir_->follower) Sanitize(*ir_);
    absl::Status status;
    const auto keep = [&status](auto result, auto& place) {
      status.Update(result.status());
      if (result.ok()) place = *std::move(result);
    };
    if (options_.keep_assembly) keep(EmitAssembly(*ir_), compiled_.assembly);
    if (status.ok() && permanent.module) keep(EmitObject(*ir_, *permanent.module), object_);
    if (status.ok() && permanent.module) keep(Link(object_, /*for_gdb=*/false), compiled_.permanent_image);
    if (status.ok()) keep(EmitObject(*ir_, *ir_->module), object_);
    if (status.ok()) keep(Link(object_, options_.register_with_gdb), compiled_.image);
    if (status.ok() && options_.register_with_perf) compiled_.lines = SourceLinesOf(object_);
    return status;
  }

  Request request_;
  const Target& target_;
  const Options& options_;
  const bool cautious_;
  std::unique_ptr<Ir> ir_;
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
  Ir ir(*target, options);
  if (absl::Status status = LowerCallback(ir, source, spec, request); !status.ok()) return status;
  std::string bitcode;
  hotforge::detail::RunCompiler([&] {
    llvm::raw_string_ostream out(bitcode);
    llvm::WriteBitcodeToFile(*ir.module, out);
  });
  return bitcode;
}

absl::StatusOr<CompilerOutput> Compile(const Request& request, const Options& options, const Specialization* spec) {
  const absl::StatusOr<Target> target = DescribeTarget(options.target_cpu, request.absent_features);
  if (!target.ok()) return target.status();
  absl::StatusOr<CompilerOutput> output = Compilation(request, *target, options, /*cautious=*/false).Run(spec);
  if (output.ok() || !request.is_kernel()) return output;
  if (absl::IsFailedPrecondition(output.status())) {
    // A constant that is keyed by its values may have a mutable member, which the code is free to write.
    Request again = request;
    bool had_facts = false;
    for (const auto& [argument, slot] : llvm::zip(again.arguments, again.slots)) {
      if (!argument.is_graph) had_facts |= !std::exchange(slot.facts, {}).empty();
    }
    return had_facts ? Compile(again, options, spec) : output;
  }
  if (request.kind != Request::Kind::kHost) return output;
  return Compilation(request, *target, options, /*cautious=*/true).Run(spec);
}

std::string Digest(std::string_view bytes) {
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(bytes)), /*LowerCase=*/true);
}

}  // namespace hotforge::cpu::detail
