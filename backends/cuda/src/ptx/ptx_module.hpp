#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <vector>

// This splits PTX into its variables and functions, and checks nothing: bad text is left for the assembler to refuse.
// Every token is a view of the text, so its address says where it stands. Any thread may use these plain values.
namespace hotforge::cuda::detail {

using Tokens = std::span<const std::string_view>;

/// One statement of a function, without its label, its predicate and its semicolon.
struct PtxInstruction {
  std::string_view opcode;  // Such as `ld.global.u32` or `.reg`.
  Tokens operands;
};

/// One statement at the top level.
struct PtxItem {
  enum class Kind : std::uint8_t { kOther, kVariable, kFunction, kSection };

  [[nodiscard]] bool Has(std::string_view token) const;
  /// Returns the text from the first token to the last.
  [[nodiscard]] std::string_view text() const;

  Kind kind = Kind::kOther;
  std::string_view name{};
  Tokens head{};  // It ends before the body or the initializer.
  Tokens rest{};  // It is a body with its braces, or an initializer from `=` to `;`, or just `;`.
  std::vector<PtxInstruction> instructions{};
  std::vector<std::string_view> mentions{};  // These tokens of `rest` may name other items, since nothing hides them.
};

/// Holds the items of one text, which must outlive it.
class PtxModule {
 public:
  explicit PtxModule(std::string_view whole);
  PtxModule(const PtxModule&) = delete;
  PtxModule& operator=(const PtxModule&) = delete;

  /// Returns null if there is none. A function's definition is preferred to its prototype.
  [[nodiscard]] const PtxItem* Find(std::string_view name) const;
  /// Returns `roots` and all that they mention, directly or not, in the order of the text.
  [[nodiscard]] std::set<const PtxItem*> ReachedFrom(std::vector<const PtxItem*> roots) const;

  /// Returns the text before the first item, which has the version and the target. There must be an item.
  [[nodiscard]] std::string_view header() const { return {text.begin(), items.front().text().begin()}; }

  const std::string_view text;
  std::vector<PtxItem> items;

 private:
  std::vector<std::string_view> tokens_;
  std::map<std::string_view, const PtxItem*> by_name_;
};

}  // namespace hotforge::cuda::detail
