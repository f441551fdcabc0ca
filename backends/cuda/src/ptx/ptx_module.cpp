#include "ptx_module.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>

namespace hotforge::cuda::detail {
namespace {

bool IsInPtxWord(char c) {
  return absl::ascii_isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '$' || c == '%' || c == '.';
}

bool IsPtxName(std::string_view token) {
  return IsInPtxWord(token[0]) && token[0] != '.' && !absl::ascii_isdigit(static_cast<unsigned char>(token[0]));
}

/// Returns the length of the word, string, comment or single character that `text` starts with.
std::size_t LengthOfToken(std::string_view text) {
  const auto through = [&](std::string_view end, std::size_t from) {
    return std::min(text.find(end, from), text.size() - end.size()) + end.size();
  };
  if (text.starts_with("/*")) return through("*/", 2);
  if (text.starts_with('"')) return through("\"", 1);
  std::size_t length = 0;
  while (length < text.size() && (IsInPtxWord(text[length]) || text.substr(length).starts_with("::"))) {
    if (length > 0 && text[0] == '.' && text[length] == '.') break;  // Directives need no space between them.
    length += text[length] == ':' ? 2U : 1U;
  }
  return std::max<std::size_t>(length, 1);
}

/// Leaves out comments, and the directives that have no semicolon.
std::vector<std::string_view> TokensOf(std::string_view text) {
  std::vector<std::string_view> tokens;
  bool is_in_header = false;  // The last token was left out with a directive of the header.
  bool awaits_operand = false;
  while (!text.empty()) {
    std::string_view token = text.substr(0, LengthOfToken(text));
    if (text.starts_with("//") || token == ".file" || token == ".loc" || token == "#") {
      token = text.substr(0, text.find('\n'));
    } else if (static_cast<unsigned char>(token[0]) > ' ' && !token.starts_with("/*")) {
      const bool has_operand =
          token == ".version" || token == ".target" || token == ".address_size" || (is_in_header && token == ",");
      is_in_header = std::exchange(awaits_operand, has_operand) || has_operand;
      if (!is_in_header) tokens.push_back(token);
    }
    text.remove_prefix(token.size());
  }
  return tokens;
}

Tokens TakeTokens(Tokens& tokens, std::size_t count) {
  count = std::min(count, tokens.size());
  return std::exchange(tokens, tokens.subspan(count)).first(count);
}

std::size_t IndexOf(Tokens tokens, std::string_view token) {
  return static_cast<std::size_t>(std::ranges::find(tokens, token) - tokens.begin());
}

/// Returns the first name that is in no parentheses, as those of a function's result and of attributes are.
std::string_view NameIn(Tokens head) {
  int depth = 0;
  for (const std::string_view token : head) {
    depth += token == "(" ? 1 : token == ")" ? -1 : 0;
    if (depth == 0 && IsPtxName(token)) return token;
  }
  return {};
}

void ReadBody(PtxItem& function) {
  // Each block has the names that it has declared so far. The outermost has the parameters.
  std::vector<std::set<std::string_view>> blocks{{function.head.begin(), function.head.end()}};
  blocks[0].erase(function.name);
  for (Tokens rest = function.rest; !rest.empty();) {
    if (rest[0] == "{" || rest[0] == "}" || rest[0] == ";" || rest[0] == "!") {
      const std::string_view mark = TakeTokens(rest, 1)[0];
      if (mark == "{") blocks.emplace_back();
      if (mark == "}" && blocks.size() > 1) blocks.pop_back();
    } else if (rest[0] == "@") {
      TakeTokens(rest, rest.size() > 1 && rest[1] == "!" ? 3 : 2);
    } else if (rest.size() > 1 && rest[1] == ":") {
      blocks.back().insert(TakeTokens(rest, 2)[0]);
    } else {
      const Tokens statement = TakeTokens(rest, IndexOf(rest, ";"));
      const auto [opcode, operands] =
          function.instructions.emplace_back(PtxInstruction{statement[0], statement.subspan(1)});
      if (opcode[0] == '.' && opcode != ".calltargets") blocks.back().insert(operands.begin(), operands.end());
      for (const std::string_view token : operands) {
        const auto hides = [token](const auto& block) { return block.contains(token); };
        if (IsPtxName(token) && std::ranges::none_of(blocks, hides)) function.mentions.push_back(token);
      }
    }
  }
}

PtxItem TakeItem(Tokens& tokens) {
  std::size_t length = 0;
  for (; length < tokens.size() && tokens[length] != "{" && tokens[length] != "=" && tokens[length] != ";"; ++length) {
    // A kernel may have a pragma before its body.
    if (length > 0 && tokens[length] == ".pragma") length += IndexOf(tokens.subspan(length), ";");
  }
  PtxItem item{.head = TakeTokens(tokens, length)};
  const bool has_body = !tokens.empty() && tokens[0] == "{";
  length = has_body ? 1 : IndexOf(tokens, ";") + 1;
  for (int depth = has_body ? 1 : 0; depth > 0 && length < tokens.size(); ++length)
    depth += tokens[length] == "{" ? 1 : tokens[length] == "}" ? -1 : 0;
  item.rest = TakeTokens(tokens, length);
  item.name = NameIn(item.head);
  if (item.Has(".entry") || item.Has(".func")) {
    item.kind = PtxItem::Kind::kFunction;
    ReadBody(item);
  } else if (item.Has(".global") || item.Has(".const")) {
    item.kind = PtxItem::Kind::kVariable;
    std::ranges::copy_if(item.rest, std::back_inserter(item.mentions), IsPtxName);
    std::erase(item.mentions, "generic");
  } else if (item.Has(".section")) {
    item.kind = PtxItem::Kind::kSection;
  }
  return item;
}

}  // namespace

bool PtxItem::Has(std::string_view token) const { return IndexOf(head, token) != head.size(); }

std::string_view PtxItem::text() const {
  return {(head.empty() ? rest : head).front().begin(), (rest.empty() ? head : rest).back().end()};
}

PtxModule::PtxModule(std::string_view whole) : text(whole), tokens_(TokensOf(whole)) {
  for (Tokens rest = tokens_; !rest.empty();) items.push_back(TakeItem(rest));
  for (const PtxItem& item : items) {
    if (item.kind != PtxItem::Kind::kVariable && item.kind != PtxItem::Kind::kFunction) continue;
    const PtxItem*& known = by_name_[item.name];
    if (known == nullptr || item.rest.size() >= known->rest.size()) known = &item;
  }
}

const PtxItem* PtxModule::Find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? found->second : nullptr;
}

std::set<const PtxItem*> PtxModule::ReachedFrom(std::vector<const PtxItem*> roots) const {
  std::set<const PtxItem*> reached;
  while (!roots.empty()) {
    const PtxItem* item = roots.back();
    roots.pop_back();
    if (item == nullptr || !reached.insert(item).second) continue;
    for (const std::string_view name : item->mentions) roots.push_back(Find(name));
  }
  return reached;
}

}  // namespace hotforge::cuda::detail
