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
    RestoreChoices(*function);
    written.push_back(function);
  }
  for (const auto& [original, resume] : resume_functions_) resume->Define();
  return written;
}

ResumeFunction& Writer::ResumeFunctionOf(const Original& original) {
  std::unique_ptr<ResumeFunction>& resume = resume_functions_[&original];
  if (!resume) resume = std::make_unique<ResumeFunction>(original);
  return *resume;
}

llvm::Function* Writer::FunctionFor(const Version& version) {
  if (llvm::Function* declared = functions_.lookup(&version)) return declared;
  return budget_.module > 0 ? Declare(version) : nullptr;
}

llvm::Function* Writer::Declare(const Version& version) {
  std::size_t& left = budget_.module;
  left -= std::min(left, version.cost + 1);
  llvm::Function& original = version.original->function();
  llvm::SmallVector<llvm::Type*> parameters(original.getFunctionType()->params());
  parameters.append(shared_parameters() + version.inputs.objects, llvm::PointerType::get(original.getContext(), 0));
  auto* function =
      llvm::Function::Create(llvm::FunctionType::get(original.getReturnType(), parameters, original.isVarArg()),
                             llvm::Function::InternalLinkage, original.getName(), original.getParent());
  function->copyAttributesFrom(&original);
  function->setDSOLocal(true);
  function->setAttributes(AttributesFor(version, original.getAttributes(), static_cast<unsigned>(original.arg_size())));
  if (const llvm::DISubprogram* subprogram = original.getSubprogram()) {
    function->setSubprogram(llvm::MDNode::replaceWithDistinct(subprogram->clone()));
  }
  return functions_[&version] = function;
}

llvm::AttributeList Writer::AttributesFor(const Version& version, llvm::AttributeList attributes,
                                          unsigned argument_count, unsigned first) const {
  llvm::LLVMContext& context = version.original->function().getContext();
  llvm::SmallVector<llvm::AttributeSet> of_arguments;
  for (unsigned i = 0; i < argument_count; ++i) {
    of_arguments.push_back(i >= first && IsDropped(version, i - first) ? llvm::AttributeSet()
                                                                       : attributes.getParamAttrs(i));
  }
  of_arguments.insert(of_arguments.begin() + first + version.inputs.arguments.size(),
                      shared_parameters() + version.inputs.objects, {});
  llvm::AttributeSet of_result = attributes.getRetAttrs();
  if (version.restarts) {
    // It may return with no result, so nothing is promised of its outcome.
    const auto without_outcome = [&context](llvm::AttributeSet all) {
      llvm::AttrBuilder kept(context);
      for (const llvm::Attribute attribute : all) {
        const bool is_of_outcome =
            attribute.hasAttribute(llvm::Attribute::Returned) || attribute.getAsString().starts_with("initializes");
        if (!is_of_outcome) kept.addAttribute(attribute);
      }
      return llvm::AttributeSet::get(context, kept);
    };
    for (llvm::AttributeSet& set : of_arguments) set = without_outcome(set);
    for (const llvm::Attribute attribute : attributes.getRetAttrs()) {
      if (attribute.isStringAttribute() || attribute.hasAttribute(llvm::Attribute::ZExt) ||
          attribute.hasAttribute(llvm::Attribute::SExt))
        continue;
      of_result = of_result.removeAttribute(context, attribute.getKindAsEnum());
    }
  }
  // Residual code reaches memory through the extra parameters, and not through those that this attribute describes.
  return llvm::AttributeList::get(context, attributes.getFnAttrs().removeAttribute(context, llvm::Attribute::Memory),
                                  of_result, of_arguments);
}

bool IsDropped(const Version& version, unsigned position) {
  return position < version.inputs.arguments.size() && version.inputs.arguments[position].is_rematerializable() &&
         !version.original->function().getArg(position)->hasByValAttr();
}

}  // namespace hotforge::cpu::detail::specializer
