// Runs the specializer alone, on small modules of IR. Each entry takes a pointer to the root of its graph first.
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

#include <hotforge/detail/key/walked_graph.hpp>

#include "base/pass_runner.hpp"
#include "cpu_support.hpp"
#include "specialize/constant_arguments.hpp"

namespace test::specializing {
namespace {

/// Its members are at the offsets 0, 8, 16 and 24.
struct Item {
  long value = 0;
  const Item* left = nullptr;
  const Item* right = nullptr;
  long unlisted = 0;

  friend void HotforgeConstants(hotforge::Constants& keep, const Item& item) {
    keep(item.value, item.left, item.right);
  }
};

/// Returns the entry as it is afterwards.
std::string Specialized(const std::string& text, const auto& constant, std::size_t budget = 40'000) {
  const cpu::Options options{.max_specialized_instructions = budget};
  cpu::detail::Workspace workspace(cpu::detail::DescribeTarget("", {}).value(), options);
  llvm::SMDiagnostic problem;
  const auto& module = workspace.module = llvm::parseAssemblyString(text, problem, workspace.context);
  REQUIRE_MESSAGE(module != nullptr, problem.getMessage().str());
  const hotforge::detail::WalkedGraph graph(constant, SIZE_MAX);
  workspace.SetTarget();
  cpu::detail::Request request;
  request.slots.push_back({.facts = {graph.words().begin(), graph.words().end()}, .notes = graph.Notes()});
  request.arguments.push_back({.is_constant = true, .is_graph = true, .scalar = {}});
  request.declaration.parameters.resize(module->getFunction("entry")->arg_size());
  cpu::detail::HostCode host;
  const auto pass = cpu::detail::SpecializerFor(workspace, request, options, host);
  pass->Run(*module->getFunction("entry"));
  pass->Finish(*module->getFunction("entry"), cpu::detail::PassRunner(workspace).function_analyses());
  std::string printed;
  llvm::raw_string_ostream out(printed);
  REQUIRE_MESSAGE(!llvm::verifyModule(*module, &out), printed);
  out << *module->getFunction("entry");
  return printed;
}

std::size_t Count(const std::string& text, const std::string& part) { return llvm::StringRef(text).count(part); }

const std::string kSumOfTree = R"(
declare void @visit(i64)
define void @walk(ptr %item) {
  %none = icmp eq ptr %item, null
  br i1 %none, label %done, label %more
more:
  %value = load i64, ptr %item
  call void @visit(i64 %value)
  %at_left = getelementptr i8, ptr %item, i64 8
  %left = load ptr, ptr %at_left
  call void @walk(ptr %left)
  br label %done
done:
  ret void
}
define void @entry(ptr %root) {
  call void @walk(ptr %root)
  ret void
})";

TEST_CASE("recursion over a chain is unrolled, and over a cycle it stays a call") {
  Item last{.value = 3};
  const Item middle{2, &last};
  const Item first{1, &middle};
  const std::string chain = Specialized(kSumOfTree, first);
  for (const char* call : {"@visit(i64 1)", "@visit(i64 2)", "@visit(i64 3)"}) CHECK(Count(chain, call) == 1);
  CHECK_LACKS(chain, "load");
  last.left = &middle;
  const std::string cycle = Specialized(kSumOfTree, first);
  CHECK(Count(cycle, "@visit(") == 1);
  CHECK_SAYS(cycle, "(ptr poison, ptr %root)");
}

TEST_CASE("past the budget, a call goes to the function as it was, with the node's real address") {
  std::vector<Item> items(20);
  for (std::size_t i = 1; i < items.size(); ++i) items[i - 1].left = &items[i];
  const std::string entry = Specialized(kSumOfTree, items[0], 40);
  CHECK(Count(entry, "@visit(") > 1);
  CHECK(Count(entry, "@visit(") == Count(entry, "!invariant.load"));
  CHECK_SAYS(entry, "call void @walk(ptr %");
}

TEST_CASE("a member that is not listed is read and written in place, and a write to a listed one gets it a guard") {
  const auto writing_at = [](int offset) {
    const Item child{};
    return Specialized(R"(
define i64 @entry(ptr %root) {
  %at_left = getelementptr i8, ptr %root, i64 8
  %left = load ptr, ptr %at_left
  %place = getelementptr i8, ptr %left, i64 )" +
                           std::to_string(offset) + R"(
  store i16 1, ptr %place
  %value = load i64, ptr %left
  ret i64 %value
})",
                       Item{0, &child});
  };
  CHECK_SAYS(writing_at(24), "store i16 1");
  for (const int offset : {-2, 8, 24}) CHECK_LACKS(writing_at(offset), ".resume(");
  for (const int offset : {-1, 0, 7}) CHECK_SAYS(writing_at(offset), ".resume(");
}

