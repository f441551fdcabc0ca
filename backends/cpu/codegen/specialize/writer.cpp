#include "writer.hpp"

#include <llvm/IR/DebugInfoMetadata.h>

#include "body_writer.hpp"

namespace hotforge::cpu::detail::specializer {

std::vector<llvm::Function*> Writer::Write(const Version& root) {
  Declare(root);
  std::vector<llvm::Function*> written;
  while (written.size() < functions_.size()) {
    const auto [version, function] = functions_.begin()[static_cast<std::ptrdiff_t>(written.size())];
    WriteBody(*version, *function, *this);
    written.push_back(function);
  }
  return written;
}

llvm::Function* Writer::FunctionFor(const Version& version) {
  if (llvm::Function* declared = functions_.lookup(&version)) return declared;
  return version.cost < budget_.module ? Declare(version) : nullptr;
}

llvm::Function* Writer::Declare(const Version& version) {
  std::size_t& left = budget_.module;
  left -= std::min(left, version.cost + 1);
  llvm::Function& original = version.original->function();
  llvm::SmallVector<llvm::Type*> parameters(original.getFunctionType()->params());
  parameters.append(memory_.graphs().size(), llvm::PointerType::get(original.getContext(), 0));
  auto* function =
      llvm::Function::Create(llvm::FunctionType::get(original.getReturnType(), parameters, original.isVarArg()),
                             llvm::Function::InternalLinkage, original.getName(), original.getParent());
  function->copyAttributesFrom(&original);
  function->setDSOLocal(true);
  function->setAttributes(AttributesFor(version, original.getAttributes(), static_cast<unsigned>(original.arg_size()),
                                        memory_.graphs().size()));
  if (const llvm::DISubprogram* subprogram = original.getSubprogram()) {
    function->setSubprogram(llvm::MDNode::replaceWithDistinct(subprogram->clone()));
  }
  return functions_[&version] = function;
}

llvm::AttributeList AttributesFor(const Version& version, llvm::AttributeList attributes, unsigned argument_count,
                                  std::size_t roots) {
  llvm::SmallVector<llvm::AttributeSet> of_arguments;
  for (unsigned i = 0; i < argument_count; ++i) {
    const bool is_dropped = i < version.arguments.size() && version.arguments[i].is_rematerializable();
    of_arguments.push_back(is_dropped ? llvm::AttributeSet() : attributes.getParamAttrs(i));
  }
  of_arguments.insert(of_arguments.begin() + version.arguments.size(), roots, {});
  // Residual code reaches nodes through a root, not through the parameters that the `memory` attribute describes.
  llvm::LLVMContext& context = version.original->function().getContext();
  return llvm::AttributeList::get(context, attributes.getFnAttrs().removeAttribute(context, llvm::Attribute::Memory),
                                  attributes.getRetAttrs(), of_arguments);
}

}  // namespace hotforge::cpu::detail::specializer
