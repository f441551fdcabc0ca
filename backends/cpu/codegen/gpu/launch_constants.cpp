#include "launch_constants.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>

#include "specialize/constant_memory.hpp"

namespace hotforge::cpu::detail::gpu {
namespace {

/// Returns null unless the facts give every byte of the parameter.
llvm::Constant* NumberFor(const llvm::Argument& parameter, const hotforge::detail::ConstantFacts& constant) {
  const llvm::DataLayout& layout = parameter.getParent()->getParent()->getDataLayout();
  specializer::ConstantMemory memory;
  memory.AddGraph(0, constant.facts, constant.notes);
  const std::uint64_t size = layout.getTypeStoreSize(parameter.getType());
  const std::string bytes = memory.node_count() > 0 ? memory.BytesAt(0, 0, size) : "";
  if (bytes.size() != size) return nullptr;
  if (parameter.getType()->isIntegerTy(1)) return llvm::ConstantInt::getBool(parameter.getType(), bytes[0] != 0);
  return llvm::ConstantFoldLoadFromConst(llvm::ConstantDataArray::getString(parameter.getContext(), bytes, false),
                                         parameter.getType(), layout);
}

void ForEachCallOf(llvm::Module& module, const llvm::Twine& name, llvm::function_ref<void(llvm::CallBase&)> visit) {
  if (llvm::Function* const function = module.getFunction(name.str())) {
    for (llvm::User* user : llvm::make_early_inc_range(function->users())) visit(*llvm::cast<llvm::CallBase>(user));
  }
}

/// A kernel's own bounds stay, since it may have been tuned with them.
void BoundThreads(llvm::Function& kernel, std::int64_t threads) {
#if LLVM_VERSION_MAJOR >= 21
  if (!kernel.hasFnAttribute("nvvm.maxntid")) kernel.addFnAttr("nvvm.maxntid", std::to_string(threads));
#else
  llvm::LLVMContext& context = kernel.getContext();
  llvm::NamedMDNode& annotations = *kernel.getParent()->getOrInsertNamedMetadata("nvvm.annotations");
  llvm::Metadata* const owner = llvm::ValueAsMetadata::get(&kernel);
  llvm::Metadata* const name = llvm::MDString::get(context, "maxntidx");
  const auto is_bound = [&](const llvm::MDNode* node) {
    return node->getOperand(0) == owner && llvm::is_contained(node->operands(), name);
  };
  if (llvm::any_of(annotations.operands(), is_bound)) return;
  llvm::Constant* const most = llvm::ConstantInt::getSigned(llvm::Type::getInt32Ty(context), threads);
  annotations.addOperand(llvm::MDNode::get(context, {owner, name, llvm::ConstantAsMetadata::get(most)}));
#endif
}

}  // namespace

Request FoldNumbers(llvm::Function& kernel, const device::Job& job) {
  Request request;
  request.guarding = Request::Guarding::kNever;
  request.declaration.result = hotforge::detail::ValueTypeOf<void>();
  request.declaration.parameters.resize(kernel.arg_size());
  request.arguments.resize(kernel.arg_size());
  request.slots.resize(kernel.arg_size());
  for (llvm::Argument& parameter : kernel.args()) {
    const auto constant = job.constants.find(parameter.getArgNo());
    if (constant == job.constants.end()) continue;
    if (parameter.getType()->isPointerTy()) {
      request.slots[parameter.getArgNo()] = {.facts = constant->second.facts, .notes = constant->second.notes};
    } else if (llvm::Constant* const number = NumberFor(parameter, constant->second)) {
      parameter.replaceAllUsesWith(number);
    }
  }
  return request;
}

void FoldBlock(llvm::Function& kernel, std::span<const std::int64_t, 3> block) {
  constexpr std::int64_t kMostThreads = 1024;
  // No GPU could run any other block, so its launch will be refused.
  const auto is_possible = [](std::int64_t size) { return size >= 1 && size <= kMostThreads; };
  if (!llvm::all_of(block, is_possible) || !is_possible(block[0] * block[1] * block[2])) return;
  for (const auto& [axis, size] : llvm::zip(llvm::StringRef("xyz"), block)) {
    const llvm::APInt count(32, static_cast<std::uint64_t>(size));
    ForEachCallOf(*kernel.getParent(), "llvm.nvvm.read.ptx.sreg.ntid." + llvm::Twine(axis), [&](llvm::CallBase& call) {
      call.replaceAllUsesWith(llvm::ConstantInt::get(call.getType(), count));
      call.eraseFromParent();
    });
    ForEachCallOf(*kernel.getParent(), "llvm.nvvm.read.ptx.sreg.tid." + llvm::Twine(axis), [&](llvm::CallBase& call) {
      call.setMetadata(llvm::LLVMContext::MD_range,
                       llvm::MDBuilder(call.getContext()).createRange(llvm::APInt::getZero(32), count));
    });
  }
  BoundThreads(kernel, block[0] * block[1] * block[2]);
}

void ExposeCachedLoads(llvm::Function& kernel, const device::Job& job) {
  const auto is_constant = [&job](const llvm::Value* object) {
    const auto* parameter = llvm::dyn_cast<llvm::Argument>(object);
    return parameter != nullptr && job.constants.contains(parameter->getArgNo());
  };
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(kernel))) {
    // Until version 20, LLVM has an intrinsic for it. From then on it is a load through a cast to global memory.
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    auto* cast = load != nullptr ? llvm::dyn_cast<llvm::AddrSpaceCastInst>(load->getPointerOperand()) : nullptr;
    const bool is_intrinsic =
        call != nullptr && call->getCalledOperand()->getName().starts_with("llvm.nvvm.ldg.global");
    if (!is_intrinsic && cast == nullptr) continue;
    llvm::Value* const address = is_intrinsic ? call->getArgOperand(0) : cast->getPointerOperand();
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(address, objects, nullptr, /*MaxLookup=*/0);
    if (!llvm::all_of(objects, is_constant)) continue;
    if (!is_intrinsic) {
      load->setOperand(llvm::LoadInst::getPointerOperandIndex(), address);
      continue;
    }
    const llvm::MaybeAlign alignment = llvm::cast<llvm::ConstantInt>(call->getArgOperand(1))->getMaybeAlignValue();
    load = llvm::IRBuilder<>(call).CreateAlignedLoad(call->getType(), address, alignment);
    load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(load->getContext(), {}));
    call->replaceAllUsesWith(load);
    call->eraseFromParent();
  }
}

}  // namespace hotforge::cpu::detail::gpu