std::string Comparing(const auto& constant, int first, int second) {
  return Specialized(R"(
define i1 @entry(ptr %root) {
  %at_a = getelementptr i8, ptr %root, i64 )" +
                         std::to_string(first) + R"(
  %at_b = getelementptr i8, ptr %root, i64 )" +
                         std::to_string(second) + R"(
  %a = load ptr, ptr %at_a
  %b = load ptr, ptr %at_b
  %same = icmp eq ptr %a, %b
  ret i1 %same
})",
                     constant);
}

struct Ranges {
  std::vector<int> list;
  const Item* none = nullptr;
  friend void HotforgeConstants(hotforge::Constants& keep, const Ranges& ranges) { keep(ranges.list, ranges.none); }
};

TEST_CASE("pointers are compared only where the key has the answer") {
  const Item a{};
  const Item b{};
  CHECK_SAYS(Comparing(Item{0, &a, &a}, 8, 16), "ret i1 true");
  CHECK_SAYS(Comparing(Item{0, &a, nullptr}, 8, 16), "ret i1 false");
  CHECK_SAYS(Comparing(Item{0, &a, &b}, 8, 16), "icmp");
  CHECK_SAYS(Comparing(Ranges{}, 0, 8), "ret i1 true");
  // These ask whether an empty vector's data is null, and whether a vector is full.
  CHECK_SAYS(Comparing(Ranges{}, 0, 24), "icmp");
  CHECK_SAYS(Comparing(Ranges{{1}}, 8, 16), "icmp");
}

// Each word is an amount to add, or if it is negative, a jump backwards that is taken while the sum is odd.
const std::string kLoopOverWords = R"(
declare void @add(i32)
define void @entry(ptr %root, ptr %odd) {
start:
  %code = load ptr, ptr %root
  br label %step
step:
  %pc = phi i32 [0, %start], [%following, %plain], [%chosen, %jump]
  %at = getelementptr i32, ptr %code, i32 %pc
  %word = load i32, ptr %at
  %following = add i32 %pc, 1
  %ends = icmp eq i32 %word, 0
  br i1 %ends, label %done, label %decode
decode:
  %jumps = icmp slt i32 %word, 0
  br i1 %jumps, label %jump, label %plain
plain:
  call void @add(i32 %word)
  br label %step
jump:
  %taken = load volatile i1, ptr %odd
  %target = add i32 %pc, %word
  %chosen = select i1 %taken, i32 %target, i32 %following
  br label %step
done:
  ret void
})";

TEST_CASE("a bytecode loop becomes the program's own control flow") {
  const std::string entry = Specialized(kLoopOverWords, Ranges{{5, 6, -1, 7, 0}});
  for (const char* call : {"@add(i32 5)", "@add(i32 6)", "@add(i32 7)"}) CHECK(Count(entry, call) == 1);
  CHECK(Count(entry, "br i1") == 1);
  CHECK_SAYS(entry, "freeze");
  CHECK_LACKS(entry, "load i32");
}

TEST_CASE("a loop that would pass the budget is unrolled as far as it fits") {
  std::vector<int> words(500, 9);
  words.back() = 0;
  const std::string tight = Specialized(kLoopOverWords, Ranges{words}, 200);
  CHECK(Count(tight, "@add(i32 9)") > 20);
  CHECK(Count(tight, "@add(i32 9)") < 100);
  CHECK(Count(tight, "@add(i32 %") == 1);
  CHECK(Count(Specialized(kLoopOverWords, Ranges{words}), "@add(") == 499);
}

TEST_CASE("a callee has its own copy of a byval argument") {
  const std::string entry = Specialized(R"(
define i64 @clear(ptr byval([4 x i64]) %item) {
  store i64 0, ptr %item
  %value = load i64, ptr %item
  ret i64 %value
}
define i64 @entry(ptr %root) {
  %cleared = call i64 @clear(ptr byval([4 x i64]) %root)
  %value = load i64, ptr %root
  %sum = add i64 %cleared, %value
  ret i64 %sum
})",
                                        Item{.value = 7});
  CHECK_LACKS(entry, "store i64 0, ptr %root");
  CHECK_SAYS(entry, "ret i64 7");
}

struct Padded {
  char tag;
  int operand;
  friend void HotforgeConstants(hotforge::Constants& keep, const Padded& padded) { keep(padded.tag, padded.operand); }
};

TEST_CASE("a struct that is loaded whole gives up its members, but not its padding") {
  const std::string entry = Specialized(R"(
declare void @use(i8, i64, i16)
define void @entry(ptr %root) {
  %whole = load i64, ptr %root
  %tag = trunc i64 %whole to i8
  %operand = ashr i64 %whole, 32
  %with_padding = trunc i64 %whole to i16
  call void @use(i8 %tag, i64 %operand, i16 %with_padding)
  ret void
})",
                                        Padded{4, -9});
  CHECK_SAYS(entry, "@use(i8 4, i64 -9, i16 %");
}

}  // namespace
}  // namespace test::specializing
