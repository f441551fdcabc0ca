#include "write_source.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/SHA256.h>

#include <map>
#include <string>

#include "names.hpp"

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

// Clang's name for the lock of an OpenMP critical section is GCC's, followed by this suffix.
constexpr llvm::StringRef kLockPrefix = ".gomp_critical_user_";
constexpr llvm::StringRef kLockSuffix = ".var";

// A kernel must take the same locks as the host's code. GCC's unnamed section has a lock inside the runtime, which only
// GCC's own functions reach, so these stand in for Clang's.
constexpr llvm::StringRef kCriticalSectionsOfGcc = R"(#ifndef __clang__
extern "C" void GOMP_critical_start(), GOMP_critical_end(), GOMP_critical_name_start(void**), GOMP_critical_name_end(void**);
extern void* hotforge_unnamed_lock[] __asm__(".gomp_critical_user_") __attribute__((weak));
static void hotforge_enter(void*, int, void** lock) {
  lock == hotforge_unnamed_lock ? GOMP_critical_start() : GOMP_critical_name_start(lock);
}
static void hotforge_leave(void*, int, void** lock) {
  lock == hotforge_unnamed_lock ? GOMP_critical_end() : GOMP_critical_name_end(lock);
}
#endif
)";

bool IsCriticalSectionCall(llvm::StringRef name) { return name.starts_with("__kmpc_") && name.contains("critical"); }

void DeclareHostSymbol(const Symbol& symbol, const std::string& identifier, llvm::raw_ostream& out) {
  llvm::StringRef name = symbol.name;
  if (name.starts_with(kLockPrefix) && name.consume_back(kLockSuffix)) {
    // It is defined here, since the host has it only if its own code uses the section.
    out << "#ifdef __clang__\nextern void* " << identifier << "[4] __asm__(" << Literal(symbol.name)
        << ") __attribute__((weak));\n#else\nextern void* " << identifier << "[4] __asm__(" << Literal(name)
        << ") __attribute__((weak));\n#endif\nvoid* " << identifier << "[4];\n";
    return;
  }
  if (IsCriticalSectionCall(name)) {
    out << "#ifndef __clang__\n#define " << identifier << (name.contains("end") ? " hotforge_leave" : " hotforge_enter")
        << "\n#else\n";
  }
  // A reference is weak, because the host's compiler may have had no need for a symbol that Clang refers to. One to
  // LLVM's OpenMP runtime is not, so that the link brings that in or fails.
  out << "extern " << (symbol.is_function ? "void " : "char ") << identifier << (symbol.is_function ? "()" : "[]")
      << " __asm__(" << Literal(name) << ")" << (name.starts_with("__kmpc_") ? "" : " __attribute__((weak))") << ";\n";
  if (IsCriticalSectionCall(name)) out << "#endif\n";
}

/// Returns the identifier that it gave to each symbol.
std::map<std::string, std::string> DeclareHostSymbols(const std::vector<Kernel>& kernels, llvm::raw_ostream& out) {
  std::map<std::string, std::string> identifiers;
  for (const Kernel& kernel : kernels) {
    for (const Symbol& symbol : kernel.host_symbols) {
      const auto [listed, added] =
          identifiers.emplace(symbol.name, "hotforge_host_" + std::to_string(identifiers.size()));
      if (added) DeclareHostSymbol(symbol, listed->second, out);
    }
  }
  if (llvm::any_of(llvm::make_first_range(identifiers), IsCriticalSectionCall)) out << kCriticalSectionsOfGcc;
  return identifiers;
}

}  // namespace

void WriteSource(const std::vector<Kernel>& kernels, llvm::raw_ostream& out) {
  out << "// Written by hotforge-embed. Do not edit.\n"
         "#include <hotforge/cpu/detail/kernel_image.hpp>\n"
         "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n"
         "using hotforge::cpu::detail::EmbeddedKernel;\n"
         "using hotforge::cpu::detail::HostSymbol;\n"
         "using hotforge::cpu::detail::KernelImage;\n\n";
  if (const std::size_t bytes = kernels.front().openmp_lock_bytes; bytes != 0) {
    out << "#include <omp.h>\nstatic_assert(sizeof(omp_lock_t) == " << bytes
        << ", \"hotforge-embed took the host for another compiler; give it --flags-from\");\n\n";
  }
  const auto identifiers = DeclareHostSymbols(kernels, out);
  for (const auto& [i, kernel] : llvm::enumerate(kernels)) {
    out << "\nstatic const HostSymbol kSymbols" << i << "[] = {\n";
    for (const Symbol& symbol : kernel.host_symbols) {
      out << "  {" << Literal(symbol.name) << ", reinterpret_cast<const void*>(" << identifiers.at(symbol.name)
          << ")},\n";
    }
    out << "  {\"\", nullptr}};\n"
        << "extern const EmbeddedKernel hotforge_kernel_" << i << " __asm__("
        << Literal(kernel.image_symbol + std::string(cpu::detail::kEmbeddedSuffix)) << ") __attribute__((weak));\n"
        << "extern const KernelImage hotforge_image_" << i << " __asm__(" << Literal(kernel.image_symbol)
        << ") __attribute__((weak));\n"
        << "const KernelImage hotforge_image_" << i << " = {&hotforge_kernel_" << i << ", nullptr};\n"
        << "const EmbeddedKernel hotforge_kernel_" << i << " = {\n";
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
