#pragma once

#include <boost/container_hash/hash.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hotforge/argument.hpp>
#include <hotforge/declaration.hpp>
#include <hotforge/detail/base/fail.hpp>
#include <hotforge/detail/key/key_printer.hpp>
#include <hotforge/detail/key/sinks.hpp>
#include <hotforge/key_reader.hpp>
#include <map>
#include <memory>
#include <ostream>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace hotforge {
namespace detail {
struct KeyAccess;
}  // namespace detail

/// Stands for an extent that a widened variant leaves to run time.
inline constexpr std::int64_t kUnknownExtent = -1;
/// Stands for a stride that a widened variant leaves to run time.
inline constexpr std::int64_t kUnknownStride = detail::kStrideOfAllBits;

/// An owned copy of one call's keyed values: all that a compiler may see of the call. Parameters are numbered as
/// declared, unmarked ones included. Reading one as the wrong kind, or one that is not known, throws
/// `std::logic_error`, which fails the compile that asked. Immutable, so thread-safe.
class Specialization {
 public:
  /// Returns the program's name and the outline of its type.
  [[nodiscard]] const Declaration& declaration() const { return *declaration_; }
  /// Returns the name that the program was defined with.
  [[nodiscard]] const std::string& name() const { return declaration_->name; }

  /// Returns the value of a `Const` parameter. A view or span points into this object.
  template <detail::Keyable T>
  [[nodiscard]] T Constant(std::size_t parameter) const {
    return Reader(parameter).Value<T>();
  }

  /// Returns the extents of a `Shaped` or `Strided` parameter.
  [[nodiscard]] std::span<const std::int64_t> Extents(std::size_t parameter) const {
    return Reader(parameter).Extents();
  }

  /// Returns the strides of a `Strided` parameter, with `kUnknownStride` for each that is left to run time.
  [[nodiscard]] std::vector<std::int64_t> Strides(std::size_t parameter) const {
    KeyReader reader(WordsOf(parameter), parameter);
    reader.Extents();
    std::vector<std::int64_t> strides;
    for (const detail::Word word : reader.Leaf(detail::NodeKind::kStrides, "strides").Payload<detail::Word>()) {
      strides.push_back(detail::StrideOfWord(word));
    }
    return strides;
  }

  /// Returns what is known of a `Dynamic` parameter's arguments. They point into this object.
  [[nodiscard]] std::vector<Argument> Arguments(std::size_t parameter) const { return Reader(parameter).Arguments(); }

  /// Reads what a user's `ParamTraits` wrote.
  [[nodiscard]] KeyReader Reader(std::size_t parameter) const {
    if (!WordsOf(parameter).empty() && !IsKnown(parameter)) {
      detail::ReportMisuse(
          std::string("argument ").append(std::to_string(parameter)) +
          " is left to run time in this widened variant; ask IsKnown first, or do not mark it Widenable");
    }
    return {WordsOf(parameter), parameter};
  }

  /// Says whether this is a widened variant, which leaves part of its key to run time. Only a program with a
  /// `Widenable` parameter has those.
  [[nodiscard]] bool is_widened() const { return !key_.pattern.empty(); }

  /// Returns false for a parameter that is unmarked, or that is left to run time in whole or in part.
  [[nodiscard]] bool IsKnown(std::size_t parameter) const {
    return !WordsOf(parameter).empty() && (!is_widened() || key_.pattern[parameter] == 0);
  }

  /// Is like `Extents`, but gives `kUnknownExtent` for what is left to run time, and does not throw for that.
  [[nodiscard]] std::span<const std::int64_t> KnownExtents(std::size_t parameter) const {
    return KeyReader(WordsOf(parameter), parameter).Extents();
  }

  /// Is like `Arguments`, but gives `kUnknownExtent` for what is left to run time, and does not throw for that.
  [[nodiscard]] std::vector<Argument> KnownArguments(std::size_t parameter) const {
    return KeyReader(WordsOf(parameter), parameter).Arguments();
  }

  /// Returns one line, such as `matmul(f32[4,8], f32[8,2], 3)`. Unmarked parameters are `_`, and what is left to run
  /// time is
  /// `?`; long constants are cut.
  [[nodiscard]] std::string ToString() const {
    std::string text = detail::Escaped(name()) + '(';
    for (std::size_t i = 0; i < key_.starts.size(); ++i) {
      if (i > 0) text += ", ";
      text += detail::KeyPrinter::Print(WordsOf(i));
    }
    return text + ')';
  }

  /// Compares keys bit for bit, and ignores names.
  friend bool operator==(const Specialization& a, const Specialization& b) { return a.key_ == b.key_; }

  /// Hashes the key for `boost::hash`, `std::hash` and `absl::Hash`. Do not store the result: it may differ between
  /// builds.
  friend std::size_t hash_value(const Specialization& spec) {  // NOLINT(readability-identifier-naming)
    return boost::hash_range(spec.key_.words.begin(), spec.key_.words.end());
  }

  /// Writes what `ToString` returns.
  friend std::ostream& operator<<(std::ostream& out, const Specialization& spec) { return out << spec.ToString(); }

 private:
  friend struct detail::KeyAccess;

  Specialization(std::shared_ptr<const Declaration> declaration, detail::RecordedKey key)
      : declaration_(std::move(declaration)), key_(std::move(key)) {}

