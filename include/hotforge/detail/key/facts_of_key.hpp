#pragma once

#include <algorithm>
#include <bit>
#include <boost/hana/define_struct.hpp>
#include <boost/hana/for_each.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/base/type_name.hpp>
#include <hotforge/detail/graph/graph_facts.hpp>
#include <hotforge/detail/graph/graph_notes.hpp>
#include <hotforge/detail/graph/library_layout.hpp>
#include <hotforge/detail/key/graph_kinds.hpp>
#include <hotforge/detail/key/key_format.hpp>
#include <hotforge/detail/key/value_kinds.hpp>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// What is known of the memory that a constant occupies and leads to. It is a plain value.
struct ConstantFacts {
  std::vector<std::uint64_t> facts;
  GraphNotes notes;
};

/// Gives the facts of a constant that is keyed by its values, such as a vector of strings. They follow from the key and
/// from the type's layout alone, so they hold for every argument with that key, and no object is made to find them.
///
/// A part whose place does not follow from its type gets no facts, and the code reads it from the caller. That is so of
/// maps, and of every container if the standard library is not libstdc++. It is a local variable of one compile.
class FactsOfKey {
 public:
  template <class T>
  static ConstantFacts Of(Node key) {
    FactsOfKey facts;
    const Place root = facts.AddNode<T>(1);
    // A span or a string view is passed as a pointer and a count, whatever the library.
    if constexpr (std::same_as<T, std::string_view> || kIsSpan<T>) {
      using Element = std::remove_reference_t<decltype(*std::declval<T>().data())>;
      facts.AddRange<std::span<Element>>(key, root);
    } else {
      facts.Add<T>(key, root);
    }
    for (const std::vector<std::uint64_t>& words : facts.nodes_)
      facts.result_.facts.insert(facts.result_.facts.end(), words.begin(), words.end());
    return std::move(facts.result_);
  }

 private:
  /// An offset into one node.
  struct Place {
    std::size_t node;
    std::size_t offset;
    Place operator+(std::size_t bytes) const { return {node, offset + bytes}; }
  };

  template <class Given>
  void Add(Node key, Place place) {
    using T = std::remove_const_t<Given>;
    if constexpr (Scalar<T>) {
      Write(place, static_cast<FactKind>(sizeof(T)), *key.body());
    } else if constexpr (Number<T>) {
      AddEach<T>(key, place);
    } else if constexpr (kIsArray<T>) {
      AddEach<ElementOf<T>>(key, place);
    } else if constexpr (HanaStruct<T>) {
      const Word* next = key.body();
      boost::hana::for_each(boost::hana::accessors<T>(), [&](const auto& accessor) {
        this->AddMember<T>(boost::hana::second(accessor), Node(std::exchange(next, Node(next).end())), place);
      });
    } else if constexpr (kKnowsLibrary) {
      AddContainer<T>(key, place);
    }
  }

  template <class T>
  void AddContainer(Node key, Place place) {
    if constexpr (Text<T> || (Sequence<T> && requires(T range) { range.data(); })) {
      AddRange<T>(key, place);
    } else if constexpr (Optional<T>) {
      Write(place + kTagOffset<T>, FactKind::kNumber1, key.count());
      if (key.count() != 0) Add<typename T::value_type>(Node(key.body()), place);
    } else if constexpr (Variant<T>) {
      AddAlternative(static_cast<const T*>(nullptr), key, place);
    } else if constexpr (TupleLike<T>) {
      AddParts<T>(key, place, std::make_index_sequence<std::tuple_size_v<T>>{});
    }
  }

  /// A member of a virtual base has no fixed place, and neither has what a function of the user's returns.
  template <class T, class Member, class Owner, Member Owner::* kMember>
    requires std::convertible_to<Member Owner::*, Member T::*>
  void AddMember(boost::hana::struct_detail::member_ptr<Member Owner::*, kMember> /*accessor*/, Node key, Place place) {
    Add<Member>(key, place + std::bit_cast<std::size_t>(static_cast<Member T::*>(kMember)));
  }
  template <class T>
  void AddMember(auto /*accessor*/, Node /*key*/, Place /*place*/) {}

