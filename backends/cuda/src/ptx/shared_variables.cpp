#include "shared_variables.hpp"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cstdlib>

#include "headers/header_file.hpp"
#include "imports.hpp"
#include "variable_layout.hpp"
#include "variable_uses.hpp"

namespace hotforge::cuda::detail {
namespace {

using Uses = std::map<const PtxItem*, Variable::Use>;
using Items = std::set<const PtxItem*>;

absl::Status CannotShare(std::string_view name, const char* reason) {
  return absl::InvalidArgumentError(
      absl::StrCat("signatures cannot share the variable ", std::string(name), ", since ", reason));
}

/// NVRTC puts a `static` variable in a namespace that is named after the module's first function, which may be another
/// for each signature. This returns `text` without that name.
std::string WithoutNameOfModule(std::string_view text) {
  constexpr std::string_view kMark = "_INTERNAL_";
  const std::size_t mark = text.find(kMark);
  const std::size_t digits =
      mark != std::string_view::npos && mark > 0 ? text.find_last_not_of("0123456789", mark - 1) + 1 : 0;
  std::string copy(text);
  const std::size_t length = digits != 0 ? std::strtoul(&copy[digits], nullptr, 10) : 0;
  if (length <= kMark.size()) return copy;
  const std::string name = copy.substr(mark + kMark.size(), length - kMark.size());
  return absl::StrReplaceAll(
      copy, {{absl::StrCat(length, "_INTERNAL_", name), ""}, {absl::StrCat(length + 2, "_GLOBAL__N__", name), ""}});
}

bool HoldsFunction(const PtxModule& module, const PtxItem* variable) {
  return std::ranges::any_of(module.ReachedFrom({variable}),
                             [](const PtxItem* item) { return item->kind == PtxItem::Kind::kFunction; });
}

/// Says whether the variable could have another value than its first, even if this module only reads it.
bool MayChange(const PtxItem& variable, Variable::Use use) {
  if (use != Variable::Use::kRead) return true;
  return variable.Has(".global") && !IsGenerated(variable) && !variable.Has(".extern") && !variable.Has(".texref") &&
         !variable.Has(".samplerref") && !variable.Has(".surfref");
}

/// A variable's first value may hold the address of another, and then both are shared or neither. The address of a
/// function means nothing to another module, so a variable that holds one must stay, and must never change.
absl::StatusOr<Items> ChooseShared(const PtxModule& module, const Uses& uses) {
  Items shared;
  for (const auto& [variable, use] : uses) {
    if (!HoldsFunction(module, variable)) {
      if (MayChange(*variable, use)) shared.insert(variable);
    } else if (use != Variable::Use::kRead) {
      return CannotShare(variable->name, "it holds the address of a function, and may be written");
    }
  }
  for (std::size_t known = 0; std::exchange(known, shared.size()) != shared.size();) {
    for (const auto& [variable, use] : uses) {
      const auto is_shared = [&](std::string_view name) { return shared.contains(module.Find(name)); };
      if (!shared.contains(variable) && std::ranges::none_of(variable->mentions, is_shared)) continue;
      if (HoldsFunction(module, variable))
        return CannotShare(variable->name, "it holds the addresses of both a function and a variable");
      shared.merge(module.ReachedFrom({variable}));
    }
  }
  return shared;
}

absl::Status CheckNoneIsInFunction(const PtxModule& module) {
  for (const PtxItem& item : module.items) {
    for (const auto& [opcode, operands] : item.instructions) {
      const auto name = std::ranges::find_if(operands, [](std::string_view token) { return token[0] > '9'; });
      if (opcode == ".global" && name != operands.end())
        return CannotShare(*name, "the PTX declares it inside a function");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<SharedVariables> ShareVariables(const PtxModule& module,
                                               const std::map<std::string, std::string>& host_names) {
  if (absl::Status status = CheckNoneIsInFunction(module); !status.ok()) return status;
  Uses uses = UsesOfVariables(module);
  for (const PtxItem& item : module.items) {
    // Only the first name of such a statement is known here, so it is refused below.
    if (item.kind == PtxItem::Kind::kVariable && item.Has(".global") && item.Has(",")) uses[&item];
  }
  for (const auto& [symbol, name] : host_names) {
    const PtxItem* variable = module.Find(symbol);
    if (variable == nullptr || variable->kind != PtxItem::Kind::kVariable)
      return CannotShare(name, "the source has no __device__ or __constant__ variable of that name");
    for (const PtxItem* reached : module.ReachedFrom({variable})) {
      if (reached->kind == PtxItem::Kind::kVariable) uses[reached];
    }
    uses[variable] = Variable::Use::kWritten;
  }
  const absl::StatusOr<Items> shared = ChooseShared(module, uses);
  if (!shared.ok()) return shared.status();
  if (shared->empty()) return SharedVariables();

  std::map<std::string_view, std::uint32_t> numbers;
  for (const PtxItem* item : *shared) numbers.emplace(item->name, numbers.size());
  SharedVariables result;
  for (const PtxItem* item : *shared) {
    std::optional<Variable> variable = LayoutOf(*item, numbers);
    if (!variable) return CannotShare(item->name, "Hotforge cannot read its declaration in the PTX");
    const auto host_name = host_names.find(std::string(item->name));
    variable->name = host_name != host_names.end() ? host_name->second : WithoutNameOfModule(item->name);
    variable->use = uses[item];
    std::set<std::string> definitions;
    for (const PtxItem* part : module.ReachedFrom({item})) definitions.insert(WithoutNameOfModule(part->text()));
    variable->definition = DigestOf(absl::StrJoin(definitions, ""));
    result.variables.push_back(*std::move(variable));
  }
  Items kept;
  for (const auto& [variable, use] : uses) {
    if (!shared->contains(variable)) kept.insert(variable);
  }
  result.header = absl::StrReplaceAll(std::string(module.header()), {{", debug", ""}});
  result.body = WithImports(module, numbers, kept);
  return result;
}

}  // namespace hotforge::cuda::detail
