#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <vector>

#include "instruction.hpp"

namespace dataframe {

/// A tree of operations on a row's columns. It is a plain value.
class Expression {
 public:
  static Expression Column(int number, Type type) { return {type, {Operand::Source::kColumn, number}}; }
  // NOLINTBEGIN(google-explicit-constructor): a number is a literal.
  Expression(int value) : Expression(Type::kInt32, {Operand::Source::kLiteral, value}) {}
  Expression(double value)
      : Expression(Type::kFloat64, {Operand::Source::kLiteral, std::bit_cast<std::int64_t>(value)}) {}
  // NOLINTEND(google-explicit-constructor)

  friend Expression operator+(const Expression& a, const Expression& b) { return {Op::kAdd, a.type_, a, b}; }
  friend Expression operator-(const Expression& a, const Expression& b) { return {Op::kSubtract, a.type_, a, b}; }
  friend Expression operator*(const Expression& a, const Expression& b) { return {Op::kMultiply, a.type_, a, b}; }
  friend Expression operator/(const Expression& a, const Expression& b) { return {Op::kDivide, a.type_, a, b}; }
  friend Expression operator<(const Expression& a, const Expression& b) { return {Op::kLess, Type::kBool, a, b}; }
  friend Expression operator<=(const Expression& a, const Expression& b) {
    return {Op::kLessOrEqual, Type::kBool, a, b};
  }
  friend Expression Equal(const Expression& a, const Expression& b) { return {Op::kEqual, Type::kBool, a, b}; }
  friend Expression operator&(const Expression& a, const Expression& b) { return {Op::kAnd, Type::kBool, a, b}; }
  friend Expression operator|(const Expression& a, const Expression& b) { return {Op::kOr, Type::kBool, a, b}; }
  /// This one jumps over `b` in the rows where `a` is false.
  friend Expression operator&&(const Expression& a, const Expression& b) {
    return {Op::kJumpUnless, Type::kBool, a, b};
  }

  [[nodiscard]] Type type() const { return type_; }

  [[nodiscard]] std::vector<Instruction> Compile() const {
    std::vector<Instruction> code;
    EmitInto(0, code);
    return code;
  }

 private:
  Expression(Type type, Operand leaf) : type_(type), leaf_(leaf) {}
  Expression(Op op, Type type, const Expression& a, const Expression& b)
      : op_(op), type_(type), operands_(std::make_shared<std::vector<Expression>>(std::vector{a, b})) {
    if (a.type_ != b.type_) throw std::invalid_argument("the operands differ in type");
  }

  /// Adds the instructions that leave the value in that slot, and use no lower one.
  void EmitInto(int slot, std::vector<Instruction>& code) const {
    if (slot == kSlots) throw std::length_error("the expression is nested too deeply");
    if (!operands_) return code.push_back({Op::kCopy, type_, slot, leaf_});
    const Expression& a = operands_->front();
    const Expression& b = operands_->back();
    if (op_ != Op::kJumpUnless) return code.push_back({op_, a.type_, slot, a.Emit(slot, code), b.Emit(slot + 1, code)});
    a.EmitInto(slot, code);
    const std::size_t jump = code.size();
    code.push_back({op_, a.type_, 0, {Operand::Source::kSlot, slot}});
    b.EmitInto(slot, code);
    code[jump].target = static_cast<int>(code.size());
  }

  Operand Emit(int slot, std::vector<Instruction>& code) const {
    if (operands_) EmitInto(slot, code);
    return operands_ ? Operand{Operand::Source::kSlot, slot} : leaf_;
  }

  Op op_ = Op::kCopy;
  Type type_;
  Operand leaf_{};
  std::shared_ptr<const std::vector<Expression>> operands_;
};

}  // namespace dataframe
