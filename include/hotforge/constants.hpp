#pragma once

#include <cstddef>
#include <hotforge/detail/graph/member_facts.hpp>
#include <type_traits>

// NOLINTBEGIN(*-multi-level-implicit-pointer-conversion): a member's place is often a pointer's.
namespace hotforge {

/// Takes the list of a type's constant members. Give the type a function with this name, in its namespace or as a
/// friend, and it can be passed as a `Const`:
///
///     void HotforgeConstants(hotforge::Constants& keep, const Node& node) { keep(node.op, node.left, node.right); }
///
/// What is listed is in the key, and is folded into compiled code, so it should not change during a call. Every other
/// member is read from the caller's object at each call, and may be written. The function runs once or twice at each
/// call, on the calling thread. It may branch, as on the tag of a union, and may call a virtual function that lists the
/// rest.
class Constants {
 public:
  Constants(const Constants&) = delete;
  Constants& operator=(const Constants&) = delete;

  /// Takes numbers, enums, pointers to functions and members, C strings, structs that have the function, and pointers,
  /// smart pointers, arrays, vectors, strings, spans, optionals, variants, pairs and tuples of those. Pointers are
  /// followed, but a plain number that one leads to is read at run time.
  template <class... Members>
  [[gnu::always_inline]] void operator()(Members&&... members) {
    static_assert((std::is_lvalue_reference_v<Members> && ...),
                  "hotforge: give keep the members themselves, and not copies, since it needs their places");
    ((facts_.CheckPlace(members), facts_.Keep(members)), ...);
  }

  /// Takes a pointer to `count` elements, or the first `count` of an array, such as a flexible one.
  template <class Member>
  void Array(const Member& member, std::size_t count) {
    if constexpr (std::is_pointer_v<Member>) {
      facts_.CheckPlace(member);
      facts_.KeepPointerTo(&member, member, count);
    } else {
      facts_.CheckPlace(member[0]);
      facts_.KeepEach(&member[0], count);
    }
  }

  /// Takes `count` elements that lie after the object, in the same block of memory, as at `&object + 1`.
  template <class T>
  void Trailing(const T* elements, std::size_t count) {
    if (count == 0) return;
    facts_.CheckPlace(*elements);
    facts_.KeepEach(elements, count);
  }

  /// Takes a pointer, such as a `void*`, that is null or points to a `T`.
  template <class T, class Pointee>
  void Object(Pointee* const& member) {
    facts_.CheckPlace(member);
    const void* const object = member;
    facts_.KeepPointerToOne(&member, static_cast<const T*>(object));
  }

  /// Takes a `void*` that is null, or holds the address of a function or of a label.
  template <class Pointee>
  void Function(Pointee* const& member) {
    facts_.CheckPlace(member);
    facts_.KeepCode(&member);
  }

  // These need a member's own place too. For a vector, give `keep` the vector, and not its `data()`.
  template <class Pointee>
  void Array(Pointee* const&& copy, std::size_t count) = delete;
  template <class T, class Pointee>
  void Object(Pointee* const&& copy) = delete;
  template <class Pointee>
  void Function(Pointee* const&& copy) = delete;

 private:
  friend class detail::MemberFacts;
  explicit Constants(detail::GraphWalk& walk, const void* frame) : facts_(walk, *this, frame) {}

  detail::MemberFacts facts_;
};

/// \cond
inline detail::MemberFacts& detail::MemberFacts::Of(Constants& keep) { return keep.facts_; }

template <class T>
void detail::MemberFacts::Walk(GraphWalk& walk, const T* root, std::size_t most_bytes) {
  Constants keep(walk, __builtin_frame_address(0));
  walk.CountWalk();
  if (walk.CanReplay(NodeOf(root, 1), most_bytes) && keep.facts_.Replay()) return;
  walk.Start(NodeOf(root, 1), most_bytes);
  if (root != nullptr) walk.Add(NodeOf(root, 1), /*may_be_shared=*/true);
  walk.Run(keep);
}
/// \endcond

}  // namespace hotforge
// NOLINTEND(*-multi-level-implicit-pointer-conversion)
