#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/IR/ValueHandle.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/workspace.hpp"
#include "exchange/host_graph.hpp"
#include "exchange/image.hpp"
#include "units.hpp"

namespace hotforge::cpu::detail {

/// Copies the host's functions into a compile's module, and reads no more of the host's bitcode than that takes. Only
/// the compiling thread uses it.
///
/// All that a copy mentions is only declared, and is bound to the host's address when the code is loaded. So a copy
/// shares the host's variables, and each address that it hands out is the host's. A constant variable also shows LLVM
/// its contents, so that loads from it fold.
class Importer {
 public:
  /// Says what a declaration in the module stands for.
  struct Binding {
    std::uint32_t symbol;
    std::optional<std::uint32_t> definition;
  };

  Importer(Workspace& workspace, const HostGraph& graph);

  /// Adds a private copy of a function. It returns null, and leaves an error in the workspace, if the bitcode is
  /// damaged.
  llvm::Function* Copy(std::uint32_t definition);

  /// Declares a function or a label that a constant argument leads to, or returns the number. It may return null as
  /// `Copy` does.
  llvm::Constant* Declare(const HostGraph::Target& target);

  [[nodiscard]] const Units& units() const { return *units_; }
  /// Call it after the graph has been extended.
  void NoteLargerGraph() { units_ = std::make_unique<Units>(graph_); }
  [[nodiscard]] bool HasRead(std::uint32_t module) const { return loaded_.contains(module); }

  /// Returns the name of the first copied function that was built without optimization. It is empty if none was.
  [[nodiscard]] const std::string& first_unoptimized() const { return first_unoptimized_; }

  /// Has later copies leave out their source lines, and removes those that the module has.
  void DropLines();

  /// Returns nothing for what the host's code does not mention, such as a function that LLVM has added a call to.
  [[nodiscard]] std::optional<Binding> BindingOf(const llvm::GlobalObject& object) const;

  /// Says whether the host lacks this function or variable, or one that its definition leads to.
  [[nodiscard]] bool MayBeMissing(const llvm::GlobalObject& object) const;

  /// Hides the contents of the host's constants again, and returns the symbol for each name that the code needs.
  std::map<std::string, std::uint32_t> Finish();

  /// Adds the host's symbols for the calls that the code generator has added, such as `memcpy`. If the copied functions
  /// come from binaries that bind such a name differently, the one that was copied first decides.
  void AddLibrarySymbols(const Image& image, std::map<std::string, std::uint32_t>& symbols) const;

 private:
  /// One object's module, whose functions are read when they are first needed.
  struct Loaded {
    llvm::SmallVector<std::uint8_t, 0> bitcode;
    std::unique_ptr<llvm::Module> module;
    std::vector<llvm::GlobalObject*> values;
  };

  llvm::GlobalObject* Read(const HostGraph::Definition& definition);
  llvm::Error Load(std::uint32_t module, Loaded& loaded);
  void DeclareReferences(std::uint32_t number, llvm::ValueToValueMapTy& values);
  llvm::GlobalObject& DeclarationOf(const llvm::GlobalObject& source, const HostGraph::Reference& reference,
                                    std::uint32_t module, bool stays_apart);
  llvm::Function& DeclareMath(const HostGraph::Target& target);
  llvm::GlobalObject& NewDeclaration(const llvm::GlobalObject& source, const HostGraph::Reference& reference);
  [[nodiscard]] bool MayChange(const llvm::GlobalObject& source, const HostGraph::Reference& reference) const;
  void Bind(llvm::GlobalObject& object, const Binding& binding);
  void DefinePendingConstants();

  Workspace& workspace_;
  const HostGraph& graph_;
  std::unique_ptr<const Units> units_;
  bool keep_lines_ = true;
  std::string first_unoptimized_;
  std::map<std::uint32_t, Loaded> loaded_;
  llvm::StringMap<std::uint32_t> symbols_of_functions_;
  std::vector<Binding> bindings_;  // A declaration's metadata has its position here.
  // The optimizer removes declarations that are not used, and these handles then become null.
  std::map<std::uint32_t, std::map<std::string, llvm::WeakVH>> declarations_;
  std::vector<std::pair<llvm::GlobalVariable*, std::uint32_t>> pending_constants_;
};

}  // namespace hotforge::cpu::detail
