#pragma once

#include <absl/status/status.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <functional>
#include <hotforge/detail/base/parts.hpp>
#include <hotforge/detail/build/buildable_program.hpp>
#include <hotforge/detail/build/identity.hpp>
#include <hotforge/detail/graph/form.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Reads and writes the record that lists a signature's latest outlines, so that another process finds its objects'
/// stored code with no compiler. An error from the store is only noted. It is a local variable of one build, and runs
/// user code.
///
/// The record is a list of items, the newest first, each a part followed by its checksum. An item has these parts in
/// turn: the backend's fingerprint, the remarks, and the facts and the causes of each object. Two kinds of part may
/// follow: one that is not empty if the outline is cut short, and then the hot cells of each object. Addresses in the
/// facts are 0. If two processes add an outline at once, one may be lost, and a later process then explores before it
/// finds the code.
class StoredOutlines {
 public:
  /// The form of `spec` has no outline yet.
  StoredOutlines(const BuildableProgram& program, const Specialization& spec)
      : program_(program), spec_(spec), form_(*KeyAccess::FormOf(spec)) {}

  /// Returns the fullest outline that fits the form's arguments, with this process's addresses. Those that a profile
  /// has led come first.
  std::optional<Outline> Find(LiveMemory& memory) {
    const std::string list = Get();
    std::vector<std::string_view> items = ItemsOf(list);
    std::ranges::sort(items, std::greater(),
                      [this](std::string_view item) { return std::pair(HasHotCells(item), item.size()); });
    for (const std::string_view item : items) {
      if (std::optional<Outline> outline = Bind(item, memory)) return outline;
    }
    return std::nullopt;
  }

  void Add(const Outline& outline) {
    std::string item = JoinParts({FingerprintOf(outline), outline.remarks});
    for (ObjectOutline object : outline.objects) {
      for (std::size_t i = 0; i < object.size(); ++i) object.facts[2 * i + 1] *= object[i].is_address() ? 0U : 1U;
      item += JoinParts({BytesOf(object.facts), BytesOf(object.causes)});
    }
    const auto has_hot_cells = [](const ObjectOutline& object) { return !object.hot_cells.empty(); };
    if (outline.is_cut_short || std::ranges::any_of(outline.objects, has_hot_cells)) {
      AppendPart(item, outline.is_cut_short ? "cut short" : "");
      for (const ObjectOutline& object : outline.objects) AppendPart(item, BytesOf(object.hot_cells));
    }
    const std::string earlier = Get();
    std::string list = JoinParts({item, ChecksumOf(item)});
    for (const std::string_view other : ItemsOf(earlier)) {
      if (other != item && list.size() + other.size() <= kMostBytes) list += JoinParts({other, ChecksumOf(other)});
    }
    Try([&] { return program_.store->Put({Identity(), list, spec_.name(), "forms of " + spec_.ToString()}).status(); });
  }

  [[nodiscard]] const std::vector<absl::Status>& errors() const { return errors_; }

 private:
  static constexpr std::size_t kMostBytes = 1 << 20;

  [[nodiscard]] bool HasHotCells(std::string_view item) const {
    for (std::size_t part = 0; part < 2 * form_.arguments.size() + 3; ++part) TakePart(item);
    while (const std::optional<std::string_view> cells = TakePart(item)) {
      if (!cells->empty()) return true;
    }
    return false;
  }

  static std::string ChecksumOf(std::string_view item) {
    return std::to_string(boost::hash_range(item.begin(), item.end()));
  }

  /// Leaves out damaged items. One that has lost its facts would fit every object, and so keep it from good code.
  static std::vector<std::string_view> ItemsOf(std::string_view list) {
    std::vector<std::string_view> items;
    while (const std::optional<std::string_view> item = TakePart(list)) {
      if (TakePart(list) == ChecksumOf(*item)) items.push_back(*item);
    }
    return items;
  }

  template <class T>
    requires std::has_unique_object_representations_v<T>
  static std::string_view BytesOf(const std::vector<T>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
  }

  template <class T>
    requires std::has_unique_object_representations_v<T>
  static std::vector<T> TakeValues(std::string_view& item) {
    const std::string_view bytes = TakePart(item).value_or("");
    std::vector<T> values(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T));
    return values;
  }

  std::optional<Outline> Bind(std::string_view item, LiveMemory& memory) const {
    const std::optional<std::string_view> fingerprint = TakePart(item);
    Outline outline{{}, std::string(TakePart(item).value_or(""))};
    for (const StableArgument& argument : form_.arguments) {
      ObjectOutline& object = outline.objects.emplace_back();
      object.facts = TakeValues<std::uint64_t>(item);
      object.causes = TakeValues<Cause>(item);
      const auto bind = [&object](std::size_t position, std::optional<std::uint64_t> found) {
        if (found && object[position].is_address()) object.facts[2 * position + 1] = *found;
        return found == object[position].value() && object[position].kind() != FactKind::kBytes;
      };
      if (object.facts.size() != 2 * object.size() || !object.Replay(argument.root(), memory, bind))
        return std::nullopt;
    }
    outline.is_cut_short = !TakePart(item).value_or("").empty();
    for (ObjectOutline& object : outline.objects) object.hot_cells = TakeValues<HotCell>(item);
    // Other functions in the same places may depend on other members.
    if (form_.varying.HasAnyOf(outline, form_.place()) || fingerprint != FingerprintOf(outline)) return std::nullopt;
    return outline;
  }

  /// Returns the key with that outline, or with none.
  [[nodiscard]] Specialization SpecWith(const Outline* outline) const {
    auto form = std::make_shared<Form>(form_.base, form_.number, form_.arguments, Varying());
    if (outline != nullptr) form->SetOutline(*outline);
    Specialization spec = program_.candidates.With(spec_, Choice());
    KeyAccess::SetForm(spec, std::move(form));
    KeyAccess::SetProfile(spec, nullptr);
    return spec;
  }

  [[nodiscard]] std::string FingerprintOf(const Outline& outline) const {
    Fields fingerprint;
    Fields target;
    std::string joined = program_.compiler->Describe(SpecWith(&outline), fingerprint, target).ToString();
    for (const auto& [name, value] : fingerprint) AppendPart(joined, value);
    return joined;
  }

  [[nodiscard]] Fields Identity() const {
    const Specialization spec = SpecWith(nullptr);
    Fields fingerprint;
    Fields target;
    program_.compiler->Describe(spec, fingerprint, target).IgnoreError();  // The build reports it.
    Fields identity = IdentityOf(spec, fingerprint, target, program_.store_namespace);
    identity.emplace("outlines", "1");
    return identity;
  }

  std::string Get() {
    Store::Lookup found;
    Try([&] { return found = program_.store->Get(Identity()), absl::OkStatus(); });
    errors_.insert(errors_.end(), found.errors.begin(), found.errors.end());
    return found.record ? std::move(found.record->artifact) : std::string();
  }

  void Try(absl::FunctionRef<absl::Status()> step) {
    if (absl::Status status = Guarded(step); !status.ok()) errors_.push_back(std::move(status));
  }

  const BuildableProgram& program_;
  const Specialization& spec_;
  const Form& form_;
  std::vector<absl::Status> errors_;
};

}  // namespace hotforge::detail
