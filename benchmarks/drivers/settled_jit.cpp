// Jits that have nothing to gain, against their functions; a hit on one word; and the cost of a walk for each node at
// several sizes.
#include <array>
#include <cstdio>
#include <hotforge/cpu/jit.hpp>
#include <hotforge/stable.hpp>
#include <vector>

#include "in_turn.hpp"

namespace {

using hotforge::Const;
using hotforge::Stable;
using hotforge::cpu::Jit;

volatile long input = 3;
volatile long output = 0;

[[gnu::noinline]] long Scale(long x, long factor) { return x * factor; }

/// Its compiled code is the slower, and so loses its trial.
[[gnu::noinline]] long Loser(long x, long factor) {
  for (int i = 0; i < (__builtin_constant_p(factor) ? 200 : 10); ++i) x = x * factor + input;
  return x;
}

/// Its compiled code is that of `Scale`, and far the quicker.
[[gnu::noinline]] long Winner(long x, long factor) {
  for (int i = 0; i < (__builtin_constant_p(factor) ? 0 : 100); ++i) output = input;
  return x * factor;
}

struct Node {
  long limit;
  const Node* low;
  const Node* high;
  friend void HotforgeConstants(hotforge::Constants& keep, const Node& node) { keep(node.limit, node.low, node.high); }
};

std::vector<Node> Tree(std::size_t size) {
  std::vector<Node> nodes(size);
  for (std::size_t i = 0; 2 * i + 2 < size; ++i)
    nodes[i] = {static_cast<long>(i % 7), &nodes[2 * i + 1], &nodes[2 * i + 2]};
  return nodes;
}

[[gnu::noinline]] long Descend(const Node& root, long x) {
  const Node* node = &root;
  while (node->low != nullptr) node = x++ % 7 < node->limit ? node->low : node->high;
  return x + node->limit;
}

using Steps = std::array<char, 32>;

[[gnu::noinline]] long Interpret(const Steps& steps, long x) {
  for (const char* step = steps.data(); *step != 0; ++step) {
    switch (*step) {
      case '+': x += input; break;
      case '*': x *= 3; break;
      case '^': x ^= 5; break;
      case '/': x /= 7; break;
      default: x = -x;
    }
  }
  return x;
}

void Settle(const auto& call) {
  for (int round = 0; round < 3; ++round) {
    for (double spent = 0; spent < 3e8;) spent += 100 * bench::Nanoseconds(call, 100);
    hotforge::cpu::GetJitCache()->Drain();
  }
}

/// Lets `jit` settle, and prints its time against the function's. A mean counts the gate's rare second looks too.
void Compare(const char* what, const auto& jit, const auto& function) {
  const auto call_jit = [&] { output = jit(); };
  const auto call_function = [&] { output = function(); };
  const auto compiles = hotforge::cpu::GetJitCache()->Stats().compiles;
  Settle(call_jit);
  const auto times = static_cast<long>(5e7 / bench::Nanoseconds(call_function, 10'000));
  double of_jit = 1e18;
  double of_function = 1e18;
  for (int round = 0; round < 7; ++round) {
    of_jit = std::min(of_jit, bench::Nanoseconds(call_jit, times));
    of_function = std::min(of_function, bench::Nanoseconds(call_function, times));
  }
  std::printf("%-36s %7.1f ns, function %7.1f ns, compiles %d: %5.2f of the allowed\n", what, of_jit, of_function,
              static_cast<int>(hotforge::cpu::GetJitCache()->Stats().compiles - compiles),
              of_jit / (1.03 * of_function + 3));
}

/// Each contender is written into the timed loop, as it would be in its caller.
void CompareHits() {
  long (*volatile const opaque)(long, long) = Scale;
  const auto bare = [code = opaque] { output = code(input, input); };
  const auto compare = [&](const char* what, const auto& call) {
    const auto hit = [&]() __attribute__((always_inline)) { output = call(); };
    Settle(hit);
    std::printf("A hit on one word, %-12s / bare indirect call: %5.2f  at most 2.5\n", what,
                bench::RatioInTurn(hit, bare));
  };
  const Jit<long(long, Const<long>), Winner> jit;
  compare("Jit", [&]() __attribute__((always_inline)) { return jit(input, input); });
  compare("Jit::Bind", [bound = jit.Bind(3L)]() __attribute__((always_inline)) { return bound(input); });
  const auto program =
      hotforge::cpu::GetJitCache()->Define<long(long, Const<long>)>("winner", hotforge::cpu::FromKernel<Winner>());
  compare("program", [&]() __attribute__((always_inline)) { return *program(input, input); });
  compare("Lease", [lease = *program.Get(0, 3)]() __attribute__((always_inline)) { return lease(input, input); });
}

void CompareWalks() {
  const auto walk_of = [](const std::vector<Node>& nodes) {
    return [&] { return hotforge::detail::WalkedGraph(nodes[0], 64 << 20).words().size_bytes(); };
  };
  const std::vector<Node> small = Tree(4095);
  for (const std::size_t size : {8191U, 16'383U, 32'767U, 65'535U}) {
    const std::vector<Node> nodes = Tree(size);
    const double ratio = bench::RatioInTurn(walk_of(nodes), walk_of(small));
    std::printf("A walk of %4zu KiB against one of %zu KiB, for each node: %5.2f\n", walk_of(nodes)() >> 10,
                walk_of(small)() >> 10, ratio * static_cast<double>(small.size()) / static_cast<double>(size));
  }
}

}  // namespace

int main() {
  std::printf("A settled Jit is allowed 1.03 of its function's time, plus 3 ns\n");
  const Jit<long(long, Const<long>), Scale> scale;
  const auto scale_plainly = [] { return Scale(input, input); };
  Compare("A tiny function", [&] { return scale(input, input); }, scale_plainly);
  Compare("A tiny function, bound", [bound = scale.Bind(5L)] { return bound(input); }, scale_plainly);

  const Jit<long(long, Const<long>), Loser> loser;
  const auto lose_plainly = [] { return Loser(input, input); };
  Compare("A lost trial", [&] { return loser(input, input); }, lose_plainly);
  Compare("A lost trial, bound", [bound = loser.Bind(5L)] { return bound(input); }, lose_plainly);

  const std::vector<Node> small = Tree(31);
  const std::vector<Node> huge = Tree(32'767);
  const Jit<long(Const<Node>, long), Descend> listed;
  const auto in_small = [&] { return Descend(small[0], input); };
  const auto in_huge = [&] { return Descend(huge[0], input); };
  Compare("A small graph", [&] { return listed(small[0], input); }, in_small);
  Compare("A small graph, bound", [bound = listed.Bind(small[0])] { return bound(input); }, in_small);
  Compare("A huge graph", [&] { return listed(huge[0], input); }, in_huge);
  Compare("A huge graph, bound", [bound = listed.Bind(huge[0])] { return bound(input); }, in_huge);
  const Jit<long(Stable<Node>, long), Descend> stable;
  Compare("A huge graph, Stable", [&] { return stable(huge[0], input); }, in_huge);

  // Both forms have code, but whichever is hinted for the address, its first guard fails at every other call.
  const std::array<Steps, 2> forms{{{"+*^-+*^-*+^-+^*-+*^-*+^-"}, {"-^+*-^+*^-*+*-+^-^+*^-*+"}}};
  const Jit<long(Stable<Steps>, long), Interpret> interpret;
  for (const Steps& form : forms) Settle([&] { output = interpret(form, input); });
  Steps steps{};
  std::size_t turn = 0;
  const auto next = [&]() -> const Steps& { return steps = forms[++turn % 2]; };
  Compare(
      "Two forms in turn at one address", [&] { return interpret(next(), input); },
      [&] { return Interpret(next(), input); });
  CompareHits();
  CompareWalks();
}
