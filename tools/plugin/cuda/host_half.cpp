#include "host_half.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <map>

#include "device/kernel_records.hpp"
#include "device_half.hpp"
#include "driver_release.hpp"

namespace hotforge::plugin {
namespace {

using Registrations = std::map<std::string, llvm::CallBase*>;

/// Clang registers each kernel and variable by a call that takes the module, an address, and a name on the device.
Registrations RegistrationsBy(const llvm::Module& module, llvm::StringRef function_name) {
  Registrations found;
  llvm::Function* const function = module.getFunction(function_name);
  if (function == nullptr) return found;
  for (llvm::User* user : function->users()) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(user);
    llvm::StringRef name;
    if (call != nullptr && call->arg_size() > 2 && llvm::isa<llvm::Constant>(call->getArgOperand(1)) &&
        llvm::getConstantStringInfo(call->getArgOperand(2), name))
      found.emplace(name, call);
  }
  return found;
}

/// Writes the records of one module. It is a local variable of `RecordKernels`.
class KernelRecorder {
 public:
  /// `registration` is any call that registers a kernel.
  explicit KernelRecorder(llvm::CallBase& registration)
      : module_(*registration.getModule()), builder_(&registration), cuda_module_(registration.getArgOperand(0)) {}

  void Write(const Registrations& kernels, const std::vector<DeviceHalf>& halves) {
    llvm::Constant* const file =
        Data(Struct({Text(HOTFORGE_DRIVER_RELEASE), List(ImagesOf(halves)), List(VariablesOf(halves))}));
    llvm::SmallVector<llvm::Constant*> records;
    for (const auto& kernel : kernels) {
      const bool syncs_grid = llvm::any_of(halves, [&](const DeviceHalf& half) {
        return llvm::is_contained(half.kernels_that_sync_grid, kernel.first);
      });
      records.push_back(Struct({llvm::cast<llvm::Constant>(kernel.second->getArgOperand(1)), Text(kernel.first), file,
                                builder_.getInt64(syncs_grid ? 1 : 0)}));
    }
    llvm::GlobalVariable* const all = Data(Struct(records));
    all->setSection(device::kKernelSection);
    all->setConstant(false);  // The section is then writable in every object, whether or not it needs relocating.
    llvm::appendToUsed(module_, {all});
  }

 private:
  llvm::SmallVector<llvm::Constant*> ImagesOf(const std::vector<DeviceHalf>& halves) {
    llvm::SmallVector<llvm::Constant*> images;
    for (const DeviceHalf& half : halves) {
      const std::string& bytes = half.compressed_bitcode;
      images.push_back(Struct({Text(half.architecture), Text(bytes), builder_.getInt64(bytes.size()),
                               builder_.getInt64(half.bitcode_bytes),
                               Text(llvm::toHex(llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(bytes)), true))}));
    }
    return images;
  }

  llvm::SmallVector<llvm::Constant*> VariablesOf(const std::vector<DeviceHalf>& halves) {
    Registrations registered = RegistrationsBy(module_, "__cudaRegisterVar");
    for (const DeviceHalf& half : halves) {
      for (const DeviceHalf::Variable& variable : half.variables) {
        if (!registered.contains(variable.name)) registered[variable.name] = Register(variable);
      }
    }
    llvm::SmallVector<llvm::Constant*> variables;
    for (const auto& [name, call] : registered)
      variables.push_back(Struct({Text(name), llvm::cast<llvm::Constant>(call->getArgOperand(1))}));
    return variables;
  }

  /// Clang registers only the variables that host code could name.
  llvm::CallBase* Register(const DeviceHalf::Variable& variable) {
    llvm::GlobalVariable* const symbol = Data(builder_.getInt8(0));
    symbol->setConstant(false);
    llvm::Constant* const name = Text(variable.name);
    llvm::Constant* const no = builder_.getInt32(0);
    const std::array<llvm::Value*, 8> arguments{cuda_module_,
                                                symbol,
                                                name,
                                                name,
                                                no,
                                                builder_.getInt64(variable.bytes),
                                                builder_.getInt32(variable.is_in_constant_memory ? 1 : 0),
                                                no};
    const auto types = llvm::map_to_vector(arguments, [](llvm::Value* argument) { return argument->getType(); });
    return builder_.CreateCall(
        module_.getOrInsertFunction("__cudaRegisterVar", llvm::FunctionType::get(builder_.getVoidTy(), types, false)),
        arguments);
  }

  llvm::GlobalVariable* Data(llvm::Constant* value) {
    auto* data = new llvm::GlobalVariable(module_, value->getType(), /*isConstant=*/true,
                                          llvm::GlobalValue::PrivateLinkage, value, "hotforge.kernels");
    data->setAlignment(llvm::Align(alignof(void*)));
    llvm::GlobalValue::SanitizerMetadata without_padding;
    without_padding.NoAddress = without_padding.NoHWAddress = true;
    data->setSanitizerMetadata(without_padding);
    return data;
  }
  llvm::Constant* Text(llvm::StringRef text) {
    return Data(llvm::ConstantDataArray::getString(module_.getContext(), text));
  }
  llvm::Constant* Struct(llvm::ArrayRef<llvm::Constant*> members) {
    return llvm::ConstantStruct::getAnon(module_.getContext(), members);
  }
  llvm::Constant* List(llvm::ArrayRef<llvm::Constant*> items) {
    return Struct({Data(Struct(items)), builder_.getInt64(items.size())});
  }

  llvm::Module& module_;
  llvm::IRBuilder<> builder_;
  llvm::Value* const cuda_module_;
};

}  // namespace

bool RecordKernels(llvm::Module& module) {
  const Registrations kernels = RegistrationsBy(module, "__cudaRegisterFunction");
  const std::vector<DeviceHalf> halves = kernels.empty() ? std::vector<DeviceHalf>() : ReceiveDeviceHalves(module);
  if (halves.empty()) return false;
  KernelRecorder(*kernels.begin()->second).Write(kernels, halves);
  return true;
}

}  // namespace hotforge::plugin
