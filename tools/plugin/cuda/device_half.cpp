#include "device_half.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Support/Compression.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/xxhash.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <cstdlib>
#include <optional>

#include "base/device_memory.hpp"
#include "child/wire.hpp"
#include "device/handover.hpp"
#include "fusion.hpp"

namespace hotforge::wire {

using plugin::DeviceHalf;

template <>
inline constexpr std::tuple kMembers<DeviceHalf::Variable>{&DeviceHalf::Variable::name, &DeviceHalf::Variable::bytes,
                                                           &DeviceHalf::Variable::is_in_constant_memory};
template <>
inline constexpr std::tuple kMembers<DeviceHalf>{
    &DeviceHalf::source,        &DeviceHalf::architecture,           &DeviceHalf::compressed_bitcode,
    &DeviceHalf::bitcode_bytes, &DeviceHalf::kernels_that_sync_grid, &DeviceHalf::variables};

}  // namespace hotforge::wire

namespace hotforge::plugin {
namespace {

std::optional<int> HandoverFile() {
  const char* const text = std::getenv(device::kHandoverVariable);
  int descriptor = -1;
  return text != nullptr && llvm::to_integer(text, descriptor) && descriptor >= 0 ? std::optional(descriptor)
                                                                                  : std::nullopt;
}

/// The runtime finds a variable by its name, and files that are linked as one may each have a private one. The code
/// generator would rename one with a dot, and then miss it in the debug information.
void NamePrivateVariables(llvm::Module& module) {
  const std::string file =
      llvm::sys::path::filename(module.getSourceFileName()).str() + llvm::getUniqueModuleId(&module);
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (!variable.hasLocalLinkage()) continue;
    std::string name = variable.getName().str();
    std::ranges::replace(name, '.', '$');
    variable.setName(cpu::detail::BelongsToProgram(variable) ? name + '$' + llvm::utohexstr(llvm::xxh3_64bits(file))
                                                             : name);
  }
}

/// Later passes would shrink or remove a private variable.
std::vector<DeviceHalf::Variable> KeepVariables(llvm::Module& module) {
  std::vector<DeviceHalf::Variable> listed;
  llvm::SmallVector<llvm::GlobalValue*> kept;
  for (llvm::GlobalVariable& variable : llvm::make_filter_range(module.globals(), cpu::detail::BelongsToProgram)) {
    kept.push_back(&variable);
    if (variable.isDeclaration()) continue;
    listed.push_back({variable.getName().str(), module.getDataLayout().getTypeAllocSize(variable.getValueType()),
                      variable.getAddressSpace() == cpu::detail::kConstantMemory});
  }
  llvm::appendToCompilerUsed(module, kept);
  return listed;
}

/// A cooperative launch leaves the address of the grid's barrier in this register and the next.
bool ReadsGridBarrier(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (call == nullptr) return false;
  if (const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand()))
    return llvm::StringRef(assembly->getAsmString()).contains("%envreg1;");
  return call->getCalledOperand()->getName() == "llvm.nvvm.read.ptx.sreg.envreg1";
}

std::vector<std::string> FunctionsThatSyncGrid(const llvm::Module& module) {
  llvm::SetVector<const llvm::Function*> found;
  for (const llvm::Function& function : module) {
    if (llvm::any_of(llvm::instructions(function), ReadsGridBarrier)) found.insert(&function);
  }
  std::vector<std::string> names;
  while (names.size() < found.size()) {
    const llvm::Function* const function = found[names.size()];
    names.push_back(function->getName().str());
    for (const llvm::User* user : function->users()) {
      if (const auto* call = llvm::dyn_cast<llvm::CallBase>(user)) found.insert(call->getFunction());
    }
  }
  return names;
}

/// The copy says nothing of where it was built, so that stores serve other builds of the same source.
llvm::SmallVector<char, 0> BitcodeOf(const llvm::Module& module) {
  const std::unique_ptr<llvm::Module> copy = llvm::CloneModule(module);
  llvm::StripDebugInfo(*copy);
  copy->setSourceFileName("");
  llvm::SmallVector<char, 0> bitcode;
  llvm::BitcodeWriter writer(bitcode);
  writer.writeModule(*copy);
  writer.writeStrtab();
  return bitcode;
}

}  // namespace

void HandOverDeviceHalf(llvm::Module& module) {
  FixFusions(module);
  NamePrivateVariables(module);
  cpu::detail::CopyStructsByWords();
  const auto defined = llvm::find_if(module, [](const llvm::Function& function) {
    return !function.isDeclaration() && function.getFnAttribute("target-cpu").getValueAsString().starts_with("sm_");
  });
  const std::optional<int> file = HandoverFile();
  if (!file || defined == module.end()) return;
  DeviceHalf half;
  half.source = module.getSourceFileName();
  half.architecture = defined->getFnAttribute("target-cpu").getValueAsString();
  half.variables = KeepVariables(module);
  half.kernels_that_sync_grid = FunctionsThatSyncGrid(module);
  const llvm::SmallVector<char, 0> bitcode = BitcodeOf(module);
  llvm::SmallVector<std::uint8_t, 0> compressed;
  llvm::compression::zstd::compress(llvm::arrayRefFromStringRef({bitcode.data(), bitcode.size()}), compressed);
  half.compressed_bitcode = llvm::toStringRef(compressed);
  half.bitcode_bytes = bitcode.size();
  llvm::raw_fd_ostream(*file, /*shouldClose=*/false) << wire::Encode(half);
}

std::vector<DeviceHalf> ReceiveDeviceHalves(const llvm::Module& module) {
  const std::optional<int> file = HandoverFile();
  if (!file) return {};
  const auto contents = llvm::MemoryBuffer::getFile("/proc/self/fd/" + llvm::Twine(*file));
  std::string_view rest = contents ? std::string_view((*contents)->getBuffer()) : "";
  std::vector<DeviceHalf> halves;
  for (DeviceHalf half; wire::Read(rest, half); half = {}) {
    if (half.source == module.getSourceFileName()) halves.push_back(std::move(half));
  }
  return halves;
}

}  // namespace hotforge::plugin
