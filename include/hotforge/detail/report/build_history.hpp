#pragma once

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/key/key_printer.hpp>
#include <hotforge/detail/report/graph_outline.hpp>
#include <hotforge/specialization.hpp>
#include <list>
#include <optional>
#include <string>
#include <vector>

namespace hotforge::detail {

/// Explains why a program was built again, by comparing each new key with its latest ones. It keeps outlines of those
/// keys, since the keys themselves can be large. It is used under the Reporter's lock.
class BuildHistory {
 public:
  /// One dimension or one constant of a key, as it is printed.
  struct Position {
    std::string place;
    std::string value;
    std::size_t digest;  // It tells long values apart where their printed starts agree.
  };
  /// A key's positions. It has one part for each argument: the argument as a whole, and its dimensions or items.
  struct Outline {
    /// One argument, and its dimensions or items.
    struct Part {
      Position whole;
      std::vector<Position> inside;
      std::optional<GraphOutline> graph{};
    };
    std::vector<Part> parts;
  };

  static Outline OutlineOf(const Specialization& spec) {
    Outline outline;
    for (std::size_t i = 0; i < spec.declaration().parameters.size(); ++i) {
      const auto words = KeyAccess::Words(spec, i);
      const std::string place = "argument " + std::to_string(i);
      Outline::Part& part = outline.parts.emplace_back(Outline::Part{PositionOf(place, words), {}});
      const Keyed keyed = spec.declaration().parameters[i].keyed;
      if (keyed == Keyed::kExtents || keyed == Keyed::kStrides) AddDimensions(place, Node(words.data()), part.inside);
      if (keyed == Keyed::kStrides) AddStrides(place, spec.Strides(i), part.inside);
      if (const GraphNotes* notes = KeyAccess::NotesOf(spec, i))
        part.graph.emplace(Node(words.data()).Payload<Word>(), *notes);
      if (keyed == Keyed::kStable)
        part.whole.value = "a form of " + std::to_string(KeyAccess::OutlineOf(spec, i).size() / 2) + " facts";
      if (keyed == Keyed::kDynamic) AddArguments(place, Node(words.data()), part.inside);
    }
    return outline;
  }

  /// Remembers a build, and returns how it differs from the nearest earlier one. The first gets no text.
  std::string Add(Outline outline) {
    std::vector<std::string> nearest;
    std::size_t least = SIZE_MAX;
    for (const Outline& earlier : latest_) {
      std::size_t distance = 0;
      std::vector<std::string> changes = Changes(earlier, outline, distance);
      distance += changes.size();
      if (distance < least) least = distance, nearest = std::move(changes);
    }
    std::string why = nearest.empty() && !latest_.empty() ? "built before, and since evicted or cleared" : "";
    for (std::size_t i = 0; i < std::min(nearest.size(), kMostChanges); ++i) why += (i > 0 ? "; " : "") + nearest[i];
    if (nearest.size() > kMostChanges) why += "; and " + std::to_string(nearest.size() - kMostChanges) + " more";
    latest_.push_front(std::move(outline));
    if (latest_.size() > kMostBuilds) latest_.pop_back();
    return why;
  }

 private:
  static constexpr std::size_t kMostBuilds = 32;
  static constexpr std::size_t kMostChanges = 4;
  static constexpr std::size_t kMostPositions = 256;

  static Position PositionOf(const std::string& place, std::span<const Word> words) {
    return {place, KeyPrinter::Print(words), boost::hash_range(words.begin(), words.end())};
  }

  static void AddDimensions(const std::string& place, Node shape, std::vector<Position>& positions) {
    for (std::size_t d = 0; d < std::min(shape.count(), kMostPositions); ++d) {
      positions.push_back(
          {place + ", dimension " + std::to_string(d), std::to_string(shape.body()[d]), shape.body()[d]});
    }
  }

  static void AddStrides(const std::string& place, const std::vector<std::int64_t>& strides,
                         std::vector<Position>& positions) {
    for (std::size_t d = 0; d < std::min(strides.size(), kMostPositions); ++d) {
      positions.push_back(
          {place + ", stride " + std::to_string(d), std::to_string(strides[d]), WordOfStride(strides[d])});
    }
  }

  static void AddArguments(const std::string& place, Node list, std::vector<Position>& positions) {
    const Word* at = list.body();
    for (std::size_t i = 0; i < list.count() && positions.size() < kMostPositions; ++i, at = Node(at).end()) {
      positions.push_back(PositionOf(place + ", item " + std::to_string(i), {at, Node(at).end()}));
    }
  }

  /// A graph gets one change. The number of its other differences is added to `unlisted`.
  static std::vector<std::string> Changes(const Outline& from, const Outline& to, std::size_t& unlisted) {
    std::vector<std::string> changes;
    const auto compare = [&changes](const Position& a, const Position& b) {
      if (a.digest != b.digest) changes.push_back(a.place + ": " + a.value + " -> " + b.value);
    };
    for (std::size_t i = 0; i < to.parts.size(); ++i) {
      const Outline::Part& a = from.parts[i];
      const Outline::Part& b = to.parts[i];
      const std::size_t before = changes.size();
      for (std::size_t j = 0; a.inside.size() == b.inside.size() && j < a.inside.size(); ++j) {
        compare(a.inside[j], b.inside[j]);
      }
      if (const auto difference = a.graph && b.graph ? a.graph->Compare(*b.graph) : std::nullopt) {
        changes.push_back(a.whole.place + ", " + difference->first);
        unlisted += difference->second - 1;
      }
      if (changes.size() == before) compare(a.whole, b.whole);
    }
    return changes;
  }

  std::list<Outline> latest_;  // The newest comes first, so that it wins a tie.
};

}  // namespace hotforge::detail
