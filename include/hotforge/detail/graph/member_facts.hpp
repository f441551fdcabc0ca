#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hotforge/detail/base/numbers.hpp>
#include <hotforge/detail/base/standard_types.hpp>
#include <hotforge/detail/base/type_name.hpp>
#include <hotforge/detail/graph/graph_walk.hpp>
#include <hotforge/detail/graph/library_layout.hpp>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>

// NOLINTBEGIN(*-multi-level-implicit-pointer-conversion, *-sizeof-expression, *-data-usage): it deals in raw fields.
namespace hotforge::detail {

/// A container does not count, though its elements' hook may take it through an implicit constructor.
template <class T>
concept HasConstantsHook = !Sequence<T> && !SmartPointer<T> && !Optional<T> && !Variant<T> && !TupleLike<T> &&
                           requires(Constants& keep, const T& object) { HotforgeConstants(keep, object); };

/// Lets another header say how to list a type that has no hook: `static void List(MemberFacts&, const T&)`.
template <class T>
struct OtherMembers {};

/// Turns members into facts, by their types. It is a local variable of one walk.
///
/// The place of each of a container's own fields is checked before a fact is written. So with another standard library
/// less is folded, and nothing wrongly.
class MemberFacts {
 public:
  /// `frame` is the top of the walk's own stack frames.
  MemberFacts(GraphWalk& walk, Constants& keep, const void* frame)
      : walk_(walk), keep_(keep), frame_(reinterpret_cast<std::uintptr_t>(frame)) {}

  /// Walks the graph that `root` leads to. It is defined in constants.hpp.
  template <class T>
  [[gnu::noinline]] static void Walk(GraphWalk& walk, const T* root, std::size_t most_bytes);

  /// A member that is far from its object is a copy, or is part of another object. Its offset would differ from one
  /// call to the next, so that no call could hit. A derived class or a C struct may extend the object by an unknown
  /// size.
  template <class T>
  [[gnu::always_inline]] void CheckPlace(const T& member) {
    constexpr std::size_t kMostExtension = 1 << 20;
    if (expected_ != nullptr) return;  // A replay accepts only the places that have been checked.
    const auto offset = static_cast<std::size_t>(walk_.OffsetOf(std::addressof(member)));
    if (offset + kMostExtension > node_bytes_ + 2 * kMostExtension) [[unlikely]]
      walk_.Fail(WalkFault::kNotAMember);
    const auto address = reinterpret_cast<std::uintptr_t>(std::addressof(member));
    if (frame_ - address - 1 < kMostExtension) [[unlikely]]
      RefuseLocalOfHook(address);
  }

