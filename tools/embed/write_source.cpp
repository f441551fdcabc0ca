#include "write_source.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/SHA256.h>

#include <map>
#include <string>

namespace hotforge::embed {
namespace {

std::string Literal(llvm::StringRef bytes) {
  std::string text = "\"";
  llvm::raw_string_ostream out(text);
  for (const char byte : bytes) {
    if (llvm::isAlnum(byte) || byte == '_') {
      out << byte;
    } else {
      out << llvm::format("\\%03o", static_cast<unsigned char>(byte));
    }
  }
  return text + '"';
}

/// Weak, because the host's compiler may have had no need for a symbol that Clang refers to.
std::map<std::string, std::string> DeclareHostSymbols(const std::vector<Kernel>& kernels, llvm::raw_ostream& out) {
  std::map<std::string, std::string> identifiers;
  for (const Kernel& kernel : kernels) {
    for (const Symbol& symbol : kernel.host_symbols) {
      const auto [listed, added] =
          identifiers.emplace(symbol.name, "hotforge_host_" + std::to_string(identifiers.size()));
      if (!added) continue;
      out << "extern " << (symbol.is_function ? "void " : "char ") << listed->second
          << (symbol.is_function ? "()" : "[]") << " __asm__(" << Literal(symbol.name) << ") __attribute__((weak));\n";
    }
  }
  return identifiers;
}

}  // namespace

void WriteSource(const std::vector<Kernel>& kernels, llvm::raw_ostream& out) {
  out << "// Written by hotforge-embed. Do not edit.\n"
         "#include <hotforge/cpu/detail/kernel_image.hpp>\n"
         "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n"
         "using hotforge::cpu::detail::HostSymbol;\n"
         "using hotforge::cpu::detail::KernelImage;\n\n";
  const auto identifiers = DeclareHostSymbols(kernels, out);
  for (const auto& [i, kernel] : llvm::enumerate(kernels)) {
    out << "\nstatic const HostSymbol kSymbols" << i << "[] = {\n";
    for (const Symbol& symbol : kernel.host_symbols) {
      out << "  {" << Literal(symbol.name) << ", reinterpret_cast<const void*>(" << identifiers.at(symbol.name)
          << ")},\n";
    }
    out << "  {\"\", nullptr}};\n"
        << "extern const KernelImage hotforge_image_" << i << " __asm__(" << Literal(kernel.image_symbol)
        << ") __attribute__((weak));\n"
        << "const KernelImage hotforge_image_" << i << " = {\n";
    constexpr std::size_t kBytesPerLine = 64;
    for (llvm::StringRef rest = kernel.bitcode; !rest.empty(); rest = rest.substr(kBytesPerLine)) {
      out << "  " << Literal(rest.take_front(kBytesPerLine)) << '\n';
    }
    const auto digest = llvm::SHA256::hash(llvm::arrayRefFromStringRef(kernel.bitcode));
    out << "  , " << kernel.bitcode.size() << ", " << Literal(llvm::toHex(digest, true)) << ", kSymbols" << i << ", "
        << kernel.host_symbols.size() << "};\n";
  }
}

}  // namespace hotforge::embed
