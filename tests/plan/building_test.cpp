#include "plan_support.hpp"

namespace test {
namespace {

std::string Labels(const plan::Layout& layout) {
  std::string labels;
  for (const auto& step : layout.steps) labels += step.label;
  return labels;
}

TEST_CASE_FIXTURE(Host, "a read before any write is an error that names the step, byte by byte") {
  for (const std::size_t filled : {0U, 15U}) {
    CHECK_SAYS(ErrorOf([&](Builder& b) {
                 const auto t = b.Temporary("t", ArrayOf<int>({4}));
                 b.Fill("part", t.Slice(0, filled), 0);
                 b.Copy("early", b.Result("out", 2), t);
                 b.Fill("late", t, 0);
               }),
               R"(plan(_, i32[4], i32[4]): step "early": it reads bytes of "t" before any step writes them)");
  }
  CHECK_SAYS(ErrorOf([&](Builder& b) {
               const auto out = b.Result("out", 2);
               b.Kernel("own", add, Read(out), 1, Write(out));
             }),
             R"(step "own": it reads bytes of "out")");
}

TEST_CASE_FIXTURE(Host, "a cycle names its steps, and compiles no kernel") {
  CHECK_SAYS(ErrorOf([&](Builder& b) {
               const auto t = b.Temporary("t", ArrayOf<int>({4}));
               const auto first = b.Kernel("first", add, Read(b.Parameter("in", 1)), 1, Write(t));
               b.Order(b.Copy("second", b.Result("out", 2), t), first);
             }),
             R"(cycle: step "first" must follow step "second", which must follow step "first")");
  CHECK(add.Stats().compiles == 0);
  CHECK_SAYS(ErrorOf([](Builder& b) {
               const auto only = b.Fill("only", b.Result("out", 2), 0);
               b.Order(only, only);
             }),
             R"(cycle: step "only" must follow step "only")");
  CHECK_SAYS(ErrorOf([](Builder& b) {
               const auto in = b.Parameter("in", 1);
               const auto out = b.Result("out", 2);
               b.Alias(out, in);
               b.Sequence("both", [&] {
                 b.Fill("overwrite", out, 0);
                 b.Copy("read", b.Temporary("t", ArrayOf<int>({4})), in);
               });
             }),
             R"(cycle: step "overwrite" must follow step "read")");
}

TEST_CASE_FIXTURE(Host, "slices out of range and sizes that overflow name the step") {
  for (const auto& slice : {std::pair<std::size_t, std::size_t>{17, 0}, {8, 9}, {SIZE_MAX, 2}, {2, SIZE_MAX}}) {
    CHECK_SAYS(ErrorOf([&](Builder& b) { b.Fill("f", b.Result("out", 2).Slice(slice.first, slice.second), 0); }),
               R"(step "f": "out" has a slice that is out of range)");
  }
  CHECK_SAYS(ErrorOf([](Builder& b) { b.Fill("f", b.Result("out", 2).Slice(0, 20).Slice(0, 4), 0); }), "out of range");
  for (const auto& array : {ArrayOf<int>({1L << 62}), ArrayOf<char>({1L << 32, 1L << 32}), ArrayOf<char>({-1}),
                            ArrayOf<char>({0, -1}), ArrayOf<char>({(1L << 60) + 1})}) {
    CHECK_SAYS(ErrorOf([&](Builder& b) { b.Fill("f", b.Temporary("t", array), 0); }),
               R"(step "f": "t" has a size that)");
    CHECK_SAYS(ErrorOf([&](Builder& b) { b.Temporary("unused", array); }), R"("unused" has a size that)");
  }
  CHECK_SAYS(ErrorOf([](Builder& b) {
               for (const char* name : {"a", "b", "c"}) b.Fill(name, b.Temporary(name, ArrayOf<char>({1L << 59})), 0);
             }),
             R"(step "c")");
  CHECK_SAYS(ErrorOf([](Builder& b) { b.Fill("f", b.Temporary("t", ArrayOf<int>({1}, 12)), 0); }), "power of two");
}

TEST_CASE_FIXTURE(Host, "handles from another plan are refused, though its builder was at the same address") {
  plan::Buffer buffer;
  plan::Step step;
  CHECK_OK(ErrorOf([&](Builder& b) { step = b.Fill("f", buffer = b.Result("out", 2), 0); }));
  CHECK_SAYS(ErrorOf([&](Builder& b) { b.Copy("c", b.Result("out", 2), buffer); }),
             R"(step "c": it uses a buffer from another plan)");
  CHECK_SAYS(ErrorOf([&](Builder& b) { b.Tuple("t", {}, {Read(buffer)}); }), "another plan");
  CHECK_SAYS(ErrorOf([&](Builder& b) { b.Order(b.Fill("f", b.Result("out", 2), 0), step); }), "another plan");
  CHECK_SAYS(ErrorOf([&](Builder& b) { b.Alias(buffer, b.Parameter("in", 1)); }), "of this plan");
}

TEST_CASE_FIXTURE(Host, "a step's arguments are checked against its kernel") {
  const auto with = [&](const std::function<plan::Access(const plan::Buffer&)>& input) {
    return ErrorOf([&](Builder& b) { b.Kernel("k", add, input(b.Parameter("in", 1)), 1, Write(b.Result("out", 2))); });
  };
  CHECK_OK(with([](const auto& in) { return Read(in.Slice(4, 8)); }));
  CHECK_SAYS(with([](const auto& in) { return Read(in.Slice(2, 8)); }), "not aligned");
  CHECK_SAYS(with([](const auto& in) { return Read(in.Reshape({2, 2})); }),
             "a buffer of rank 2 is passed as a View of rank 1");
  CHECK_SAYS(with([](const auto& in) { return Read(in.Reshape({5})); }), "out of its buffer's range");
  CHECK_SAYS(with([](const auto& in) { return Update(in); }), "takes as const");
  CHECK_SAYS(ErrorOf([](Builder& b) { b.Fill("f", b.Parameter("in", 1), 0); }), "is a parameter");
  CHECK_SAYS(ErrorOf([](Builder& b) { b.Copy("c", b.Result("out", 2), b.Parameter("in", 1).Slice(0, 4)); }),
             "different sizes");
  CHECK_SAYS(ErrorOf([](Builder& b) {
               const auto in = b.Parameter("in", 2);
               b.Copy("c", b.Result("out", 2).Slice(4, 8), in.Slice(0, 8));
             }),
             R"(step "c": it copies between ranges that can overlap)");
  CHECK_SAYS(ErrorOf([](Builder& b) { b.Parameter("p", 3); }), R"("p" is not a declared parameter)");
  CHECK_SAYS(ErrorOf([](Builder& b) { b.Parameter("p", 0); }), "which is the Runner");
  CHECK_SAYS(ErrorOf([](Builder& b) { b.Result("out", 2); }), R"(no step writes the result "out")");
  CHECK_SAYS(
      ErrorOf([&](Builder& b) { b.Kernel("k", add, Read(b.Parameter("in", 1)), 1, Read(b.Parameter("other", 2))); }),
      "could write a buffer that is only Read");
  CHECK_SAYS(ErrorOf([](Builder& b) { b.Parameter("p", {1, 0}); }), "Dynamic");
  CHECK_SAYS(ErrorOf([](Builder& b) { b.Value("v", 1); }), "declared as a number");
  CHECK_SAYS(ErrorOf([](Builder& b) { b.Callback("c", nullptr); }), "empty");
}

TEST_CASE_FIXTURE(Host, "a kernel's failure names the step and keeps its code") {
  const absl::Status status =
      ErrorOf([](Builder& b) { b.Kernel("k", KernelOf<void(int*)>(nullptr), Write(b.Result("out", 2))); });
  CHECK(absl::IsUnavailable(status));
  CHECK_SAYS(status, R"(step "k": kernel(_): the compiler is away)");
}

TEST_CASE_FIXTURE(Host, "branches are finished one at a time, unless a sequence or an order says otherwise") {
  const auto branches = [&](bool sequence, bool ordered) {
    return LayoutOf([=](Builder& b) {
             const auto out = b.Result("out", 2);
             const auto x = b.Temporary("x", ArrayOf<char>({1000}));
             const auto y = b.Temporary("y", ArrayOf<char>({1000}));
             const auto fills = [&] {
               b.Fill("X", x, 1);
               b.Fill("Y", y, 2);
             };
             sequence ? void(b.Sequence("s", fills)) : fills();
             const auto copy_x = b.Copy("x", out.Slice(0, 8), x.Slice(0, 8));
             const auto copy_y = b.Copy("y", out.Slice(8, 8), y.Slice(0, 8));
             if (ordered) b.Order(copy_y, copy_x);
           })
        .value();
  };
  const plan::Layout free = branches(false, false);
  CHECK(Labels(free) == "XxYy");
  CHECK((free.unshared_bytes == 2000 && free.peak_bytes == 1000 && free.arena_bytes == 1000));
  CHECK(Labels(branches(false, true)) == "YyXx");
  CHECK(Labels(branches(true, false)) == "sXYxy");
  CHECK(branches(true, false).arena_bytes == 2000);
}

TEST_CASE_FIXTURE(Host, "a tuple's elements live until its last reader, through copies and other tuples") {
  const auto layout = LayoutOf([&](Builder& b) {
    const auto table = [&](const char* name) { return b.Temporary(name, ArrayOf<void*>({1})); };
    const auto element = b.Temporary("element", ArrayOf<int>({4}));
    const auto inner = table("inner");
    const auto outer = table("outer");
    const auto copy = table("copy");
    b.Tuple("1", inner, {Read(element)});
    b.Tuple("2", outer, {Read(inner)});
    b.Copy("3", copy, outer);
    b.Callback("4", [](const auto&) {}, {Write(element)});
    b.Callback("5", [](const auto&) {}, {Read(copy)});
    b.Fill("6", copy, 0);
    b.Callback("7", [](const auto&) {}, {Read(copy)});
  });
  REQUIRE(Labels(*layout).ends_with("567"));
  CHECK(layout->buffers[0].end_step == 5);
  CHECK(layout->buffers[1].end_step == 5);
  CHECK_SAYS(ErrorOf([](Builder& b) {
               b.Tuple("leak", b.Result("out", 2, ArrayOf<void*>({1})), {Read(b.Temporary("t", ArrayOf<int>({1})))});
             }),
             R"(step "leak": it leaves a temporary's address in a result)");
}

TEST_CASE_FIXTURE(Host, "a step follows only the addresses that it reads, and nested copies stay cheap") {
  const auto layout = LayoutOf([](Builder& b) {
    const auto table = b.Temporary("table", ArrayOf<void*>({2}));
    b.Tuple("pack", table, {Write(b.Temporary("spare", ArrayOf<int>({1}))), Read(b.Parameter("in", 1))});
    plan::Buffer last = table.Slice(8, 8);
    for (int depth = 0; depth < 100; ++depth) {
      const auto tuple = b.Temporary("tuple", ArrayOf<void*>({1}));
      b.Tuple("pack", tuple, {Read(last)});
      b.Copy("copy", last = b.Temporary("copy", ArrayOf<void*>({1})), tuple);
    }
    b.Callback("use", [](const auto&) {}, {Read(last)});
  });
  const auto use = std::ranges::find(layout->steps, "use", &plan::Layout::Step::label);
  CHECK((use->reads.size() == 102 && use->writes.empty()));
}

TEST_CASE_FIXTURE(Host, "a crowd of readers makes no cycle where there is none") {
  const auto crowd = [](Builder& b) {
    const auto t = b.Temporary("t", ArrayOf<char>({200}));
    const auto reader = [&] { return b.Copy("read", b.Temporary("u", ArrayOf<char>({200})), t); };
    for (std::size_t i = 0; i < 200; ++i) b.Fill("write", t.Slice(i, 1), 0);
    const plan::Step first = reader();
    b.Order(reader(), first);
  };
  CHECK_OK(ErrorOf(crowd));
}

TEST_CASE_FIXTURE(Host, "a source that catches an exception loses no step silently") {
  const auto after = [](Builder& b) {
    CHECK_THROWS(b.Sequence("s", [] { throw std::runtime_error("no"); }));
    b.Fill("f", b.Result("out", 2), 1);
  };
  CHECK(Run(after, {0}) == Ints{0x01010101});
  struct Unlucky {
    operator int() const { throw std::runtime_error("no"); }  // NOLINT(google-explicit-constructor)
  };
  CHECK_SAYS(ErrorOf([&](Builder& b) {
               CHECK_THROWS(b.Kernel("k", add, Read(b.Parameter("in", 1)), Unlucky(), Write(b.Result("out", 2))));
             }),
             "left a step half declared");
}

TEST_CASE_FIXTURE(Host, "a complex item is aligned as its parts are") {
  const auto program = plans.Define<absl::Status(Runner&, hotforge::Dynamic)>("plan", [](Builder& b) {
    b.Kernel("k", KernelOf<void(hotforge::Dynamic)>([](auto) {}),
             std::vector<plan::Operand>{{b.spec().Arguments(1)[0], Read(b.Parameter("x", {1, 0}))}});
  });
  CHECK_OK(
      program.Get(runner, std::array{hotforge::Argument::Shaped(hotforge::ElementType::kC64, nullptr, {})}).status());
}

TEST_CASE_FIXTURE(Host, "a plan prints its schedule and buffer map, and users' text stays text") {
  const auto layout = LayoutOf([&](Builder& b) {
    const auto t = b.Temporary("a\"]\n\\N&lt;", ArrayOf<int>({4}));
    b.Sequence("outer", [&] { b.Kernel("one", add, Read(b.Parameter("in", 1)), 1, Write(t)); });
    b.Copy("two", b.Result("out", 2), t);
  });
  const std::string table = plan::FormatTable(*layout);
  CHECK_SAYS(table, "plan(_, i32[4], i32[4]), in declared order\n");
  CHECK_SAYS(table, "   1    kernel          16    one <- in -> a\"]\\n\\N&lt;\n");
  CHECK_SAYS(table, "temporary     16       0    1-2  a");
  CHECK_SAYS(table, "arena 16 bytes; peak 16; unshared 16");
  const std::string dot = plan::FormatGraphviz(*layout);
  CHECK_SAYS(dot, R"(b0 [label="a\"]\\n\\N&amp;lt;\ntemporary, 16 bytes at 0"])");
  CHECK_SAYS(dot,
             "subgraph cluster_s0 { label=\"0: outer\\nsequence\"\ns1 [shape=box, label=\"1: one\\nkernel\"]\n}\ns2");
  CHECK_SAYS(dot, "b1 -> s1\ns1 -> b0\nb0 -> s2\ns2 -> b2\n}");
}

TEST_CASE_FIXTURE(Host, "a chain of 50,000 steps builds and runs") {
  constexpr int kSteps = 50'000;
  const auto chain = [&](Builder& b) {
    plan::Buffer last = b.Parameter("in", 1);
    for (int i = 0; i < kSteps; ++i) {
      const auto next = i + 1 < kSteps ? b.Temporary("t", ArrayOf<int>({1})) : b.Result("out", 2);
      b.Kernel("add", add, Read(last), 1, Write(next));
      last = next;
    }
  };
  CHECK(Run(chain, {7}) == Ints{7 + kSteps});
}

}  // namespace
}  // namespace test
