// A query engine's WHERE clause: an expression that exists only at run time is interpreted at first, and compiled
// once it is used again.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/from_ir.hpp>
#include <hotforge/hotforge.hpp>
#include <random>
#include <vector>

enum class Op : std::uint8_t { kColumn, kLiteral, kAdd, kLess, kAnd, kOr };

struct Expression {
  Op op;
  std::int64_t value = 0;  // A column's number, or a literal.
  std::vector<Expression> operands{};
};

constexpr bool IsLeaf(Op op) { return op == Op::kColumn || op == Op::kLiteral; }

// The whole tree is the key, written in prefix order.
template <>
struct hotforge::ParamTraits<Expression> {
  static void Encode(KeySink auto& sink, const Expression& expression) {
    sink.Value(expression.op);
    if (IsLeaf(expression.op)) sink.Value(expression.value);
    for (const Expression& operand : expression.operands) Encode(sink, operand);
  }
};

namespace {

using Table = hotforge::View<const std::int64_t, 2>;  // Columns by rows.

std::int64_t Evaluate(const Expression& expression, Table table, std::int64_t row) {
  if (expression.op == Op::kLiteral) return expression.value;
  if (expression.op == Op::kColumn) return table.data[expression.value * table.extents[1] + row];
  const std::int64_t a = Evaluate(expression.operands[0], table, row);
  const std::int64_t b = Evaluate(expression.operands[1], table, row);
  switch (expression.op) {
    case Op::kAdd: return a + b;
    case Op::kLess: return a < b ? 1 : 0;
    case Op::kAnd: return a & b;
    default: return a | b;
  }
}

std::int64_t Interpret(const Expression& where, Table table) {
  std::int64_t count = 0;
  for (std::int64_t row = 0; row < table.extents[1]; ++row) count += Evaluate(where, table, row);
  return count;
}

llvm::Value* EmitExpression(hotforge::cpu::FunctionBuilder& f, hotforge::KeyReader& key, llvm::Value* row) {
  llvm::IRBuilder<>& ir = f.ir();
  const auto op = key.Value<Op>();
  if (IsLeaf(op)) {
    llvm::Value* value = llvm::ConstantInt::getSigned(ir.getInt64Ty(), key.Value<std::int64_t>());
    if (op == Op::kLiteral) return value;
    llvm::Value* index = ir.CreateAdd(ir.CreateMul(value, f.Extent(1, 1)), row);
    return ir.CreateLoad(ir.getInt64Ty(), ir.CreateGEP(ir.getInt64Ty(), f.Data(1), index));
  }
  llvm::Value* a = EmitExpression(f, key, row);
  llvm::Value* b = EmitExpression(f, key, row);
  switch (op) {
    case Op::kAdd: return ir.CreateAdd(a, b);
    case Op::kLess: return ir.CreateZExt(ir.CreateICmpSLT(a, b), ir.getInt64Ty());
    case Op::kAnd: return ir.CreateAnd(a, b);
    default: return ir.CreateOr(a, b);
  }
}

void EmitCount(hotforge::cpu::FunctionBuilder& f) {
  llvm::IRBuilder<>& ir = f.ir();
  const auto block = [&] { return llvm::BasicBlock::Create(ir.getContext(), "", &f.function()); };
  llvm::BasicBlock* start = ir.GetInsertBlock();
  llvm::BasicBlock* test = block();
  llvm::BasicBlock* body = block();
  llvm::BasicBlock* done = block();
  ir.CreateBr(test);

  ir.SetInsertPoint(test);
  llvm::PHINode* row = ir.CreatePHI(ir.getInt64Ty(), 2);
  llvm::PHINode* count = ir.CreatePHI(ir.getInt64Ty(), 2);
  row->addIncoming(ir.getInt64(0), start);
  count->addIncoming(ir.getInt64(0), start);
  ir.CreateCondBr(ir.CreateICmpSLT(row, f.Extent(1, 1)), body, done);

  ir.SetInsertPoint(body);
  hotforge::KeyReader key = f.spec().Reader(0);
  count->addIncoming(ir.CreateAdd(count, EmitExpression(f, key, row)), body);
  row->addIncoming(ir.CreateNSWAdd(row, ir.getInt64(1)), body);
  ir.CreateBr(test);

  ir.SetInsertPoint(done);
  ir.CreateRet(count);
}

}  // namespace

int main() {
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value(), hotforge::Lazy{.compile_first_call = false});
  auto count_where =
      cache.Define<std::int64_t(Expression, Table)>("count", hotforge::cpu::FromIr(EmitCount), Interpret);

  constexpr std::int64_t kRows = 1'000'000;
  std::vector<std::int64_t> cells(3 * kRows);
  std::minstd_rand random(1);
  for (std::int64_t& cell : cells) cell = static_cast<std::int64_t>(random() % 1000);
  const Table table{cells.data(), {3, kRows}};

  // WHERE c0 + c1 < 700 AND 250 < c2
  const Expression sum{Op::kAdd, 0, {{Op::kColumn, 0}, {Op::kColumn, 1}}};
  const Expression where{
      Op::kAnd,
      0,
      {{Op::kLess, 0, {sum, {Op::kLiteral, 700}}}, {Op::kLess, 0, {{Op::kLiteral, 250}, {Op::kColumn, 2}}}}};

  bool agree = true;
  for (const char* how : {"interpreted", "compiled and run", "run"}) {
    const auto start = std::chrono::steady_clock::now();
    const std::int64_t rows = count_where(where, table).value();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    std::printf("%ld rows in %6.2f ms: %s\n", rows, time.count(), how);
    agree = agree && rows == Interpret(where, table);
  }
  const hotforge::Stats stats = cache.Stats();
  return agree && stats.fallbacks == 1 && stats.compiles == 1 && stats.hits == 1 ? 0 : 1;
}
