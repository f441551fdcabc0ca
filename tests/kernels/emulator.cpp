#include "emulator.hpp"

#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/ExecutionEngine.h>
#include <llvm/ExecutionEngine/MCJIT.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <barrier>
#include <stdexcept>
#include <thread>
#include <vector>

namespace test::kernels {
namespace {

/// What the threads of one run share.
struct Block {
  std::barrier<> barrier{Emulator::kLanes};
  std::array<unsigned, Emulator::kLanes> values{};
  std::array<int, Emulator::kLanes> sites{};
  std::atomic<bool> has_missed{false};
};

thread_local Block* this_block = nullptr;
thread_local unsigned this_lane = 0;

/// Returns every lane's value, once each has given its own.
std::array<unsigned, Emulator::kLanes> Meet(int site, unsigned value) {
  Block& block = *this_block;
  block.values.at(this_lane) = value;
  block.sites.at(this_lane) = site;
  block.barrier.arrive_and_wait();
  const std::array values = block.values;
  if (std::ranges::count(block.sites, site) != Emulator::kLanes) block.has_missed = true;
  block.barrier.arrive_and_wait();
  return values;
}

// Each stands for an intrinsic, and takes the number of its call, and then the call's arguments.
unsigned Lane() { return this_lane; }
unsigned Lanes() { return Emulator::kLanes; }
unsigned Zero() { return 0; }
unsigned One() { return 1; }
void Barrier(int site) { Meet(site, 0); }
unsigned Shuffle(int site, unsigned /*mask*/, unsigned value, unsigned bits) {
  return Meet(site, value).at(this_lane ^ bits);
}
unsigned Ballot(int site, unsigned /*mask*/, unsigned vote) {
  unsigned bits = 0;
  for (const unsigned one : Meet(site, (vote & 1) << this_lane)) bits |= one;
  return bits;
}

const void* StandInFor(llvm::StringRef intrinsic) {
  const auto address = [](auto* function) { return reinterpret_cast<const void*>(function); };
  const std::map<llvm::StringRef, const void*> by_part{
      {".tid.x", address(Lane)},        {".ntid.x", address(Lanes)},    {".ctaid.x", address(Zero)},
      {".nctaid.x", address(One)},      {".barrier", address(Barrier)}, {".shfl.sync.bfly.i32", address(Shuffle)},
      {".vote.ballot", address(Ballot)}};
  for (const auto& [part, function] : by_part) {
    if (intrinsic.contains(part)) return function;
  }
  throw std::runtime_error("the emulator lacks " + intrinsic.str());
}

llvm::Constant* ConstantFor(const void* address, llvm::Type* type) {
  return llvm::ConstantExpr::getIntToPtr(
      llvm::ConstantInt::get(llvm::Type::getInt64Ty(type->getContext()), reinterpret_cast<std::uintptr_t>(address)),
      type);
}

llvm::Value* Emulate(llvm::CallBase& call, unsigned site) {
  llvm::IRBuilder<> builder(&call);
  const llvm::StringRef name = call.getCalledFunction()->getName();
  if (name.contains(".ldg.")) return builder.CreateLoad(call.getType(), call.getArgOperand(0));
  std::vector<llvm::Value*> arguments{builder.getInt32(site)};
  arguments.insert(arguments.end(), call.arg_begin(), call.arg_end());
  std::vector<llvm::Type*> types;
  types.reserve(arguments.size());
  for (const llvm::Value* argument : arguments) types.push_back(argument->getType());
  return builder.CreateCall(llvm::FunctionType::get(call.getType(), types, false),
                            ConstantFor(StandInFor(name), builder.getPtrTy()), arguments);
}

void Retarget(llvm::Module& module, const std::map<std::string, void*>& variables) {
  module.setTargetTriple({});
  module.setDataLayout("");
  unsigned sites = 0;
  for (llvm::Function& function : module) {
    function.removeFnAttr("target-cpu");
    function.removeFnAttr("target-features");
    function.setCallingConv(llvm::CallingConv::C);
    for (llvm::User* user : llvm::make_early_inc_range(function.users())) {
      auto& call = llvm::cast<llvm::CallBase>(*user);
      call.setCallingConv(llvm::CallingConv::C);
      if (!function.getName().starts_with("llvm.nvvm.")) continue;
      call.replaceAllUsesWith(Emulate(call, ++sites));
      call.eraseFromParent();
    }
  }
  for (llvm::GlobalVariable& variable : module.globals()) {
    for (const auto& [part, address] : variables) {
      if (variable.getName().contains(part)) variable.replaceAllUsesWith(ConstantFor(address, variable.getType()));
    }
  }
}

/// Adds a function that takes the arguments by their addresses, as a launch does.
void AddEntry(llvm::Function& kernel) {
  llvm::IRBuilder<> builder(kernel.getContext());
  llvm::Type* const pointer = builder.getPtrTy();
  auto* entry = llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), {pointer}, false),
                                       llvm::Function::ExternalLinkage, "entry", kernel.getParent());
  builder.SetInsertPoint(llvm::BasicBlock::Create(kernel.getContext(), "", entry));
  std::vector<llvm::Value*> arguments;
  for (const llvm::Argument& parameter : kernel.args()) {
    llvm::Value* const address =
        builder.CreateLoad(pointer, builder.CreateConstGEP1_32(pointer, entry->getArg(0), parameter.getArgNo()));
    arguments.push_back(parameter.hasByValAttr() ? address : builder.CreateLoad(parameter.getType(), address));
  }
  builder.CreateCall(&kernel, arguments)->setAttributes(kernel.getAttributes());
  builder.CreateRetVoid();
}

}  // namespace

struct Emulator::Code {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::ExecutionEngine> engine;
  void (*entry)(const void* const*) = nullptr;
};

Emulator::Emulator(const std::string& ir, const std::string& kernel, const std::map<std::string, void*>& variables)
    : code_(std::make_unique<Code>()) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::SMDiagnostic error;
  std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(ir, error, code_->context);
  if (!module) throw std::runtime_error(error.getMessage().str());
  Retarget(*module, variables);
  AddEntry(*module->getFunction(kernel));
  code_->engine.reset(llvm::EngineBuilder(std::move(module)).setOptLevel(llvm::CodeGenOptLevel::None).create());
  // NOLINTNEXTLINE(performance-no-int-to-ptr): LLVM gives the address as a number.
  code_->entry = reinterpret_cast<decltype(Code::entry)>(code_->engine->getFunctionAddress("entry"));
}

Emulator::~Emulator() = default;

bool Emulator::Run(std::span<const void* const> arguments) const {
  Block block;
  {
    std::vector<std::jthread> threads;
    threads.reserve(kLanes);
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      threads.emplace_back([&, lane] {
        this_block = &block;
        this_lane = lane;
        code_->entry(arguments.data());
        block.barrier.arrive_and_drop();
      });
    }
  }
  return !block.has_missed;
}

}  // namespace test::kernels
