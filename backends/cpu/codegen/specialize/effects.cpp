#include "effects.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "import/literals.hpp"
#include "resume_function.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

constexpr std::uint64_t kWord = 8;
constexpr std::uint64_t kMostBytesCopiedToCells = 256;

}  // namespace

Objects Footprint::ChangedObjects() const {
  Objects objects = written_anywhere | escaped;
  for (const auto& [id, size] : written) objects |= Objects{1} << id.object;
  return objects & ~(Objects{1} << kMembersOfRoots);
}

Known Effects::Apply(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands, bool is_final) {
  Known result = evaluator_.Evaluate(instruction, operands);
  const auto size_of = [this](llvm::Type* type) {
    return type->isScalableTy() ? Write::kAnySize : evaluator_.layout().getTypeStoreSize(type).getFixedValue();
  };
  auto* const load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  auto* const store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
  if (load != nullptr && load->isSimple()) {
    if (operands[0].locals == 0) return result;
    const Known held = evaluator_.Reinterpret(locals_.Load(operands[0], size_of(load->getType())), load->getType());
    return locals_.Tracks(operands[0]) ? held : Meet(held, result);
  }
  if (store != nullptr && store->isSimple()) {
    Known value = operands[0];
    value.is_keyed |= StoresNewConstant(*store);
    llvm::Type* const type = store->getValueOperand()->getType();
    WriteCells(operands[1], size_of(type), CellsFor(value, type));
  } else if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
    if (call->isLifetimeStartOrEnd()) {
      const Known& object = operands[call->arg_size() - 1];
      if (locals_.Tracks(object)) locals_.Clear(object.locals);
    } else if (llvm::isa<llvm::MemSetInst, llvm::MemTransferInst>(call) && !call->isVolatile()) {
      ApplyFill(*call, operands);
    } else if (!llvm::isAssumeLikeIntrinsic(call) &&
               !(llvm::isa<llvm::IntrinsicInst>(call) && call->doesNotAccessMemory())) {
      ApplyOpaqueCall(*call, operands, is_final);
    }
  } else if (instruction.mayReadOrWriteMemory()) {
    if (evaluator_.ignores_escapes() && (load != nullptr || store != nullptr)) return result;
    // It is volatile or atomic, so another thread or a handler may share its object.
    for (const Known& operand : operands) Escape(operand.locals);
    if (load == nullptr && instruction.getNumOperands() > 1) {
      WriteCells(operands[store != nullptr ? 1 : 0],
                 size_of(instruction.getOperand(store != nullptr ? 0 : 1)->getType()), {});
    }
  }
  return result;
}

std::vector<Cell> Effects::Read(const Known& address, std::uint64_t size, llvm::LLVMContext& context) const {
  std::vector<Cell> cells = locals_.Read(address, size);
  if ((address.kind != Kind::kNode && address.kind != Kind::kConstant) || size > kMostBytesCopiedToCells) return cells;
  for (std::uint64_t done = 0; done < size; done += kWord) {
    llvm::Type* const type = llvm::Type::getIntNTy(context, static_cast<unsigned>(8 * std::min(size - done, kWord)));
    Known place = address;
    if (address.kind == Kind::kNode) {
      place.offset += static_cast<std::int64_t>(done);
    } else {
      place.constant =
          llvm::ConstantExpr::getGetElementPtr(llvm::Type::getInt8Ty(context), address.constant,
                                               llvm::ConstantInt::get(llvm::Type::getInt64Ty(context), done));
    }
    // A guess gets its guard where the cell is loaded.
    for (Cell cell : CellsFor(evaluator_.Load(type, place), type)) {
      cell.id.offset += static_cast<std::int64_t>(done);
      cells.push_back(cell);
    }
  }
  return cells;
}

void Effects::WriteCells(const Known& address, std::uint64_t size, llvm::ArrayRef<Cell> contents) {
  if (evaluator_.ignores_escapes() && !locals_.Tracks(address)) return;
  if (address.may_be_in_constant() && size != 0) writes_.push_back({address.Generalized(), size});
  if (locals_.Tracks(address) && size <= INT32_MAX) {
    std::uint64_t& most = footprint_.written[{address.index, address.offset}];
    most = std::max(most, size);
  } else {
    footprint_.written_anywhere |= address.locals;
  }
  for (const Cell& cell : contents) footprint_.shared |= cell.value.locals;
  locals_.Write(address, size, contents);
  footprint_.escaped |= locals_.escaped();
}

void Effects::Escape(Objects objects) {
  locals_.Escape(objects);
  footprint_.escaped |= locals_.escaped();
}

Known Effects::LoadMember(const Known& cell, llvm::Type* type) const {
  Known value = evaluator_.Reinterpret(locals_.Load(cell, evaluator_.layout().getTypeStoreSize(type)), type);
  if (value.kind != Kind::kConstant && value.kind != Kind::kNode) return value.Generalized();
  value.is_guess = true;
  return value;
}

void Effects::StoreMember(const Known& cell, const Known& value, llvm::Type* type, bool is_followed) {
  WriteCells(
      cell, evaluator_.layout().getTypeStoreSize(type),
      is_followed && value.locals == 0 && value.kind != Kind::kLocal ? CellsFor(value, type) : std::vector<Cell>());
}

