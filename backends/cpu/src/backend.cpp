#include <dlfcn.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Support/SHA256.h>

#include <array>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/detail/parts.hpp>
#include <span>

#include "ir.hpp"
#include "loader.hpp"
#include "source_digest.hpp"
#include "target.hpp"

namespace hotforge::cpu {
namespace detail {

struct Lowered {
  std::shared_ptr<const AnySource> source;
  std::vector<SlotValue> slots;  // A kernel's.
  std::unique_ptr<Ir> ir;        // A callback's. Other sources are parsed only if they must be compiled.
};

}  // namespace detail

namespace {

using detail::Ir;

std::string Digest(llvm::StringRef bytes) {
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(bytes)), /*LowerCase=*/true);
}

const void* FindSymbol(std::string_view name, const Options& options, const detail::AnySource& source) {
  if (const auto imported = options.imports.find(name); imported != options.imports.end())
    return imported->second.get();
  if (const auto* kernel = std::get_if<detail::KernelSource>(&source)) {
    for (const detail::HostSymbol& symbol : std::span(kernel->image->symbols, kernel->image->symbol_count)) {
      if (symbol.name == name && symbol.address != nullptr) return symbol.address;
    }
  }
  return dlsym(RTLD_DEFAULT, std::string(name).c_str());
}

absl::Status Transform(Ir& ir, const Specialization& spec, const Options& options, const detail::Target& target) {
  detail::Prepare(ir, options);
  if (absl::Status status = detail::CheckSupported(ir, target); !status.ok()) return status;
  if (options.before_optimization) options.before_optimization(*ir.module, spec);
  detail::Optimize(ir, options);
  if (absl::Status status = detail::ResolveEscapes(*ir.module); !status.ok()) return status;
  if (options.after_optimization) options.after_optimization(*ir.module, spec);
  return absl::OkStatus();
}

}  // namespace

struct Backend::Shared {
  Options options;
  detail::Target target;
  std::shared_ptr<detail::Loader> loader;
};

absl::StatusOr<Backend> Backend::Create(Options options) {
  auto target = detail::Target::Create(options);
  if (!target.ok()) return target.status();
  auto loader = detail::Loader::Create(options);
  if (!loader.ok()) return loader.status();
  return Backend(std::make_shared<const Shared>(Shared{std::move(options), *std::move(target), *std::move(loader)}));
}

absl::StatusOr<Backend::Unit> Backend::Lower(const Source& source, const Specialization& spec) const {
  auto unit = std::make_shared<detail::Lowered>();
  unit->source = source.source_;
  if (const auto* kernel = std::get_if<detail::KernelSource>(unit->source.get())) {
    unit->slots = kernel->fill_slots(spec);
  } else if (const auto* callback = std::get_if<detail::CallbackSource>(unit->source.get())) {
    unit->ir = std::make_unique<Ir>(shared_->target);
    if (absl::Status status = detail::LowerCallback(*unit->ir, *callback, spec); !status.ok()) return status;
  }
  return unit;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): the concept calls it on an object.
Fields Backend::Fingerprint(const Unit& unit) const {
  if (const auto* module = std::get_if<detail::ModuleSource>(unit->source.get())) {
    return {{"module", Digest(module->bytes)}, {"function", module->function}};
  }
  std::string bytes;
  if (const auto* kernel = std::get_if<detail::KernelSource>(unit->source.get())) {
    // The same key can fill the slots differently, as when a struct's members are adapted in another order.
    for (const detail::SlotValue& slot : unit->slots) {
      hotforge::detail::AppendPart(bytes, std::to_string(slot.count) + (slot.bytes ? "=" + *slot.bytes : ""));
    }
    return {{"kernel", kernel->image->digest}, {"folded constants", Digest(bytes)}};
  }
  if (unit->ir) {
    llvm::raw_string_ostream out(bytes);
    llvm::WriteBitcodeToFile(*unit->ir->module, out);
  }
  return {{"emitted IR", Digest(bytes)}};
}

Fields Backend::Target() const {
  const Options& options = shared_->options;
  const auto flag = [](bool on) { return on ? "on" : "off"; };
  return {
      {"compiler", "LLVM " LLVM_VERSION_STRING},
      {"backend", HOTFORGE_CPU_DIGEST},
      {"triple", shared_->target.triple()},
      {"cpu", shared_->target.cpu()},
      {"features", llvm::join(shared_->target.features(), ",")},
      {"optimization_level", std::to_string(options.optimization_level)},
      {"optimize_for_size", flag(options.optimize_for_size)},
      {"skip_expensive_passes", flag(options.skip_expensive_passes)},
      {"fast_math", flag(options.fast_math)},
      {"contract", flag(options.contract)},
      {"keep_ir", flag(options.keep_ir)},
      {"keep_assembly", flag(options.keep_assembly)},
      {"register_with_gdb", flag(options.register_with_gdb)},
  };
}

absl::StatusOr<Artifact> Backend::Emit(Unit& unit, const Specialization& spec) const {
  const Options& options = shared_->options;
  const std::unique_ptr<Ir> ir = unit->ir ? std::move(unit->ir) : std::make_unique<Ir>(shared_->target);
  absl::Status status;
  if (const auto* kernel = std::get_if<detail::KernelSource>(unit->source.get())) {
    status = detail::LowerKernel(*ir, *kernel->image, unit->slots);
  } else if (const auto* module = std::get_if<detail::ModuleSource>(unit->source.get())) {
    status = detail::LowerModule(*ir, *module, spec);
  } else if (!ir->module) {
    status = absl::FailedPreconditionError("this unit was emitted already; call Lower again");
  }
  if (status.ok()) status = Transform(*ir, spec, options, shared_->target);
  if (!status.ok()) return status;

  std::string ir_text;
  if (options.keep_ir) llvm::raw_string_ostream(ir_text) << *ir->module;
  const absl::StatusOr<std::string> assembly = options.keep_assembly ? detail::EmitAssembly(*ir) : std::string();
  const absl::StatusOr<std::string> object = assembly.ok() ? detail::EmitObject(*ir) : assembly.status();
  if (!object.ok()) return object.status();
  if (options.after_codegen) options.after_codegen(*object, spec);
  return hotforge::detail::JoinParts({*object, ir_text, *assembly});
}

absl::StatusOr<Executable> Backend::Load(const Artifact& artifact, const Specialization& spec, const Unit& unit) const {
  const detail::Target& target = shared_->target;
  if (!target.missing_feature().empty()) {
    return absl::FailedPreconditionError("code for " + target.cpu() + " cannot run on this machine, which lacks " +
                                         target.missing_feature() + "; leave target_cpu empty");
  }
  const auto parts = hotforge::detail::SplitParts<3>(artifact);
  if (!parts) return absl::DataLossError("the artifact is not one of this backend's");
  const auto& [object, ir, assembly] = *parts;
  auto code = shared_->loader->Load(
      object, spec, [&](std::string_view name) { return FindSymbol(name, shared_->options, *unit->source); });
  if (!code.ok()) return code.status();
  (*code)->ir = ir;
  (*code)->assembly = assembly;
  return Executable(*std::move(code));
}

}  // namespace hotforge::cpu
