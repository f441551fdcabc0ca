#include <boost/hana/define_struct.hpp>
#include <hotforge/constants.hpp>
#include <hotforge/detail/build/identity.hpp>

#include "allocations.hpp"
#include "fake.hpp"

namespace test::graphs {
namespace {

using hotforge::Constants;

int One() { return 1; }
int Two() { return 2; }

struct Link {
  virtual ~Link() = default;
  int value = 0;
  const Link* next = nullptr;
  const Link* other = nullptr;
  int (*function)() = nullptr;
  std::vector<short> numbers;
  std::string name;
  long unlisted = 0;

  friend void HotforgeConstants(Constants& keep, const Link& link) {
    keep(link.value, link.next, link.other, link.function, link.numbers, link.name);
  }
};
struct OtherLink : Link {};

std::vector<Link> Chain(std::size_t length) {
  std::vector<Link> links(length);
  for (std::size_t i = 1; i < length; ++i) links[i - 1].next = &links[i];
  return links;
}

template <class T>
Specialization KeyOf(const T& constant) {
  return hotforge::Signature<void(Const<T>)>::Specialize("f", constant).value();
}

struct Plus {};
struct Minus {};
struct Sign {
  std::variant<Plus, Minus> which;
  friend void HotforgeConstants(Constants& keep, const Sign& sign) { keep(sign.which); }
};

TEST_CASE("an empty struct needs no list of members") {
  CHECK(KeyOf(Sign{Plus{}}) == KeyOf(Sign{Plus{}}));
  CHECK(KeyOf(Sign{Plus{}}) != KeyOf(Sign{Minus{}}));
}

TEST_CASE("a graph's key is its listed content, and no address, capacity or other member") {
  std::vector<Link> a = Chain(3);
  std::vector<Link> b = Chain(3);
  b[1].unlisted = 5;
  b[1].numbers.reserve(100);
  b[2].name.reserve(100);
  CHECK(KeyOf(a[0]) == KeyOf(b[0]));
  const std::vector<std::function<void(Link&)>> changes{
      [](Link& link) { link.value = 1; },      [](Link& link) { link.next = nullptr; },
      [](Link& link) { link.function = One; }, [](Link& link) { link.numbers = {0}; },
      [](Link& link) { link.name = "x"; },     [](Link& link) { link.other = &link; }};
  for (const auto& change : changes) {
    b = Chain(3);
    change(b[1]);
    CHECK(KeyOf(a[0]) != KeyOf(b[0]));
  }
  CHECK(KeyOf<Link>(OtherLink()) != KeyOf(Link()));
}

TEST_CASE("two nodes that are one differ from two that are equal, and a cycle ends") {
  std::vector<Link> nodes(3);
  nodes[0].next = nodes[0].other = &nodes[1];
  const Specialization shared = KeyOf(nodes[0]);
  nodes[0].other = &nodes[2];
  CHECK(KeyOf(nodes[0]) != shared);
  nodes[2].next = nodes.data();
  CHECK_SAYS(KeyOf(nodes[0]).ToString(), "f(graph(9 nodes, #");
}

struct Record {
  BOOST_HANA_DEFINE_STRUCT(Record, (int, count), (std::optional<Link>, link));
};

TEST_CASE("a container that holds a type with the hook is a graph too") {
  const std::vector<Link> links = Chain(2);
  CHECK_SAYS(KeyOf(links).ToString(), "graph(");
  CHECK_SAYS(KeyOf(std::span(links)).ToString(), "graph(");
  CHECK_SAYS(KeyOf(std::make_shared<Link>()).ToString(), "graph(");
  CHECK(KeyOf(Record{1, Link()}) != KeyOf(Record{2, Link()}));
  CHECK(KeyOf(Record{1, Link()}) != KeyOf(Record{1, {}}));
  CHECK(KeyOf(links.data()) != KeyOf<const Link*>(nullptr));
}

TEST_CASE("a stored key has no address of a function or a vtable") {
  const auto stored = [](int (*first)(), int (*second)()) {
    std::vector<Link> links = Chain(2);
    links[0].function = first;
    links[1].function = second;
    return hotforge::detail::IdentityOf(KeyOf(links[0]), {}, {}, "");
  };
  CHECK((stored(One, Two) == stored(Two, One)));
  CHECK((stored(One, Two) != stored(One, One)));
}

TEST_CASE("a graph over the limit is refused, and with the limit raised its depth takes no stack") {
  const std::vector<Link> links = Chain(kSanitized ? 200'000 : 1'000'000);
  Cache<FakeBackend> cache;
  CHECK_SAYS(cache.Define<std::int64_t(Const<Link>)>("f", {})(links[0]).status(), "raise max_constant_bytes");
  const auto roomy = cache.Define<std::int64_t(Const<Link>)>("f", {}, {.max_constant_bytes = 1 << 30});
  bool ok = false;
  CancellableThread thread([&] { ok = roomy(links[0]).ok(); }, kSanitized ? 1 << 20 : 64 << 10);
  CHECK_FALSE(thread.JoinAndSayIfCancelled());
  CHECK(ok);
}

TEST_CASE("a hit on a graph allocates nothing") {
  Cache<FakeBackend> cache;
  const auto program = cache.Define<std::int64_t(Const<Link>, hotforge::Widenable<Const<int>>, Const<Link>)>("f", {});
  const std::vector<Link> a = Chain(1000);
  const std::vector<Link> b = Chain(1000);
  for (int call = 0; call < 2; ++call) CHECK(program(a[0], 1, b[0]).ok());
  Allocations() = 0;
  const bool ok = program(b[0], 1, a[0]).ok();
  CHECK(Allocations() == 0);
  CHECK(ok);
  CHECK(program.Get(a[0], 1, a[0]).ok());
  CHECK(program.Stats().compiles == 1);
}

TEST_CASE("the room of a large walk is kept only while large graphs come") {
  const std::vector<Link> links = Chain(20'000);
  const auto walk_allocates = [](const Link& first) {
    Allocations() = 0;
    const std::size_t bytes = hotforge::detail::WalkedGraph(first, 64 << 20).words().size_bytes();
    const bool allocated = Allocations() > 0;
    CHECK((first.next == nullptr || bytes > 1 << 20));
    return allocated;
  };
  walk_allocates(links.front());
  for (int round = 0; round < 3; ++round) {
    for (int small = 0; small < 40; ++small) walk_allocates(links.back());
    CHECK_FALSE(walk_allocates(links.front()));
  }
  for (int small = 0; small < 100; ++small) walk_allocates(links.back());
  CHECK(walk_allocates(links.front()));
}

struct ListsAnother {
  friend void HotforgeConstants(Constants& keep, const ListsAnother& /*object*/) {
    static const int kElsewhere = 0;
    keep(kElsewhere);
  }
};

struct ListsACopy {
  const Link* link;
  friend void HotforgeConstants(Constants& keep, const ListsACopy& object) {
    const Link* copy = object.link;
    keep(copy);
  }
};

struct Nested {
  Nested(std::vector<Nested> given) : items(std::move(given)) {}  // NOLINT(google-explicit-constructor)
  std::vector<Nested> items;
  friend void HotforgeConstants(Constants& keep, const Nested& nested) { keep(nested.items); }
};

TEST_CASE("a container is not converted to the type of its elements") {
  const Nested empty(std::vector<Nested>{});
  CHECK_SAYS(KeyOf(Nested(std::vector(2, empty))).ToString(), "graph(4 nodes");
}

TEST_CASE("a hook that lists what is not a member is an error") {
  CHECK_SAYS(hotforge::Signature<void(Const<ListsACopy>)>::Specialize("f", {}).status(), "list only the object's own");
  CHECK_SAYS(hotforge::Signature<void(Const<ListsAnother>)>::Specialize("f", {}).status(),
             "list only the object's own");
}

TEST_CASE("an observer is told which member made a miss") {
  struct Listener : hotforge::Observer {
    void OnBuild(const hotforge::BuildEvent& event) override { why = event.why; }
    std::string why;
  };
  const auto listener = std::make_shared<Listener>();
  Cache cache(FakeBackend(), hotforge::Strict{}, {.observer = listener});
  const auto program = cache.Define<std::int64_t(Const<Link>)>("f", {});
  std::vector<Link> links = Chain(2);
  CHECK(program(links[0]).ok());
  links[1].value = 7;
  CHECK(program(links[0]).ok());
  CHECK_SAYS(listener->why, "f: argument 0, node 1, the member at offset 8 of test::graphs::");
  CHECK_SAYS(listener->why, "Link: 0 -> 7");
  const OtherLink other;
  links[0].next = &other;
  CHECK(program(links[0]).ok());
  CHECK_SAYS(listener->why, "Link -> test::graphs::(anonymous namespace)::OtherLink");
}

struct Reading {
  double wide;
  float narrow;
  friend void HotforgeConstants(hotforge::Constants& keep, const Reading& node) { keep(node.wide, node.narrow); }
};

TEST_CASE("a member that looks like a floating-point number is shown as one") {
  struct Listener : hotforge::Observer {
    void OnBuild(const hotforge::BuildEvent& event) override { why += event.why; }
    std::string why;
  };
  const auto listener = std::make_shared<Listener>();
  const auto program = Cache(FakeBackend(), {.observer = listener}).Define<std::int64_t(Const<Reading>)>("f", {});
  for (const Reading reading : {Reading{2, 0}, {-0.5, 0}, {-0.5, 1}}) CHECK(program(reading).ok());
  CHECK_SAYS(listener->why, "Reading: f64 2 -> f64 -0.5");
  CHECK_SAYS(listener->why, "Reading: 0 -> 1065353216 (f32 1)");
}

}  // namespace
}  // namespace test::graphs
