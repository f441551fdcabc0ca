#include "imports.hpp"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>

#include "driver/compiled.hpp"

namespace hotforge::cuda::detail {
namespace {

/// Collects changes to parts of one text, which must not overlap. One thread may use it at a time.
class Edits {
 public:
  void Replace(std::string_view part, std::string text) { edits_[part.begin()] = {part.size(), std::move(text)}; }

  [[nodiscard]] std::string Apply(std::string_view whole) const {
    const char* from = whole.begin();
    std::string text;
    for (const auto& [start, edit] : edits_) {
      text.append(from, start).append(edit.second);
      from = start + edit.first;
    }
    return text.append(from, whole.end());
  }

 private:
  std::map<const char*, std::pair<std::size_t, std::string>> edits_;
};

/// Changes the state space of a declaration or an instruction. A kernel cannot write what it loads from `.const`.
void MoveConstantsToGlobal(std::string_view word, Edits& edits) {
  constexpr std::string_view kConst = ".const";
  const std::size_t at = word.find(kConst);
  if (at != std::string_view::npos)
    edits.Replace(word.substr(at, kConst.size()), word.starts_with("ld.") ? ".global.nc" : ".global");
}

void ImportIn(const PtxItem& function, const std::map<std::string_view, std::uint32_t>& imports, Edits& edits) {
  std::set<std::uint32_t> used;
  for (const std::string_view name : function.mentions) {
    const auto found = imports.find(name);
    if (found == imports.end()) continue;
    used.insert(found->second);
    edits.Replace(name, absl::StrCat("%hotforge", found->second));
  }
  std::string start = "{";
  for (const std::uint32_t number : used) {
    absl::StrAppendFormat(&start, "\n\t.reg .b64 %%hotforge%1$d;\n\tld.const.u64 %%hotforge%1$d, [%2$s+%3$d];", number,
                          kImportTable, number * sizeof(std::uint64_t));
  }
  if (!used.empty()) edits.Replace(function.rest.front(), start);
}

}  // namespace

std::string WithImports(const PtxModule& module, const std::map<std::string_view, std::uint32_t>& imports,
                        const std::set<const PtxItem*>& kept) {
  // A register may point to any `.const` variable, so either all of them are in global memory or none is.
  const bool moves_constants =
      std::ranges::any_of(imports, [&](const auto& import) { return module.Find(import.first)->Has(".const"); });
  Edits edits;
  for (const PtxItem& item : module.items) {
    if ((item.kind == PtxItem::Kind::kVariable && !kept.contains(&item)) ||
        (item.kind == PtxItem::Kind::kSection && !item.Has(".debug_str"))) {
      edits.Replace(item.text(), "");
      continue;
    }
    if (item.kind == PtxItem::Kind::kFunction) ImportIn(item, imports, edits);
    if (!moves_constants) continue;
    for (const std::string_view word : item.head) MoveConstantsToGlobal(word, edits);
    for (const PtxInstruction& instruction : item.instructions) MoveConstantsToGlobal(instruction.opcode, edits);
  }
  return absl::StrCat(".visible .const .align 8 .u64 ", kImportTable, "[", imports.size(), "];\n",
                      edits.Apply(module.text.substr(module.header().size())));
}

}  // namespace hotforge::cuda::detail
