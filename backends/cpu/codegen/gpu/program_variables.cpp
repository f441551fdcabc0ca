#include "program_variables.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/ReplaceConstant.h>

#include <array>

#include "base/device_memory.hpp"
#include "device/import_table.hpp"
#include "exchange/symbol_name.hpp"

namespace hotforge::cpu::detail::gpu {
namespace {

absl::Status CheckCalls(const llvm::Function& function) {
  // The driver supplies these to every module.
  constexpr std::array<llvm::StringRef, 4> kOfTheDriver{"vprintf", "malloc", "free", "__assertfail"};
  const auto refuse = [&](const char* why) {
    return absl::UnimplementedError("the kernel cannot be compiled apart from its program, since " +
                                    ReadableName(function.getName().str()) + why);
  };
  if (function.isIntrinsic() || llvm::is_contained(kOfTheDriver, function.getName())) return absl::OkStatus();
  if (function.isDeclaration() && !function.use_empty()) return refuse(" is defined in another file");
  if (function.hasAddressTaken()) return refuse(" has its address taken");
  const bool calls_pointer = llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
    return llvm::isa<llvm::CallBase>(instruction) && llvm::cast<llvm::CallBase>(instruction).isIndirectCall();
  });
  return calls_pointer ? refuse(" calls through a pointer") : absl::OkStatus();
}

/// Has an instruction that uses an address in constant memory take one in global memory, if it can.
bool MoveToGlobalMemory(llvm::User* user) {
  if (llvm::isa<llvm::LoadInst, llvm::AddrSpaceCastInst>(user)) return true;
  if (!llvm::isa<llvm::GetElementPtrInst>(user) || !user->getType()->isPointerTy()) return false;
  user->mutateType(llvm::PointerType::get(user->getContext(), kGlobalMemory));
  return llvm::all_of(user->users(), MoveToGlobalMemory);
}

/// Returns false if some use of the variable cannot take an address that is loaded.
bool UseImport(llvm::GlobalVariable& variable, llvm::GlobalVariable& table, std::size_t position) {
  llvm::convertUsersOfConstantsToInstructions({&variable});
  variable.removeDeadConstantUsers();
  llvm::DenseMap<llvm::Function*, llvm::Value*> addresses;
  for (llvm::Use& use : llvm::make_early_inc_range(variable.uses())) {
    auto* const user = llvm::dyn_cast<llvm::Instruction>(use.getUser());
    if (user == nullptr || (variable.getAddressSpace() == kConstantMemory && !MoveToGlobalMemory(user))) return false;
    llvm::Value*& address = addresses[user->getFunction()];
    if (address == nullptr) {
      llvm::IRBuilder<> builder(&*user->getFunction()->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      llvm::Type* const type = builder.getPtrTy(kGlobalMemory);
      address = builder.CreateLoad(type, builder.CreateConstInBoundsGEP1_64(type, &table, position));
      if (variable.getAddressSpace() == 0) address = builder.CreateAddrSpaceCast(address, variable.getType());
    }
    use.set(address);
  }
  return true;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ImportVariables(llvm::Module& module) {
  for (const llvm::Function& function : module) {
    if (absl::Status status = CheckCalls(function); !status.ok()) return status;
  }
  llvm::SmallVector<llvm::GlobalVariable*> imported;
  for (llvm::GlobalVariable& variable : llvm::make_filter_range(module.globals(), BelongsToProgram))
    imported.push_back(&variable);
  std::vector<std::string> names;
  if (imported.empty()) return names;
  auto* const type = llvm::ArrayType::get(llvm::PointerType::get(module.getContext(), kGlobalMemory), imported.size());
  auto* const table =
      new llvm::GlobalVariable(module, type, /*isConstant=*/false, llvm::GlobalValue::ExternalLinkage,
                               llvm::Constant::getNullValue(type), device::kImportTable, nullptr,
                               llvm::GlobalValue::NotThreadLocal, kConstantMemory, /*isExternallyInitialized=*/true);
  for (llvm::GlobalVariable* variable : imported) {
    if (!UseImport(*variable, *table, names.size())) {
      return absl::UnimplementedError(
          "the kernel cannot be compiled apart from its program, since it needs the place of " +
          ReadableName(variable->getName().str()) + " when it is compiled");
    }
    names.push_back(variable->getName().str());
    variable->eraseFromParent();
  }
  return names;
}

}  // namespace hotforge::cpu::detail::gpu
