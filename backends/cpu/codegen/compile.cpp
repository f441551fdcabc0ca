#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Support/SHA256.h>

#include <hotforge/detail/base/run_compiler.hpp>

#include "call_follower.hpp"
#include "compiler.hpp"
#include "ir.hpp"
#include "symbol_name.hpp"

namespace hotforge::cpu::detail {
namespace {

/// Takes one unit to machine code. Only the compiling thread uses it.
class Compilation {
 public:
  Compilation(Lowered& unit, const Specialization& spec, const Target& target, const Options& options, bool cautious)
      : unit_(unit), spec_(spec), target_(target), options_(options), cautious_(cautious), slots_(unit.slots) {}

  /// The user's hooks run between the steps, because `RunCompiler` must not run user code.
  absl::StatusOr<Compiled> Run() {
    do {
      if (absl::Status status = Step(&Compilation::Read); !status.ok()) return status;
      if (options_.before_optimization) options_.before_optimization(*ir_->module, spec_);
      if (absl::Status status = Step(&Compilation::Specialize); !status.ok()) return status;
    } while (!ir_);
    if (options_.after_optimization) options_.after_optimization(*ir_->module, spec_);
    if (absl::Status status = Step(&Compilation::Emit); !status.ok()) return status;
    return std::move(compiled_);
  }

 private:
  absl::Status Step(absl::Status (Compilation::*step)()) {
    absl::Status status;
    hotforge::detail::RunCompiler([&] { status = (this->*step)(); });
    return status;
  }

  absl::Status Read() {
    absl::Status status;
    ir_ = unit_.callback() != nullptr ? std::move(unit_.ir) : std::make_shared<Ir>(target_, options_);
    if (!ir_) return absl::FailedPreconditionError("this unit was emitted already; call Lower again");
    if (unit_.host != nullptr) return ReadFromHost();
    if (unit_.embedded != nullptr) status = LowerEmbedded(*ir_, *unit_.kernel(), slots_);
    if (unit_.module() != nullptr) status = LowerModule(*ir_, *unit_.module(), spec_);
    if (!status.ok()) return status;
    Prepare(*ir_, options_);
    AddSpecializer(*ir_, spec_.declaration(), slots_, options_);
    return CheckSupported(*ir_, target_);
  }

  /// Nothing is refused here, since Clang has compiled the same IR for the host, and all state is the host's.
  absl::Status ReadFromHost() {
    ir_->module = std::make_unique<llvm::Module>("", ir_->context);
    SetTarget(*ir_);
    ir_->follower = std::make_unique<CallFollower>(*ir_, *unit_.host, target_, options_, cautious_);
    AddSpecializer(*ir_, spec_.declaration(), slots_, options_);
    return ir_->follower->Start(*unit_.kernel(), slots_);
  }

  /// It leaves `ir_` null if the compile must start again, with fewer constants folded.
  absl::Status Specialize() {
    if (absl::Status status = Optimize(*ir_, options_, unit_.may_add_permanent_code); !status.ok()) return status;
    if (unit_.host != nullptr) compiled_.host_symbols = ir_->follower->importer().Finish();
    for (const auto& [name, symbol] : compiled_.host_symbols) {
      if (unit_.host->symbols[symbol] == nullptr) return absl::NotFoundError("the host lacks " + ReadableName(name));
    }
    if (unit_.embedded != nullptr) {
      if (absl::Status status = UseHostAddresses(*ir_->module); !status.ok()) return status;
    }
    if (unit_.kernel() != nullptr) {
      const std::vector<std::size_t> stuck = ReturnArgumentsToCaller(*ir_->module, spec_.declaration());
      for (const std::size_t parameter : stuck) slots_[parameter].bytes.reset();
      if (!stuck.empty()) ir_.reset();
    }
    return absl::OkStatus();
  }

  absl::Status Emit() {
    ExplainFolding(*ir_, spec_, slots_, compiled_);
    if (options_.keep_ir) llvm::raw_string_ostream(compiled_.ir) << *ir_->module;
    PermanentPart permanent = SplitOffPermanentPart(*ir_->module);
    compiled_.permanent_constants = std::move(permanent.constants);
    if (unit_.host != nullptr) Sanitize(*ir_);
    absl::Status status;
    const auto keep = [&status](absl::StatusOr<std::string> result, std::string& place) {
      status.Update(result.status());
      if (result.ok()) place = *std::move(result);
    };
    if (options_.keep_assembly) keep(EmitAssembly(*ir_), compiled_.assembly);
    if (status.ok() && permanent.module) keep(EmitObject(*ir_, *permanent.module), compiled_.permanent_object);
    if (status.ok()) keep(EmitObject(*ir_, *ir_->module), compiled_.object);
    if (status.ok() && options_.register_with_perf) compiled_.lines = SourceLinesOf(compiled_.object);
    return status;
  }

  Lowered& unit_;
  const Specialization& spec_;
  const Target& target_;
  const Options& options_;
  const bool cautious_;
  std::vector<SlotValue> slots_;
  std::shared_ptr<Ir> ir_;
  Compiled compiled_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Ir>> RunCallback(const CallbackSource& source, const Specialization& spec,
                                                const Target& target, const Options& options) {
  const hotforge::detail::DefaultFloatingPoint floating_point;  // An IRBuilder folds constants too.
  auto ir = std::make_shared<Ir>(target, options);
  if (absl::Status status = LowerCallback(*ir, source, spec); !status.ok()) return status;
  return ir;
}

absl::StatusOr<Compiled> Compile(Lowered& unit, const Specialization& spec, const Target& target,
                                 const Options& options) {
  absl::StatusOr<Compiled> compiled = Compilation(unit, spec, target, options, /*cautious=*/false).Run();
  if (compiled.ok() || unit.kernel() == nullptr) return compiled;
  if (absl::IsFailedPrecondition(compiled.status())) {
    // A constant that is keyed by its values may have a mutable member, which the code is free to write.
    bool had_facts = false;
    for (const auto& [parameter, slot] : llvm::enumerate(unit.slots)) {
      if (hotforge::detail::KeyAccess::NotesOf(spec, parameter) == nullptr)
        had_facts |= !std::exchange(slot.facts, {}).empty();
    }
    return had_facts ? Compile(unit, spec, target, options) : compiled;
  }
  if (unit.host == nullptr) return compiled;
  return Compilation(unit, spec, target, options, /*cautious=*/true).Run();
}

std::string Digest(std::string_view bytes) {
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(bytes)), /*LowerCase=*/true);
}

std::string Digest(const Ir& ir) {
  std::string bytes;
  llvm::raw_string_ostream out(bytes);
  llvm::WriteBitcodeToFile(*ir.module, out);
  return Digest(bytes);
}

}  // namespace hotforge::cpu::detail
