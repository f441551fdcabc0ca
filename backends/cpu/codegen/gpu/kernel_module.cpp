#include "kernel_module.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/Compression.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#if __has_include(<llvm/Config/Targets.h>)
#include <llvm/Config/Targets.h>
#endif

#include "base/cleanup.hpp"
#include "base/device_memory.hpp"

namespace hotforge::cpu::detail::gpu {
namespace {

/// Reads the body of each function that the kernel leads to, and makes declarations of the rest.
llvm::Error ReadWhatIsReached(llvm::Function& kernel) {
  llvm::SetVector<llvm::Constant*> reached;
  const auto add_operands = [&reached](llvm::User& user) {
    for (llvm::Value* operand : user.operand_values()) {
      if (llvm::isa<llvm::Constant>(operand) && !llvm::isa<llvm::ConstantData>(operand))
        reached.insert(llvm::cast<llvm::Constant>(operand));
    }
  };
  reached.insert(&kernel);
  for (std::size_t i = 0; i < reached.size(); ++i) {
    add_operands(*reached[i]);
    auto* function = llvm::dyn_cast<llvm::Function>(reached[i]);
    if (function == nullptr) continue;
    if (llvm::Error error = function->materialize()) return error;
    for (llvm::Instruction& instruction : llvm::instructions(*function)) add_operands(instruction);
  }
  for (llvm::Function& function : *kernel.getParent()) {
    if (function.isMaterializable()) function.deleteBody();
  }
  return kernel.getParent()->materializeAll();
}

/// The program's variables become declarations, so that nothing is concluded from their first values.
void KeepOnly(llvm::Function& kernel) {
  llvm::Module& module = *kernel.getParent();
  llvm::removeFromUsedLists(module, [](llvm::Constant* /*used*/) { return true; });
  for (llvm::GlobalVariable& variable : llvm::make_filter_range(module.globals(), BelongsToProgram)) {
    MakeImport(variable);
    variable.setConstant(variable.getAddressSpace() == kConstantMemory);  // No kernel can write that.
    variable.setExternallyInitialized(false);
  }
  for (llvm::GlobalValue& value : module.global_values()) {
    if (auto* object = llvm::dyn_cast<llvm::GlobalObject>(&value)) object->setComdat(nullptr);
    if (!value.isDeclaration()) value.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  kernel.setLinkage(llvm::GlobalValue::ExternalLinkage);
  // The kernel as built is the fallback, so a build for debugging loses nothing by this.
  for (llvm::Function& function : module) {
    if (!function.hasOptNone()) continue;
    function.removeFnAttr(llvm::Attribute::OptimizeNone);
    function.removeFnAttr(llvm::Attribute::NoInline);
  }
  RemoveUnreachable(module);
}

}  // namespace

absl::StatusOr<KernelModule> ReadKernel(const device::Job& job, llvm::LLVMContext& context) {
  const auto malformed = [](llvm::Error error) {
    return absl::DataLossError("the kernel's bitcode is malformed: " + llvm::toString(std::move(error)));
  };
  llvm::SmallVector<std::uint8_t, 0> bitcode;
  if (llvm::Error error = llvm::compression::zstd::decompress(llvm::arrayRefFromStringRef(job.compressed_bitcode),
                                                              bitcode, job.bitcode_bytes)) {
    return malformed(std::move(error));
  }
  auto module = llvm::getLazyBitcodeModule({llvm::toStringRef(bitcode), ""}, context);
  if (!module) return malformed(module.takeError());
  llvm::Function* const kernel = (*module)->getFunction(job.kernel);
  if (kernel == nullptr || kernel->isDeclaration())
    return absl::NotFoundError("the file's code for this architecture has no kernel " + std::string(job.kernel));
  if (llvm::Error error = ReadWhatIsReached(*kernel)) return malformed(std::move(error));
  KeepOnly(*kernel);
  return KernelModule{std::move(*module), kernel};
}

absl::StatusOr<Target> TargetOf([[maybe_unused]] const llvm::Function& kernel) {
#if LLVM_HAS_NVPTX_TARGET
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  const auto attribute = [&](const char* name) { return kernel.getFnAttribute(name).getValueAsString().str(); };
  return Target{llvm::Triple(kernel.getParent()->getTargetTriple()).str(),
                attribute("target-cpu"),
                attribute("target-features"),
                {}};
#else
  return absl::UnimplementedError("this LLVM was built without its NVPTX target");
#endif
}

}  // namespace hotforge::cpu::detail::gpu
