// muparser, a stack machine for formulas. Its bytecode and its loop for one row are private, so the race with `Const`
// needs -fno-access-control. The public call for many rows will not do, since it parses the formula again each time.

#include <muParser.h>

#include <memory>
#include <span>

#include "samples.hpp"

namespace engines {

std::shared_ptr<const mu::Parser> Parse(const char* formula, double* x, double* y, double* z) {
  const auto parser = std::make_shared<mu::Parser>();
  parser->DefineVar("x", x);
  parser->DefineVar("y", y);
  parser->DefineVar("z", z);
  parser->SetExpr(formula);
  parser->Eval();  // The first call makes the bytecode.
  return parser;
}

double Eval(const mu::Parser& parser) { return parser.Eval(); }

void EvalRows(const mu::Parser& parser, std::span<double> results) {
  for (int row = 0; double& result : results) result = parser.ParseCmdCodeBulk(row++, 0);
}

}  // namespace engines

#ifndef BASELINE
#include "race.hpp"

namespace mu {

void HotforgeConstants(hotforge::Constants& keep, const SToken& token) {
  keep(token.Cmd);
  if (token.Cmd == cmVAL || token.Cmd == cmVARMUL) keep(token.Val.data, token.Val.data2);
  if (token.Cmd == cmIF || token.Cmd == cmELSE) keep(token.Oprt.offset);
  if (token.Cmd == cmFUNC) {
    keep(token.Fun.argc, token.Fun.cb._pRawFun);
    if (token.Fun.cb._pUserData == nullptr) keep.Object<char>(token.Fun.cb._pUserData);
  }
}

void HotforgeConstants(hotforge::Constants& keep, const Parser& parser) {
  keep(parser.m_vRPN.m_vRPN, parser.m_nFinalResultIdx);
}

}  // namespace mu

namespace engines {
namespace {

void RaceFormula(const std::string& name, const char* formula, const WithConst& in_bulk, const WithStable& by_row) {
  constexpr std::size_t kRows = 4000;
  std::vector<double> xs = MakeNumbers(kRows, 1), ys = MakeNumbers(kRows, 2), zs = MakeNumbers(kRows, 3);
  Race<EvalRows, double>(
      name + ", in bulk", kRows, *Parse(formula, xs.data(), ys.data(), zs.data()),
      *Plain(Parse)(formula, xs.data(), ys.data(), zs.data()), [](const auto& eval, auto results) { eval(results); },
      in_bulk);

  double x = 0, y = 0, z = 0;
  const auto each_row = [&](const auto& eval, auto results) {
    for (std::size_t row = 0; row < kRows; ++row) {
      x = xs[row];
      y = ys[row];
      z = zs[row];
      results[row] = eval();
    }
  };
  Race<Eval, double>(name + ", Eval", kRows, *Parse(formula, &x, &y, &z), *Plain(Parse)(formula, &x, &y, &z), each_row,
                     by_row);
}

}  // namespace
}  // namespace engines

int main() {
  engines::RaceFormula("muparser arithmetic", "(x-y)*(z+x)/(z+4)+y*z*x-2*y+x^2", {"20"}, {"2.5"});
  engines::RaceFormula("muparser functions", "x>z ? sqrt(x*y)-abs(z-y) : min(x,y,z)+max(y,z)", {}, {});
}
#endif
