#include "source_lines.hpp"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/DebugInfo/DWARF/DWARFDebugLine.h>
#include <llvm/Object/ObjectFile.h>

#include <map>

namespace hotforge::cpu::detail {

std::vector<SourceLine> SourceLinesOf(std::string_view object) {
  const auto file = llvm::expectedToOptional(llvm::object::ObjectFile::createELFObjectFile({object, ""}));
  if (!file) return {};
  const auto sections = (*file)->sections();
  const auto text = llvm::find_if(sections, [](const llvm::object::SectionRef& section) {
    return llvm::expectedToOptional(section.getName()) == ".text";
  });
  if (text == sections.end()) return {};

  std::map<std::uint64_t, SourceLine> by_offset;  // Of several rows for one address, the last counts.
  const std::unique_ptr<llvm::DWARFContext> dwarf = llvm::DWARFContext::create(**file);
  for (const auto& unit : dwarf->compile_units()) {
    const llvm::DWARFDebugLine::LineTable* table = dwarf->getLineTableForUnit(unit.get());
    if (table == nullptr) continue;
    for (const llvm::DWARFDebugLine::Row& row : table->Rows) {
      if (row.Address.SectionIndex != text->getIndex() || row.EndSequence || row.Line == 0) continue;
      SourceLine& line = by_offset[row.Address.Address] = {row.Address.Address, row.Line, {}};
      table->getFileNameByIndex(row.File, unit->getCompilationDir(),
                                llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath, line.file);
    }
  }
  if (by_offset.empty()) return {};
  std::vector<SourceLine> lines;
  llvm::append_range(lines, llvm::make_second_range(by_offset));
  lines.push_back({text->getSize(), lines.back().line, lines.back().file});
  return lines;
}

}  // namespace hotforge::cpu::detail