  template <class T>
  [[gnu::always_inline]] void Keep(const T& member) {
    if constexpr (HasConstantsHook<T> && !std::is_scalar_v<T>) {
      if constexpr (std::is_polymorphic_v<T>) KeepDynamicType(std::addressof(member));
      HotforgeConstants(keep_, member);
    } else if constexpr (kIsNumber<T> && sizeof(T) > sizeof(std::uint64_t)) {
      KeepEach(&member, 1);
    } else if constexpr (kIsNumber<T>) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &member, sizeof member);
      KeepWord(static_cast<FactKind>(sizeof member), &member, bits);
    } else if constexpr (std::is_pointer_v<T>) {
      KeepPointer(member);
    } else if constexpr (std::is_member_object_pointer_v<T>) {
      KeepWord(FactKind::kNumber8, &member, WordAt(&member));
    } else if constexpr (std::is_member_function_pointer_v<T>) {
      KeepMemberFunction(reinterpret_cast<const char*>(&member));
    } else if constexpr (SmartPointer<T>) {
      static_assert(
          !requires { member[0]; }, "hotforge: the length of this array is not known; keep a vector or a span");
      // A deleter that has state comes first.
      KeepPointerToOne(
          FieldAt(member, kIsInstanceOf<T, std::unique_ptr> ? sizeof member / sizeof(void*) - 1 : 0, member.get()),
          member.get());
    } else if constexpr (kIsArray<T>) {
      KeepEach(std::data(member), std::size(member));
    } else if constexpr (Text<T> || (Sequence<T> && requires { member.data(); })) {
      KeepRange(member);
    } else if constexpr (TupleLike<T>) {
      std::apply([this](const auto&... parts) { (this->Keep(parts), ...); }, member);
    } else if constexpr (Optional<T>) {
      KeepTag(member, member.has_value() ? 1 : 0);
      if (member.has_value()) Keep(*member);
    } else if constexpr (Variant<T>) {
      KeepVariant(member);
    } else if constexpr (requires { OtherMembers<T>::List(*this, member); }) {
      OtherMembers<T>::List(*this, member);
    } else {
      // An empty struct has nothing to list.
      static_assert(
          std::is_empty_v<T>,
          "hotforge: keep cannot take a member of this type; give the type a HotforgeConstants, or leave it out");
    }
  }

  template <class T>
  void KeepEach(const T* elements, std::size_t count) {
    if constexpr (kIsNumber<T>) {
      KeepBytes(elements, count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T));
    } else {
      for (std::size_t i = 0; i < count && !differs_ && walk_.fault() == WalkFault::kNone; ++i) Keep(elements[i]);
    }
  }

  /// Says that the pointer at `place` leads to `count` objects. If its place is not known, they are still in the key.
  template <class T>
  [[gnu::always_inline]] void KeepPointerTo(const void* place, const T* objects, std::size_t count) {
    if (count != 1) Replays(place, count, kCount);
    if (!Replays(place, reinterpret_cast<std::uintptr_t>(objects),
                 reinterpret_cast<std::uintptr_t>(NodeOf(objects, count).type)))
      AddPointer(place, objects, count);
  }

  /// A pointer to a plain number usually leads to a variable, so the number itself is not kept.
  template <class T>
  [[gnu::always_inline]] void KeepPointerToOne(const void* place, const T* object) {
    if constexpr (kIsNumber<T>) {
      KeepPointerTo(place, reinterpret_cast<const Variable*>(object), 1);
    } else {
      KeepPointerTo(place, object, 1);
    }
  }

  void KeepCode(const void* place) {
    const std::uint64_t address = WordAt(place);
    KeepWord(address != 0 ? FactKind::kFunction : FactKind::kNumber8, place, address);
  }

 private:
  /// Stands for an object of which nothing is listed.
  struct Variable {};

  // A step's `what` is one of these, a FactKind, or the address of a pointer's NodeType.
  static constexpr std::uintptr_t kCount = 16;
  static constexpr std::uintptr_t kTag = 17;
  static constexpr std::uintptr_t kFirstRange = 32;

  /// Runs the hooks of the last walk's nodes, and returns whether they give what they did then.
  bool Replay() {
    expected_ = walk_.trace.first();
    for (const GraphWalk::Node& node : walk_.nodes()) {
      node.type->list(keep_, node.address, node.count);
      differs_ |= expected_++->what != 0;
      if (differs_) break;
    }
    expected_ = nullptr;
    return !std::exchange(differs_, false);
  }

  /// In a replay, it compares a step with the last walk's and returns true. Otherwise it notes the step, and the caller
  /// goes on to write its facts.
  [[gnu::always_inline]] bool Replays(const void* place, std::uint64_t value, std::uintptr_t what) {
    if (expected_ == nullptr) return walk_.trace.Add(place, value, what), false;
    if (expected_->what == what && expected_->place == place && expected_->value == value) [[likely]] {
      ++expected_;
    } else {
      differs_ = true;
    }
    return true;
  }

  [[gnu::always_inline]] void KeepWord(FactKind kind, const void* place, std::uint64_t value) {
    if (!Replays(place, value, static_cast<std::uintptr_t>(kind))) walk_.Write(kind, place, value);
  }

  /// The step has the position of the fact, which has the bytes to compare.
  void KeepBytes(const void* place, std::size_t size) {
    if (size == 0) return;
    const std::size_t position = expected_ != nullptr ? expected_->value : walk_.words().size();
    if (!Replays(place, position, static_cast<std::uintptr_t>(FactKind::kBytes))) return walk_.WriteBytes(place, size);
    if (differs_) return;
    const Fact fact(&walk_.words()[position]);
    differs_ = fact.size() != size || std::memcmp(fact.data(), place, size) != 0;
  }

  template <class T>
  [[gnu::always_inline]] void AddPointer(const void* place, const T* objects, std::size_t count) {
    if (objects == nullptr && count != 0) {
      return place != nullptr ? walk_.Write(FactKind::kNumber8, place, 0) : WriteApart(0);
    }
    const GraphWalk::Node node = NodeOf(objects, count);
    const auto offset = static_cast<std::uint64_t>(walk_.OffsetOf(objects));
    // A jump's target in an array of instructions is that array's own element, so the code can step on from there.
    const bool is_inside = walk_.current().count > 1 && walk_.current().type == node.type && count != 0 &&
                           offset < node_bytes_ && offset % sizeof(T) == 0 &&
                           count <= (node_bytes_ - offset) / sizeof(T);
    WritePointer(
        place,
        is_inside ? walk_.current_number() : walk_.Add(node, !kIsNumber<T> && !std::same_as<T, Variable> && count != 0),
        is_inside ? offset : 0);
  }

  template <class T>
  static constexpr bool kIsNumber =
      ((std::is_arithmetic_v<T> || std::is_enum_v<T>) && sizeof(T) <= sizeof(std::uint64_t)) ||
      (HalfComplexOrWide<std::remove_cv_t<T>> && !HasConstantsHook<T>);

  static MemberFacts& Of(Constants& keep);

  /// Compiled code would find nothing at such a place, since the hook has returned by then.
  [[gnu::noinline]] void RefuseLocalOfHook(std::uintptr_t address) {
    if (address >= reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0))) walk_.Fail(WalkFault::kNotAMember);
  }

  template <class T>
  static void List(Constants& keep, const void* objects, std::size_t count) {
    MemberFacts& facts = Of(keep);
    facts.node_bytes_ = count * sizeof(T);
    count == 1 ? facts.Keep(*static_cast<const T*>(objects)) : facts.KeepEach(static_cast<const T*>(objects), count);
  }

  template <class T>
  static NodeType::Name Name([[maybe_unused]] const void* object) {
#ifdef __cpp_rtti
    if constexpr (std::is_polymorphic_v<T>) {
      if (object != nullptr) return {typeid(*static_cast<const T*>(object)).name(), true};
    }
#endif
    return {TypeName<T>(), false};
  }

  template <class T>
  static GraphWalk::Node NodeOf(const T* objects, std::size_t count) {
    static constexpr NodeType kType{&List<T>, &Name<T>, sizeof(T)};
    return {reinterpret_cast<const char*>(objects), &kType, count};
  }

  static std::uint64_t WordAt(const void* place) {
    std::uint64_t word = 0;
    std::memcpy(&word, place, sizeof word);
    return word;
  }

  /// Returns the place of a container's word with that index, or null if it does not hold `expected`.
  template <class Container, class Value>
  [[gnu::always_inline]] static const void* FieldAt(const Container& container, std::size_t index, Value expected) {
    const char* place = reinterpret_cast<const char*>(std::addressof(container)) + index * sizeof(Value);
    return index < sizeof container / sizeof(Value) && std::memcmp(place, &expected, sizeof expected) == 0 ? place
                                                                                                           : nullptr;
  }

  void WriteApart(std::uint64_t value) { walk_.WriteAtOffset(FactKind::kNumber8, Fact::kNoPlace, value); }

  [[gnu::always_inline]] void WritePointer(const void* place, std::uint32_t node, std::uint64_t offset) {
    if (offset > UINT32_MAX) return walk_.Fail(WalkFault::kTooLarge);
    const std::uint64_t target = std::uint64_t{node} << 32 | offset;
    place != nullptr ? walk_.Write(FactKind::kPointer, place, target) : WriteApart(target);
  }

  template <class T>
  [[gnu::always_inline]] void KeepPointer(T* const& pointer) {
    static_assert(!std::is_void_v<T>, "hotforge: say what a void* points to, with keep.Object<T> or keep.Function");
    if constexpr (std::is_function_v<T>) {
      KeepCode(&pointer);
    } else if constexpr (std::same_as<std::remove_cv_t<T>, char>) {
      KeepPointerTo(&pointer, pointer, pointer != nullptr ? std::strlen(pointer) + 1 : 1);
    } else {
      KeepPointerToOne(&pointer, pointer);
    }
  }

  /// The first word is a function's address, or else an offset into a vtable. The Itanium ABI marks an offset in that
  /// word's lowest bit, and its Arm form in the second word's.
  void KeepMemberFunction(const char* place) {
    const char* const adjustment = place + sizeof(void*);
    const bool is_virtual = ((WordAt(place) | WordAt(adjustment)) & 1) != 0;
    is_virtual ? KeepWord(FactKind::kNumber8, place, WordAt(place)) : KeepCode(place);
    KeepWord(FactKind::kNumber8, adjustment, WordAt(adjustment));
  }

  /// A capacity is never a fact, and neither is whether the data of an empty range is null.
  template <class Range>
  void KeepRange(const Range& range) {
    using Layout = RangeLayout<Range>;
    const std::size_t size = range.size();
    const GraphWalk::Node elements = NodeOf(range.data(), size + (Layout::kHasTerminator ? 1 : 0));
    constexpr std::uintptr_t kWhat = kFirstRange + 8 * sizeof(Range) + Layout::kDataWord + (kIsSpan<Range> ? 2 : 0);
    Replays(std::addressof(range), size, kWhat);
    if (Replays(std::addressof(range), reinterpret_cast<std::uintptr_t>(range.data()),
                reinterpret_cast<std::uintptr_t>(elements.type)))
      return;
    const bool may_be_shared = kIsSpan<Range> && !kIsNumber<typename Range::value_type> && size != 0;
    const std::uint32_t node = walk_.Add(elements, may_be_shared);
    if (range.data() == nullptr && size != 0) return walk_.Fail(WalkFault::kNoContents);
    WritePointer(FieldAt(range, Layout::kDataWord, range.data()), node, 0);
    if constexpr (Layout::kLengthIsEndPointer) {
      WritePointer(FieldAt(range, Layout::kLengthWord, range.data() + size), node, size * sizeof *range.data());
    } else if (const void* place = FieldAt(range, Layout::kLengthWord, size)) {
      walk_.Write(FactKind::kNumber8, place, size);
    }
  }

  template <class Container>
  void KeepTag(const Container& container, std::size_t tag) {
    if (Replays(reinterpret_cast<const char*>(std::addressof(container)) + kTagOffset<Container>, tag, kTag)) return;
    const void* place =
        tag < UINT8_MAX ? FieldAt(container, kTagOffset<Container>, static_cast<std::uint8_t>(tag)) : nullptr;
    place != nullptr ? walk_.Write(FactKind::kNumber1, place, tag) : WriteApart(tag);
  }

  template <class... Alternatives>
  void KeepVariant(const std::variant<Alternatives...>& variant) {
    if (variant.valueless_by_exception())
      return Replays(nullptr, 0, kTag) ? void() : walk_.Fail(WalkFault::kNoContents);
    KeepTag(variant, variant.index());
    std::visit([this](const auto& alternative) { this->Keep(alternative); }, variant);
  }

  /// A call through a second or a virtual base also reads the table of the whole object. By the Itanium ABI, each table
  /// has the offset to that object two words before its first function.
  [[gnu::always_inline]] void KeepDynamicType(const void* object) {
    const char* table = nullptr;
    std::memcpy(static_cast<void*>(&table), object, sizeof table);
    KeepWord(FactKind::kVtable, object, WordAt(object));
    if (const auto to_whole = static_cast<std::ptrdiff_t>(WordAt(table - 2 * sizeof table)); to_whole != 0) {
      const char* whole = static_cast<const char*>(object) + to_whole;
      KeepWord(FactKind::kVtable, whole, WordAt(whole));
    }
  }

  GraphWalk& walk_;
  Constants& keep_;
  std::uintptr_t frame_;
  std::size_t node_bytes_ = 0;                 // This is the size of the node that is being listed, by its static type.
  const WalkTrace::Step* expected_ = nullptr;  // It is null unless this is a replay.
  bool differs_ = false;
};

}  // namespace hotforge::detail
// NOLINTEND(*-multi-level-implicit-pointer-conversion, *-sizeof-expression, *-data-usage)