  template <class T, std::size_t... I>
  void AddParts([[maybe_unused]] Node key, [[maybe_unused]] Place place, std::index_sequence<I...> /*positions*/) {
    if constexpr (sizeof...(I) > 0 && !(std::is_reference_v<std::tuple_element_t<I, T>> || ...)) {
      // `std::get` only adds an offset to the address, so the storage need hold no tuple.
      const auto storage = std::make_unique_for_overwrite<std::byte[]>(sizeof(T) + alignof(T));
      const std::uintptr_t start = (reinterpret_cast<std::uintptr_t>(storage.get()) / alignof(T) + 1) * alignof(T);
      const T& tuple = *std::bit_cast<const T*>(start);
      const Word* next = key.body();
      (Add<std::tuple_element_t<I, T>>(
           Node(std::exchange(next, Node(next).end())),
           place + (reinterpret_cast<std::uintptr_t>(std::addressof(std::get<I>(tuple))) - start)),
       ...);
    }
  }

  template <class... Alternatives>
  void AddAlternative(const std::variant<Alternatives...>* /*type*/, Node key, Place place) {
    if constexpr (sizeof...(Alternatives) < UINT8_MAX) {
      Write(place + kTagOffset<std::variant<Alternatives...>>, FactKind::kNumber1, key.count() - 1);
    }
    std::size_t count = 0;
    ((++count == key.count() ? Add<Alternatives>(Node(key.body()), place) : void()), ...);
  }

  template <class Range>
  void AddRange(Node key, Place place) {
    using Layout = RangeLayout<Range>;
    using Element = Range::value_type;
    const Place length = place + Layout::kLengthWord * sizeof(void*);
    // The code may write through a span of what is not const.
    if constexpr (!kIsSpan<Range> || std::is_const_v<std::remove_reference_t<typename Range::reference>>) {
      const Place elements = AddNode<Element>(key.count());
      const std::uint64_t start = std::uint64_t{elements.node} << 32;
      const std::size_t bytes = key.count() * sizeof(Element);
      Write(place + Layout::kDataWord * sizeof(void*), FactKind::kPointer, start);
      AddEach<Element>(key, elements);
      if (Layout::kHasTerminator) Write(elements + bytes, FactKind::kNumber1, 0);
      if (Layout::kLengthIsEndPointer && bytes <= UINT32_MAX) Write(length, FactKind::kPointer, start + bytes);
    }
    // A span of a fixed extent holds no length.
    if (!Layout::kLengthIsEndPointer && sizeof(Range) > sizeof(void*)) Write(length, FactKind::kNumber8, key.count());
  }

  template <class Element>
  void AddEach(Node key, Place place) {
    if constexpr (Number<Element>) {
      if (key.count() == 0) return;
      Write(place, FactKind::kBytes, key.count() * sizeof(Element));
      nodes_[place.node].insert(nodes_[place.node].end(), key.body(), key.end());
    } else {
      const Word* next = key.body();
      for (std::size_t i = 0; i < key.count(); ++i)
        Add<Element>(Node(std::exchange(next, Node(next).end())), place + i * sizeof(Element));
    }
  }

  template <class T>
  Place AddNode(std::size_t count) {
    std::vector<std::string>& names = result_.notes.type_names;
    auto name = std::find(names.begin(), names.end(), TypeName<T>());
    if (name == names.end()) name = names.emplace(name, TypeName<T>());
    result_.notes.type_of_node.push_back(static_cast<std::uint32_t>(name - names.begin()));
    result_.notes.element_bytes.push_back(count > 1 ? static_cast<std::uint32_t>(sizeof(T)) : 0);
    nodes_.emplace_back();
    const Place start{nodes_.size() - 1, 0};
    Write(start, FactKind::kNode, count);
    return start;
  }

  void Write(Place place, FactKind kind, std::uint64_t value) {
    nodes_[place.node].push_back(Fact::Head(kind, static_cast<std::ptrdiff_t>(place.offset)));
    nodes_[place.node].push_back(value);
  }

  std::vector<std::vector<std::uint64_t>> nodes_;
  ConstantFacts result_;
};

/// Returns the facts of any constant that the caller passes as a `T`. Only a graph has `notes`.
template <class T>
ConstantFacts FactsOfConstant(Node key, [[maybe_unused]] const GraphNotes* notes) {
  if constexpr (GraphRoot<T>) {
    return {{key.body(), key.end()}, *notes};
  } else {
    return FactsOfKey::Of<T>(key);
  }
}

}  // namespace hotforge::detail
