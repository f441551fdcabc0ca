#pragma once

#include <boost/core/demangle.hpp>
#include <cstddef>
#include <cstdint>
#include <hotforge/constants.hpp>
#include <hotforge/detail/graph/graph_notes.hpp>
#include <hotforge/detail/key/walk_pool.hpp>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

namespace hotforge::detail {

/// A span is passed to compiled code as these two members.
template <class T>
struct SpanRoot {
  const T* data;
  std::size_t size;

  friend void HotforgeConstants(Constants& keep, const SpanRoot& root) {
    keep.Array(root.data, root.size);
    keep(root.size);
  }
};

/// Holds the facts of one argument's graph. The first node is what compiled code gets a pointer to. It is a local
/// variable of one call, and the argument must outlive it.
class WalkedGraph {
 public:
  template <class T>
  WalkedGraph(const T& argument, std::size_t most_bytes)
      : walk_(walk_pool<std::void_t<T>>.Take(RootOf(argument)), {&GiveBack<T>, RootOf(argument)}) {
    if constexpr (kIsSpan<T>) {
      const SpanRoot<typename T::value_type> root{argument.data(), argument.size()};
      MemberFacts::Walk(*walk_, &root, most_bytes);
    } else if constexpr (std::is_pointer_v<T>) {
      MemberFacts::Walk(*walk_, argument, most_bytes);
    } else {
      MemberFacts::Walk(*walk_, std::addressof(argument), most_bytes);
    }
  }

  [[nodiscard]] std::span<const std::uint64_t> words() const { return walk_->words(); }
  [[nodiscard]] std::span<const GraphWalk::Node> nodes() const { return walk_->nodes(); }
  [[nodiscard]] std::uint64_t Digest() const { return walk_->Digest(); }
  [[nodiscard]] WalkFault fault() const { return walk_->fault(); }

  [[nodiscard]] GraphNotes Notes() const {
    GraphNotes notes;
    std::map<const char*, std::uint32_t> numbers;
    for (const GraphWalk::Node& node : walk_->nodes()) {
      const auto [name, is_mangled] = node.type->name(node.count != 0 ? node.address : nullptr);
      const auto [listed, added] = numbers.try_emplace(name.data(), notes.type_names.size());
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a mangled name has a NUL after it.
      if (added) notes.type_names.push_back(is_mangled ? boost::core::demangle(name.data()) : std::string(name));
      notes.type_of_node.push_back(listed->second);
      notes.element_bytes.push_back(node.count > 1 ? static_cast<std::uint32_t>(node.type->bytes) : 0);
    }
    return notes;
  }

 private:
  struct Lender {
    void operator()(GraphWalk* walk) const { give_back(walk, root); }

    void (*give_back)(GraphWalk*, std::uintptr_t);
    std::uintptr_t root;
  };

  template <class T>
  static void GiveBack(GraphWalk* walk, std::uintptr_t root) {
    walk_pool<std::void_t<T>>.Give(walk, root);
  }

  template <class T>
  static std::uintptr_t RootOf(const T& argument) {
    if constexpr (kIsSpan<T>) {
      return RootOf(argument.data());
    } else if constexpr (std::is_pointer_v<T>) {
      return ~reinterpret_cast<std::uintptr_t>(argument);
    } else {
      return RootOf(std::addressof(argument));
    }
  }

  std::unique_ptr<GraphWalk, Lender> walk_;
};

}  // namespace hotforge::detail