  [[nodiscard]] std::span<const detail::Word> WordsOf(std::size_t parameter) const {
    const std::size_t count = key_.starts.size();
    if (parameter >= count) {
      detail::ReportMisuse("argument " + std::to_string(parameter) + " was read, but only " + std::to_string(count) +
                           " are declared");
    }
    const std::size_t end = parameter + 1 < count ? key_.starts[parameter + 1] : key_.words.size();
    return std::span(key_.words).subspan(key_.starts[parameter], end - key_.starts[parameter]);
  }

  std::shared_ptr<const Declaration> declaration_;
  detail::RecordedKey key_;
};

namespace detail {

/// The library's own way to a Specialization's words.
struct KeyAccess {
  static Specialization Make(std::shared_ptr<const Declaration> declaration, RecordedKey key) {
    return {std::move(declaration), std::move(key)};
  }
  static std::uint64_t Hash(const Specialization& spec) { return spec.key_.hash; }
  /// Says that a call with this key has been seen to change its constants. That is no part of the key.
  static void Distrust(Specialization& spec) { spec.key_.is_distrusted = true; }
  static bool IsDistrusted(const Specialization& spec) { return spec.key_.is_distrusted; }
  /// Nor is a profile, which only says how best to compile the key.
  static void SetProfile(Specialization& spec, RunProfile profile) { spec.key_.profile = std::move(profile); }
  static void* ProfileOf(const Specialization& spec) { return spec.key_.profile.get(); }
  static const Mask* Pattern(const Specialization& spec) { return spec.key_.pattern.data(); }
  static std::span<const Word> Words(const Specialization& spec) { return spec.key_.words; }
  static std::span<const Word> Words(const Specialization& spec, std::size_t parameter) {
    return spec.WordsOf(parameter);
  }
  /// The key's hash does not depend on such a value.
  static void SetTunedValue(Specialization& spec, std::size_t parameter, Word value) {
    spec.key_.words[spec.key_.starts[parameter] + 1] = value;
  }
  /// Returns null unless a cache has made the key, and a parameter is `Stable`.
  static Form* FormOf(const Specialization& spec) { return spec.key_.form.get(); }
  static void SetForm(Specialization& spec, std::shared_ptr<Form> form) {
    for (std::size_t i = 0; i < spec.key_.starts.size(); ++i) {
      if (IsStable(spec, i)) spec.key_.words[spec.key_.starts[i] + 1] = form->number;
    }
    spec.key_.hash = Form::HashOf(form->base, form->number);
    spec.key_.form = std::move(form);
  }
  static bool IsStable(const Specialization& spec, std::size_t parameter) {
    return spec.declaration().parameters[parameter].keyed == Keyed::kStable;
  }
  /// Returns what has been found of a `Stable` parameter, or null.
  static const ObjectOutline* ObjectOf(const Specialization& spec, std::size_t parameter) {
    const Outline* outline = spec.key_.form ? spec.key_.form->outline() : nullptr;
    if (outline == nullptr) return nullptr;
    std::size_t rank = 0;
    for (std::size_t i = 0; i < parameter; ++i) rank += IsStable(spec, i) ? 1U : 0U;
    return &outline->objects[rank];
  }
  /// Returns just its facts, if any.
  static std::span<const Word> OutlineOf(const Specialization& spec, std::size_t parameter) {
    const ObjectOutline* object = ObjectOf(spec, parameter);
    return object != nullptr ? object->facts : std::span<const Word>();
  }

  static ExitWatcher* WatcherOf(const Specialization& spec) { return spec.key_.watcher.get(); }
  static void SetWatcher(Specialization& spec, std::shared_ptr<ExitWatcher> watcher) {
    spec.key_.watcher = std::move(watcher);
  }

  /// Returns the notes of a parameter that is a graph, or else null.
  static const GraphNotes* NotesOf(const Specialization& spec, std::size_t parameter) {
    const auto found = spec.key_.graphs.find(spec.key_.starts[parameter]);
    return found != spec.key_.graphs.end() && !spec.WordsOf(parameter).empty() ? &found->second : nullptr;
  }
  /// Returns a parameter's words as they are stored, which is with no address of this process.
  static std::vector<Word> StoredWords(const Specialization& spec, std::size_t parameter) {
    const std::span<const Word> own = IsStable(spec, parameter) ? OutlineOf(spec, parameter) : spec.WordsOf(parameter);
    std::vector<Word> words(own.begin(), own.end());
    std::map<Word, Word> ranks;
    if (IsStable(spec, parameter)) return RankAddresses(words, ranks), words;
    for (const auto& [header, notes] : spec.key_.graphs) {
      const std::size_t at = header - spec.key_.starts[parameter];
      if (at < words.size()) RankAddresses(std::span(words).subspan(at + 1, Node(&words[at]).count()), ranks);
    }
    return words;
  }
  static const std::shared_ptr<const Declaration>& SharedDeclaration(const Specialization& spec) {
    return spec.declaration_;
  }
};

}  // namespace detail
}  // namespace hotforge

/// @cond
// `absl::Hash` uses this too.
template <>
struct std::hash<hotforge::Specialization> {
  std::size_t operator()(const hotforge::Specialization& spec) const noexcept { return hash_value(spec); }
};
/// @endcond
