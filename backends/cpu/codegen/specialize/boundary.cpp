#include "boundary.hpp"

#include <llvm/IR/Module.h>

#include <bit>

namespace hotforge::cpu::detail::specializer {

Boundary::Boundary(const llvm::CallBase& call, unsigned first, llvm::ArrayRef<Known> arguments, bool inherits,
                   Effects& caller)
    : caller_(caller) {
  in_callee_.fill(kNone);
  std::map<std::size_t, std::vector<Cell>> copies;  // By position, for each `byval` argument.
  Objects passed = 0;
  for (const auto& [i, argument] : llvm::enumerate(arguments)) {
    llvm::Type* const copied = call.getParamByValType(first + static_cast<unsigned>(i));
    if (copied == nullptr) {
      passed |= argument.locals;
      continue;
    }
    copies[i] = caller.Read(argument, call.getModule()->getDataLayout().getTypeAllocSize(copied), call.getContext());
    for (const Cell& cell : copies[i]) passed |= cell.value.locals;
  }
  const std::size_t count = static_cast<std::size_t>(std::popcount(caller.locals().Reachable(passed))) + copies.size();
  inherits &= count <= kMembersOfRoots;
  if (!inherits) caller.Escape(passed);

  for (const auto& [i, argument] : llvm::enumerate(arguments)) {
    const auto copy = copies.find(i);
    if (copy == copies.end()) {
      Inherit(argument.locals);
      inputs_.arguments.push_back(ToCallee(argument));

    } else if (inherits) {
      const Known object = inputs_.arguments.emplace_back(Known::OfLocal(static_cast<std::uint32_t>(bases_.size())));
      bases_.emplace_back();
      for (Cell& cell : copy->second) Inherit(cell.value.locals), cell.value = ToCallee(cell.value);
      inputs_.locals.Write(object, INT32_MAX, copy->second);
    } else {
      inputs_.arguments.emplace_back();
    }
  }
  // This inherits further objects as it goes.
  for (std::uint32_t object = 0; object < bases_.size(); ++object) {
    if (!bases_[object].is_exact()) continue;
    for (Cell cell : caller.locals().CellsOf(bases_[object].index)) {
      Inherit(cell.value.locals);
      cell.value = ToCallee(cell.value);
      const std::int64_t offset = cell.id.offset != Cell::kRest ? std::exchange(cell.id.offset, 0) : 0;
      inputs_.locals.Write(Known::OfLocal(object, offset), cell.size, cell);
    }
  }
  // The threads of a region may all write them.
  for (Cell cell : first == 0 ? caller.locals().CellsOf(kMembersOfRoots) : llvm::ArrayRef<Cell>()) {
    const Known address = Known::OfLocal(kMembersOfRoots, std::exchange(cell.id.offset, 0));
    inputs_.locals.Write(address, cell.size, cell);
  }
  inputs_.objects = static_cast<std::uint32_t>(bases_.size());
}

std::optional<CellId> Boundary::ToCaller(CellId id) const {
  if (id.object == kMembersOfRoots) return id;
  if (id.object >= bases_.size() || !bases_[id.object].is_exact()) return std::nullopt;
  return CellId{bases_[id.object].index, id.offset};
}

Objects Boundary::ToCaller(Objects objects) const {
  Objects translated = 0;
  ForEachObject(objects,
                [&](std::uint32_t object) { translated |= object < bases_.size() ? bases_[object].locals : 0; });
  return translated;
}

Known Boundary::Return(const Version& callee) {
  const auto copy_back = [&](const Known& address, std::uint64_t size) {
    std::vector<Cell> cells = callee.at_return.Read(address, size);
    for (Cell& cell : cells) cell.value = ToCaller(cell.value);
    caller_.WriteCells(ToCaller(address), size, cells);
  };
  if (callee.footprint.forgets_members) {
    caller_.ForgetMembers();
    for (const Cell& cell : callee.at_return.CellsOf(kMembersOfRoots))
      copy_back(Known::OfLocal(kMembersOfRoots, cell.id.offset), cell.size);
  }
  // After an exit of its own, the unspecialized callee may keep any address that it was given.
  caller_.footprint().shared |=
      ToCaller(callee.may_exit && !callee.restarts ? kInheritedObjects : callee.footprint.shared);
  // The other cells keep what the caller knows, which may be more than this version was told.
  ForEachObject(callee.footprint.written_anywhere & kInheritedObjects, [&](std::uint32_t object) {
    if (!ToCaller(CellId{object, 0})) return;
    copy_back(Known::OfLocal(object), Write::kAnySize);
    for (const Cell& cell : callee.at_return.CellsOf(object)) {
      if (cell.id.offset != Cell::kRest) copy_back(Known::OfLocal(object, cell.id.offset), cell.size);
    }
  });
  for (const auto& [id, size] : callee.footprint.written) {
    if (ToCaller(id)) copy_back(Known::OfLocal(id.object, id.offset), size);
  }
  caller_.Escape(ToCaller(callee.at_return.escaped()));
  // On a path that does not return, more may have escaped or been written.
  caller_.footprint().escaped |= ToCaller(callee.footprint.escaped);
  return ToCaller(callee.result);
}

void Boundary::Inherit(Objects objects) {
  ForEachObject(objects & ~caller_.locals().escaped(), [this](std::uint32_t object) {
    if (in_callee_[object] != kNone) return;
    in_callee_[object] = static_cast<std::uint8_t>(bases_.size());
    bases_.push_back(Known::OfLocal(object));
  });
}

Known Boundary::ToCallee(const Known& value) const {
  if (value.kind == Kind::kLocal) {
    return value.locals != 0 && in_callee_[value.index] != kNone ? Known::OfLocal(in_callee_[value.index], value.offset)
                                                                 : Known();
  }
  Known translated = value;
  translated.locals = 0;
  ForEachObject(value.locals, [&](std::uint32_t object) {
    if (in_callee_[object] != kNone) translated.locals |= Objects{1} << in_callee_[object];
  });
  return translated;
}

Known Boundary::ToCaller(const Known& value) const {
  if (value.kind == Kind::kLocal) {
    const std::optional<CellId> id = ToCaller(CellId{value.index, value.offset});
    return id ? Known::OfLocal(id->object, id->offset) : Known();
  }
  Known translated = value;
  translated.locals = ToCaller(value.locals);
  return translated;
}

}  // namespace hotforge::cpu::detail::specializer
