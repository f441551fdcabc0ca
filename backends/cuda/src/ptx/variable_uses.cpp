#include "variable_uses.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace hotforge::cuda::detail {
namespace {

using Use = Variable::Use;

bool IsAnyOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) != 0;
}

Use UseIn(const PtxItem& function, std::string_view variable) {
  std::set<std::string_view> addresses{variable};
  const auto is_address = [&](std::string_view token) { return addresses.contains(token); };
  Use use = Use::kRead;
  for (std::size_t known = 0; std::exchange(known, addresses.size()) != addresses.size();) {
    for (const auto& [opcode, operands] : function.instructions) {
      const auto found = std::ranges::find_if(operands, is_address);
      const std::string_view operation = opcode.substr(0, opcode.find('.'));
      if (found == operands.end() || IsAnyOf(operation, {"", "ld", "ldu", "prefetch", "setp"})) continue;
      if (IsAnyOf(operation, {"mov", "cvta", "add", "sub", "mad", "selp", "and", "or"}) && operands[0] != "{") {
        addresses.insert(operands[0]);
      } else {
        const bool is_target = found != operands.begin() && found[-1] == "[";
        use = std::max(use, is_target && IsAnyOf(operation, {"st", "atom", "red"}) ? Use::kWritten : Use::kEscapes);
      }
    }
  }
  return use;
}

}  // namespace

std::map<const PtxItem*, Use> UsesOfVariables(const PtxModule& module) {
  std::vector<const PtxItem*> functions;
  for (const PtxItem& item : module.items) {
    if (item.kind == PtxItem::Kind::kFunction) functions.push_back(&item);
  }
  std::map<const PtxItem*, Use> uses;
  for (const PtxItem* user : module.ReachedFrom(functions)) {
    for (const std::string_view name : std::set(user->mentions.begin(), user->mentions.end())) {
      const PtxItem* variable = module.Find(name);
      if (variable == nullptr || variable->kind != PtxItem::Kind::kVariable) continue;
      Use use = user->kind == PtxItem::Kind::kFunction ? UseIn(*user, name) : Use::kEscapes;
      // A constant with no initializer would be of little use.
      if (use == Use::kEscapes && variable->rest.size() == 1) use = Use::kWritten;
      if (variable->Has(".const") || IsGenerated(*variable)) use = Use::kRead;
      uses[variable] = std::max(uses[variable], use);
    }
  }
  return uses;
}

bool IsGenerated(const PtxItem& variable) {
  constexpr std::array kPrefixes{"$", "__cudart_", "__unnamed_", "__const_", "__const$", "_ZT"};
  return std::ranges::any_of(kPrefixes, [&](const char* prefix) { return variable.name.starts_with(prefix); }) ||
         (variable.name.starts_with("_ZN") && variable.name.find("8hotforge") != std::string_view::npos);
}

bool WritesStaticLocal(const PtxModule& module) {
  return std::ranges::any_of(UsesOfVariables(module), [](const auto& use) {
    return use.first->name.starts_with("_ZZ") && use.second == Use::kWritten;
  });
}

}  // namespace hotforge::cuda::detail