void Effects::ForgetMembers() {
  locals_.Clear(Objects{1} << kMembersOfRoots);
  footprint_.forgets_members = true;
}

std::vector<Cell> Effects::CellsFor(const Known& value, llvm::Type* type) const {
  const std::uint64_t size =
      type->isScalableTy() ? Write::kAnySize : evaluator_.layout().getTypeStoreSize(type).getFixedValue();
  llvm::LLVMContext& context = type->getContext();
  if (size == 0) return {};
  if (size > kWord) return {{{0, Cell::kRest}, 0, value.Generalized()}};
  if (value.kind == Kind::kPartial) {
    std::vector<Cell> bytes;
    for (std::uint32_t byte = 0; byte < size; ++byte) {
      if ((value.index >> byte & 1) == 0) continue;
      const llvm::APInt bits(8, static_cast<std::uint64_t>(value.offset) >> 8 * byte & 0xFF);
      bytes.push_back({{0, byte}, 1, Known::Of(llvm::ConstantInt::get(context, bits))});
      bytes.back().value.Inherit(value);
    }
    return bytes;
  }
  Known held = value;
  if (value.kind == Kind::kConstant) {
    held = evaluator_.Reinterpret(value, llvm::Type::getIntNTy(context, static_cast<unsigned>(8 * size)));
    if (held.integer() == nullptr)
      held = size == kWord ? evaluator_.Reinterpret(value, llvm::PointerType::get(context, 0)) : Known();
  }
  return {{{0, 0}, static_cast<std::uint32_t>(size), held}};
}

void Effects::ApplyFill(llvm::CallBase& call, llvm::ArrayRef<Known> operands) {
  const std::uint64_t size =
      operands[2].integer() != nullptr ? operands[2].integer()->getLimitedValue() : Write::kAnySize;
  if (const Known member = AsCellAddress(operands[0], evaluator_.memory()); member != operands[0] && size <= INT32_MAX)
    WriteCells(member, size, {});
  if (llvm::isa<llvm::MemTransferInst>(call))
    return WriteCells(operands[0], size, Read(operands[1], size, call.getContext()));
  std::vector<Cell> cells;
  for (std::uint64_t done = 0; operands[1].integer() != nullptr && size <= kMostBytesCopiedToCells && done < size;
       done += kWord) {
    const auto bytes = static_cast<std::uint32_t>(std::min(size - done, kWord));
    const llvm::APInt bits = llvm::APInt::getSplat(8 * bytes, operands[1].integer()->getValue());
    cells.push_back(
        {{0, static_cast<std::int64_t>(done)}, bytes, Known::Of(llvm::ConstantInt::get(call.getContext(), bits))});
  }
  WriteCells(operands[0], size, cells);
}

void Effects::ApplyOpaqueCall(llvm::CallBase& call, llvm::ArrayRef<Known> operands, bool is_final) {
  if (evaluator_.ignores_escapes()) return;
  // No folded code runs after an exit, and next to none after a call that can only end the function.
  const bool may_write = !is_final && !call.onlyReadsMemory() && !IsResumeFunction(*call.getCalledOperand());
  for (const llvm::Use& argument : call.data_ops()) {
    const unsigned position = argument.getOperandNo();
    const Known& given = operands[position];
    if (may_write) NoteGiven(call, argument, given);
    if (may_write && AsCellAddress(given, evaluator_.memory()) != given) ForgetMembers();
    if (given.locals == 0) continue;
    const bool is_copied = call.isArgOperand(&argument) && call.isByValArgument(position);
    if (!argument->getType()->isPointerTy() || !(is_copied || call.doesNotCapture(position))) {
      Escape(given.locals);
      continue;
    }
    Objects pointees = 0;
    for (const Cell& cell : locals_.Read(given.Generalized(), Write::kAnySize)) pointees |= cell.value.locals;
    Escape(pointees);
    if (!is_copied && !call.onlyReadsMemory() && !call.onlyReadsMemory(position)) {
      footprint_.written_anywhere |= given.locals;
      locals_.Write(given.Generalized(), Write::kAnySize, {});
    }
  }
}

/// Lists the constant data that a callee gets a writable way to, directly or through local variables.
void Effects::NoteGiven(const llvm::CallBase& call, const llvm::Use& argument, const Known& address) {
  const bool follows_pointers = !call.onlyAccessesArgMemory() && !call.onlyAccessesInaccessibleMemOrArgMem();
  const auto note = [&](const Known& given, bool is_writable) {
    // A virtual call of a node that the data has picked would make a whole tree suspect, on no evidence.
    if (!given.may_be_in_constant() || (given.index == Known::kAnyNode && call.isIndirectCall())) return;
    if (is_writable || follows_pointers)
      writes_.push_back({given.Generalized(), is_writable ? Write::kAnySize : 0, follows_pointers});
  };
  const bool is_pointer = argument->getType()->isPointerTy();
  note(address, !is_pointer || !call.onlyReadsMemory(argument.getOperandNo()));
  if (!follows_pointers) return;
  ForEachObject(locals_.Reachable(address.locals), [&](std::uint32_t object) {
    for (const Cell& cell : locals_.CellsOf(object)) note(cell.value, /*is_writable=*/true);
  });
}

}  // namespace hotforge::cpu::detail::specializer
