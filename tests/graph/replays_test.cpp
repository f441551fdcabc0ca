// A walk that replays the last must give what a fresh one would.
#include <algorithm>
#include <array>
#include <hotforge/constants.hpp>
#include <hotforge/detail/key/walked_graph.hpp>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <variant>
#include <vector>

#include "checks.hpp"

namespace test::replays {
namespace {

using hotforge::detail::GraphWalk;
using hotforge::detail::MemberFacts;

int hooks_run = 0;

struct Shape {
  virtual ~Shape() = default;
  friend void HotforgeConstants(hotforge::Constants& /*keep*/, const Shape& /*shape*/) {}
};
struct Square : Shape {};

/// Has a member of each kind. What its hook lists depends on members that are not listed.
struct Part {
  int number = 0;
  const Part* link = nullptr;
  std::unique_ptr<Part> owned;
  std::unique_ptr<Shape> shape;
  std::string text;
  std::vector<short> numbers;
  std::vector<const Part*> links;
  std::optional<int> maybe;
  std::variant<int, float> either;
  std::array<int, 4> array{};
  const int* elements = nullptr;
  std::size_t count = 0;
  bool lists_number = true;
  bool word_is_pointer = false;
  union {
    std::uintptr_t bits = 0;
    const Part* pointer;
  };

  friend void HotforgeConstants(hotforge::Constants& keep, const Part& part) {
    ++hooks_run;
    keep(part.link, part.owned, part.shape, part.text, part.numbers, part.links, part.maybe, part.either, part.array);
    keep.Array(part.elements, part.count);
    part.word_is_pointer ? keep(part.pointer) : keep(part.bits);
    if (part.lists_number) keep(part.number);
  }
};

void Change(Part& part, const Part& other, std::minstd_rand& random) {
  const auto small = static_cast<int>(random() % 3);
  const auto size = static_cast<std::size_t>(small);
  switch (random() % 16) {
    case 0: part.number = small; break;
    case 1: part.link = small != 0 ? &other : nullptr; break;
    case 2: part.owned = small != 0 ? std::make_unique<Part>() : nullptr; break;
    case 3: part.shape.reset(), part.shape = small != 0 ? std::make_unique<Square>() : std::make_unique<Shape>(); break;
    case 4: part.text.assign(size * 9, static_cast<char>('a' + random() % 2)); break;
    case 5: part.numbers.assign(size, static_cast<short>(random() % 2)); break;
    case 6: part.links.assign(size, &other); break;
    case 7: part.maybe = small != 0 ? std::optional(small) : std::nullopt; break;
    case 8: small != 0 ? void(part.either = 0) : void(part.either = 0.0F); break;
    case 9: part.array.at(size) ^= 1; break;
    case 10: part.elements = other.array.data(); break;
    case 11: part.count = size; break;
    case 12: part.lists_number = !part.lists_number; break;
    case 13: part.word_is_pointer = !part.word_is_pointer; break;
    case 14: part.pointer = &other; break;
    default: break;
  }
}

TEST_CASE("after any change to a graph, a walk gives the facts and the digest of a fresh one") {
  std::minstd_rand random(11);
  std::array<Part, 4> parts;
  GraphWalk kept;
  int replays = 0;
  for (int round = 0; round < 5000; ++round) {
    Part& changed = parts.at(random() % parts.size());
    Change(changed, parts.at(random() % parts.size()), random);
    const Part* const root = &parts.at(round % 50 == 0 ? 1 : 0);
    const std::size_t most_bytes = round % 37 == 0 ? 400 : 1 << 20;
    GraphWalk fresh;
    hooks_run = 0;
    MemberFacts::Walk(fresh, root, most_bytes);
    const int in_one_walk = std::exchange(hooks_run, 0);
    MemberFacts::Walk(kept, root, most_bytes);
    replays += hooks_run == in_one_walk ? 1 : 0;
    REQUIRE(kept.fault() == fresh.fault());
    if (fresh.fault() != hotforge::detail::WalkFault::kNone) continue;
    REQUIRE((std::ranges::equal(kept.words(), fresh.words()) && kept.Digest() == fresh.Digest()));
    REQUIRE(std::ranges::equal(kept.nodes(), fresh.nodes()));
  }
  CHECK((replays > 1000 && replays < 4500));
}

TEST_CASE("graphs that are used in turn keep a walk each") {
  const std::array<Part, 3> parts{};
  std::array<const std::uint64_t*, 3> words{};
  for (int round = 0; round < 100; ++round) {
    for (std::size_t i = 0; i < parts.size(); ++i)
      words.at(i) = hotforge::detail::WalkedGraph(parts.at(i), 1 << 20).words().data();
  }
  CHECK((words[0] != words[1] && words[1] != words[2] && words[0] != words[2]));
}

}  // namespace
}  // namespace test::replays
