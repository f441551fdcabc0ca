#include <hotforge/argument.hpp>
#include <hotforge/cpu/detail/convention.hpp>
#include <hotforge/cpu/from_ir.hpp>
#include <hotforge/detail/base/fail.hpp>
#include <string>

namespace hotforge::cpu {
namespace {

using Form = ValueType::Form;

void Require(bool holds, std::size_t parameter, const std::string& lack) {
  if (!holds) hotforge::detail::ReportMisuse("argument " + std::to_string(parameter) + ' ' + lack);
}

bool ReturnsByAddress(const Specialization& spec) { return !detail::PassesByValue(spec.declaration().result.form); }

}  // namespace

FunctionBuilder::FunctionBuilder(llvm::Function& function, const Specialization& spec)
    : function_(function), spec_(spec), ir_(llvm::BasicBlock::Create(function.getContext(), "entry", &function)) {}

const Parameter& FunctionBuilder::Declared(std::size_t parameter) const {
  Require(parameter < spec_.declaration().parameters.size(), parameter, "is not declared");
  return spec_.declaration().parameters[parameter];
}

llvm::Value* FunctionBuilder::LoadAt(llvm::Type* type, llvm::Value* base, std::size_t offset) {
  return ir_.CreateLoad(type, ir_.CreateConstInBoundsGEP1_64(ir_.getInt8Ty(), base, offset));
}

llvm::Value* FunctionBuilder::Arg(std::size_t parameter) const {
  static_cast<void>(Declared(parameter));
  return function_.getArg(static_cast<unsigned>(parameter) + (ReturnsByAddress(spec_) ? 1 : 0));
}

llvm::Value* FunctionBuilder::Data(std::size_t parameter) {
  const Form form = Declared(parameter).type.form;
  Require(form == Form::kSequence || form == Form::kView, parameter, "has no data: it is no span, string view or View");
  return LoadAt(ir_.getPtrTy(), Arg(parameter), 0);
}

llvm::Value* FunctionBuilder::Size(std::size_t parameter) {
  const Parameter& declared = Declared(parameter);
  Require(declared.type.form == Form::kSequence, parameter, "has no size: it is no span or string view");
  if ((declared.keyed == Keyed::kValue && spec_.IsKnown(parameter)) || declared.keyed == Keyed::kDynamic) {
    return ir_.getInt64(hotforge::detail::Node(hotforge::detail::KeyAccess::Words(spec_, parameter).data()).count());
  }
  return LoadAt(ir_.getInt64Ty(), Arg(parameter), offsetof(detail::Sequence, size));
}

llvm::Value* FunctionBuilder::Extent(std::size_t parameter, std::size_t dimension) {
  const Parameter& declared = Declared(parameter);
  Require(dimension < declared.type.rank, parameter, "is no View with a dimension " + std::to_string(dimension));
  const std::int64_t known =
      declared.keyed == Keyed::kExtents ? spec_.KnownExtents(parameter)[dimension] : kUnknownExtent;
  if (known != kUnknownExtent) return ir_.getInt64(static_cast<std::uint64_t>(known));
  return LoadAt(ir_.getInt64Ty(), Arg(parameter), sizeof(void*) + dimension * sizeof(std::int64_t));
}

llvm::Value* FunctionBuilder::Data(std::size_t parameter, std::size_t item) {
  const std::vector<Argument> arguments = spec_.KnownArguments(parameter);
  Require(item < arguments.size(), parameter, "has no item " + std::to_string(item));
  const bool scalar_constant = arguments[item].binding() == Binding::kConstant && arguments[item].extents().empty();
  Require(!scalar_constant, parameter,
          "has a scalar constant as item " + std::to_string(item) + "; read it from spec()");
  return LoadAt(ir_.getPtrTy(), Data(parameter), item * sizeof(Argument));
}

llvm::Value* FunctionBuilder::Extent(std::size_t parameter, std::size_t item, std::size_t dimension) {
  const std::vector<Argument> arguments = spec_.KnownArguments(parameter);
  Require(item < arguments.size() && dimension < arguments[item].extents().size(), parameter,
          "has no item " + std::to_string(item) + " with a dimension " + std::to_string(dimension) + " in its key");
  const std::int64_t known = arguments[item].extents()[dimension];
  if (known != kUnknownExtent) return ir_.getInt64(static_cast<std::uint64_t>(known));
  llvm::Value* extents = LoadAt(ir_.getPtrTy(), Data(parameter), item * sizeof(Argument) + sizeof(void*));
  return LoadAt(ir_.getInt64Ty(), extents, dimension * sizeof(std::int64_t));
}

llvm::Value* FunctionBuilder::Result() const {
  if (!ReturnsByAddress(spec_)) hotforge::detail::ReportMisuse("the result has no address; return it by value");
  return function_.getArg(0);
}

}  // namespace hotforge::cpu
