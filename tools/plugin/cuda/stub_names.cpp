#include "stub_names.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/GlobalAlias.h>

#include <cstdlib>
#include <memory>
#include <string>

namespace hotforge::plugin {
namespace {

constexpr llvm::StringRef kStubPrefix = "__device_stub__";

/// Returns an empty name for a function that is no stub.
std::string NameWithoutPrefix(std::string name) {
  if (name.starts_with(kStubPrefix)) return name.substr(kStubPrefix.size());
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(name.c_str())) return "";
  const std::unique_ptr<char, decltype(&std::free)> base(demangler.getFunctionBaseName(nullptr, nullptr), &std::free);
  const llvm::StringRef own = base ? base.get() : "";
  const auto mangled = [](llvm::StringRef word) { return std::to_string(word.size()) + word.str(); };
  const std::size_t at = own.starts_with(kStubPrefix) ? name.find(mangled(own)) : std::string::npos;
  return at != std::string::npos ? name.replace(at, mangled(own).size(), mangled(own.substr(kStubPrefix.size()))) : "";
}

}  // namespace

void NameStubsAsNvccDoes(llvm::Module& module) {
  for (llvm::Function& stub : module) {
    if (stub.hasLocalLinkage() || !stub.getName().contains(kStubPrefix)) continue;
    const std::string name = NameWithoutPrefix(stub.getName().str());
    if (name.empty() || module.getNamedValue(name) != nullptr) continue;
    if (stub.isDeclaration()) {
      stub.setName(name);
      continue;
    }
    const auto linkage = stub.isWeakForLinker() ? llvm::GlobalValue::WeakODRLinkage : stub.getLinkage();
    llvm::GlobalAlias* const alias = llvm::GlobalAlias::create(linkage, name, &stub);
    alias->setVisibility(stub.getVisibility());
    alias->setDSOLocal(stub.isDSOLocal());
  }
}

}  // namespace hotforge::plugin
