#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Support/SHA256.h>

#include "compiler.hpp"
#include "ir.hpp"

// This file runs the steps that ir.hpp declares, in order.
namespace hotforge::cpu::detail {
namespace {

absl::StatusOr<std::shared_ptr<Ir>> ModuleOf(Lowered& unit, const Specialization& spec, const Target& target,
                                             const Options& options) {
  if (unit.callback() != nullptr) {
    if (!unit.ir) return absl::FailedPreconditionError("this unit was emitted already; call Lower again");
    return std::move(unit.ir);
  }
  auto ir = std::make_shared<Ir>(target, options);
  const absl::Status status = unit.kernel() != nullptr ? LowerKernel(*ir, *unit.kernel()->image, unit.slots)
                                                       : LowerModule(*ir, *unit.module(), spec);
  if (!status.ok()) return status;
  return ir;
}

absl::Status Specialize(Ir& ir, const Specialization& spec, const Target& target, const Options& options) {
  Prepare(ir, options);
  if (absl::Status status = CheckSupported(ir, target); !status.ok()) return status;
  if (options.before_optimization) options.before_optimization(*ir.module, spec);
  Optimize(ir, options);
  if (absl::Status status = ResolveEscapes(*ir.module); !status.ok()) return status;
  if (options.after_optimization) options.after_optimization(*ir.module, spec);
  return absl::OkStatus();
}

absl::StatusOr<Compiled> Emit(Ir& ir, const Options& options) {
  Compiled compiled;
  if (options.keep_ir) llvm::raw_string_ostream(compiled.ir) << *ir.module;
  absl::StatusOr<std::string> assembly = options.keep_assembly ? EmitAssembly(ir) : std::string();
  absl::StatusOr<std::string> object = assembly.ok() ? EmitObject(ir) : assembly.status();
  if (!object.ok()) return object.status();
  compiled.assembly = *std::move(assembly);
  compiled.object = *std::move(object);
  return compiled;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Ir>> RunCallback(const CallbackSource& source, const Specialization& spec,
                                                const Target& target, const Options& options) {
  auto ir = std::make_shared<Ir>(target, options);
  if (absl::Status status = LowerCallback(*ir, source, spec); !status.ok()) return status;
  return ir;
}

absl::StatusOr<Compiled> Compile(Lowered& unit, const Specialization& spec, const Target& target,
                                 const Options& options) {
  const absl::StatusOr<std::shared_ptr<Ir>> ir = ModuleOf(unit, spec, target, options);
  if (!ir.ok()) return ir.status();
  if (absl::Status status = Specialize(**ir, spec, target, options); !status.ok()) return status;
  return Emit(**ir, options);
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
