#include "locals.hpp"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <bit>

namespace hotforge::cpu::detail::specializer {
namespace {

constexpr std::uint64_t kMostBytesInACell = 8;
// Every copy of a block has its own state, so past this count no more numbers are remembered.
constexpr std::size_t kMostCells = 128;

bool Has(Objects objects, std::uint32_t object) { return (objects >> object & 1) != 0; }

/// Returns the bytes of a cell from `begin` to `end`.
Cell PartOf(const Cell& cell, std::int64_t begin, std::int64_t end) {
  const auto size = static_cast<std::uint32_t>(end - begin);
  if (size == cell.size) return cell;
  Known value{.locals = cell.value.locals};
  if (const llvm::ConstantInt* number = cell.value.integer()) {
    const auto first = static_cast<unsigned>(8 * (begin - cell.id.offset));
    value = Known::Of(llvm::ConstantInt::get(number->getContext(), number->getValue().extractBits(8 * size, first)));
    value.Inherit(cell.value);
  }
  return {{cell.id.object, begin}, size, value};
}

}  // namespace

Known AsCellAddress(const Known& address, const ConstantMemory& memory) {
  if (address.kind != Kind::kNode || !memory.IsRoot(address.index) || !llvm::isInt<32>(address.offset)) return address;
  return Known::OfLocal(kMembersOfRoots, (std::int64_t{memory.node(address.index).graph} << 33) + address.offset);
}

void ForEachObject(Objects objects, llvm::function_ref<void(std::uint32_t)> visit) {
  for (; objects != 0; objects &= objects - 1) visit(static_cast<std::uint32_t>(std::countr_zero(objects)));
}

llvm::ArrayRef<Cell> Locals::CellsOf(std::uint32_t object) const {
  const auto range = std::ranges::equal_range(cells_, object, {}, [](const Cell& cell) { return cell.id.object; });
  return {std::to_address(range.begin()), range.size()};
}

Objects Locals::Reachable(Objects objects) const {
  for (Objects before = 0; (objects &= ~escaped_) != before;) {
    before = objects;
    for (const Cell& cell : cells_) objects |= Has(before, cell.id.object) ? cell.value.locals : 0;
  }
  return objects;
}

Known Locals::At(CellId id) const {
  const auto found = std::ranges::lower_bound(cells_, id, {}, &Cell::id);
  return found != cells_.end() && found->id == id ? found->value : Known();
}

Known Locals::Load(const Known& address, std::uint64_t size) const {
  Known result;
  Known partial{Kind::kPartial};
  std::uint64_t covered = 0;
  llvm::LLVMContext* context = nullptr;
  const std::vector<Cell> parts = Read(address, size);
  for (const Cell& part : parts) {
    if (part.size == size) return part.value;
    covered += part.size;
    if (part.id.offset != Cell::kRest) result = Meet(result, part.value);
    const llvm::ConstantInt* number = part.value.integer();
    if (number == nullptr || size > kMostBytesInACell) continue;
    context = &number->getContext();
    partial.index |= ((1U << part.size) - 1) << part.id.offset;
    partial.offset |= static_cast<std::int64_t>(number->getZExtValue() << 8 * part.id.offset);
    partial.Inherit(part.value);
  }
  if (covered < size && !parts.empty() && parts.front().id.offset == Cell::kRest)
    result = Meet(result, parts.front().value);
  if (size < kMostBytesInACell) result = {.locals = result.locals};
  if (context == nullptr || result.locals != 0) return result;
  if (partial.index != (1U << size) - 1) return partial;
  const llvm::APInt bits(static_cast<unsigned>(8 * size), static_cast<std::uint64_t>(partial.offset));
  result = Known::Of(llvm::ConstantInt::get(*context, bits));
  result.Inherit(partial);
  return result;
}

std::vector<Cell> Locals::Read(const Known& address, std::uint64_t size) const {
  std::vector<Cell> parts;
  if (!Tracks(address) || size > INT32_MAX) {
    Known any;
    for (const Cell& cell : cells_) any = Has(address.locals, cell.id.object) ? Meet(any, cell.value) : any;
    if (any != Known()) parts.push_back({{0, Cell::kRest}, 0, any});
    return parts;
  }
  const std::int64_t end = address.offset + static_cast<std::int64_t>(size);
  for (const Cell& cell : CellsOf(address.index)) {
    if (cell.id.offset == Cell::kRest) parts.push_back(cell);
    if (cell.end() <= address.offset || cell.id.offset >= end) continue;
    parts.push_back(PartOf(cell, std::max(cell.id.offset, address.offset), std::min(cell.end(), end)));
    parts.back().id.offset -= address.offset;
  }
  return parts;
}

void Locals::Write(const Known& address, std::uint64_t size, llvm::ArrayRef<Cell> contents) {
  if (Tracks(address) && size <= INT32_MAX) {
    const CellId begin{address.index, address.offset};
    const CellId end{address.index, address.offset + static_cast<std::int64_t>(size)};
    SplitAt(begin);
    SplitAt(end);
    cells_.erase(std::ranges::lower_bound(cells_, begin, {}, &Cell::id),
                 std::ranges::lower_bound(cells_, end, {}, &Cell::id));
    for (const Cell& cell : contents) {
      cell.id.offset == Cell::kRest ? AddToRest(address.index, cell.value)
                                    : Insert({{address.index, address.offset + cell.id.offset}, cell.size, cell.value});
    }
    return;
  }
  Known written;
  for (const Cell& cell : contents) written = Meet(written, cell.value);
  ForEachObject(address.locals & ~escaped_, [&](std::uint32_t object) {
    Known rest = written;
    for (const Cell& cell : CellsOf(object)) rest = Meet(rest, cell.value);
    Clear(Objects{1} << object);
    AddToRest(object, rest);
  });
  // An inexact address may also be in any other memory.
  if (!Tracks(address)) Escape(written.locals);
}

void Locals::Clear(Objects objects) {
  std::erase_if(cells_, [objects](const Cell& cell) { return Has(objects, cell.id.object); });
}

void Locals::Escape(Objects objects) {
  objects = Reachable(objects);
  Clear(objects);
  escaped_ |= objects;
}

void Locals::Generalize(CellId id) {
  Transform([id](const Cell& cell) { return cell.id == id ? cell.value.Generalized() : cell.value; });
}

bool Locals::MeetWith(const Locals& other) {
  if (*this == other) {
    for (const auto& [own, same] : llvm::zip(cells_, other.cells_)) {
      if (same.value.origin != nullptr) own.value.Inherit(same.value);
    }
    return false;
  }
  const Locals before = *this;
  Locals theirs = other;
  while (escaped_ != theirs.escaped_) {
    Escape(theirs.escaped_);
    theirs.Escape(escaped_);
  }
  for (const Cell& cell : theirs.cells_) {
    if (cell.id.offset != Cell::kRest) SplitAt(cell.id), SplitAt({cell.id.object, cell.end()});
  }
  const Locals ours = *this;
  Transform([&theirs](const Cell& cell) {
    if (cell.id.offset == Cell::kRest) return cell.value;
    return Meet(cell.value, theirs.Load(Known::OfLocal(cell.id.object, cell.id.offset), cell.size));
  });
  // What remains are the addresses that only the other side has in a cell of that shape.
  for (const Cell& cell : theirs.cells_) {
    if (cell.value.Generalized() == Known()) continue;
    const auto overlaps = [&cell](const Cell& own) { return own.id.offset < cell.end() && cell.id.offset < own.end(); };
    const llvm::ArrayRef<Cell> own = CellsOf(cell.id.object);
    const Cell* first = llvm::find_if(own, overlaps);
    if (cell.id.offset != Cell::kRest && first == own.end()) {
      Insert({cell.id, cell.size, Meet(ours.At({cell.id.object, Cell::kRest}), cell.value.Generalized())});
    } else if (cell.id.offset == Cell::kRest || first->id != cell.id || first->size != cell.size) {
      AddToRest(cell.id.object, cell.value);
    }
  }
  return *this != before;
}

void Locals::Transform(llvm::function_ref<Known(const Cell&)> change) {
  for (Cell& cell : cells_) cell.value = change(cell);
  std::erase_if(cells_, [](const Cell& cell) { return cell.value == Known(); });
}

void Locals::SplitAt(CellId place) {
  const auto next = std::ranges::lower_bound(cells_, place, {}, &Cell::id);
  if (next == cells_.begin()) return;
  const Cell whole = *std::prev(next);
  if (whole.id.object != place.object || whole.end() <= place.offset) return;
  cells_.erase(std::prev(next));
  Insert(PartOf(whole, whole.id.offset, place.offset));
  Insert(PartOf(whole, place.offset, whole.end()));
}

void Locals::Insert(const Cell& cell) {
  if (cell.value == Known() || (cells_.size() >= kMostCells && cell.value.integer() != nullptr)) return;
  cells_.insert(std::ranges::lower_bound(cells_, cell.id, {}, &Cell::id), cell);
}

void Locals::AddToRest(std::uint32_t object, const Known& value) {
  const CellId id{object, Cell::kRest};
  const Known rest = Meet(At(id), value.Generalized());
  std::erase_if(cells_, [id](const Cell& cell) { return cell.id == id; });
  Insert({id, 0, rest});
}

}  // namespace hotforge::cpu::detail::specializer
