#include <absl/strings/escaping.h>

#include <hotforge/store/detail/sha256.hpp>
#include <new>

#include "exchange/compiler.hpp"

// The package hotforge-cpu-isolated has this file in place of codegen/.
namespace hotforge::cpu::detail {

bool HasLlvm() { return false; }

absl::Status PrepareCompiler(const Options& /*options*/) {
  return hotforge::detail::Sha256("").empty() ? absl::FailedPreconditionError("libcrypto is set up without SHA-256")
                                              : absl::OkStatus();
}

absl::StatusOr<std::string> RunCallback(const CallbackSource& /*source*/, const Specialization& /*spec*/,
                                        const Request& /*request*/, const Options& /*options*/) {
  return absl::UnimplementedError(
      "FromIr needs LLVM, which hotforge-cpu-isolated lacks; use hotforge-cpu, or FromModule");
}

absl::StatusOr<CompilerOutput> Compile(const Request& /*request*/, const Options& /*options*/,
                                       const Specialization* /*spec*/) {
  return absl::UnimplementedError("hotforge-cpu-isolated compiles only in another process");
}

absl::StatusOr<hotforge::detail::Outline> Explore(const Request& request, const Options& options,
                                                  const Exploration& /*exploration*/) {
  return Compile(request, options, nullptr).status();
}

std::string Digest(std::string_view bytes) {
  const std::string digest = hotforge::detail::Sha256(bytes);
  // It fails only for want of memory, or late in the process's exit. Without a digest, one kernel could be given
  // another's stored code.
  if (digest.empty()) throw std::bad_alloc();
  return absl::BytesToHexString(digest);
}

}  // namespace hotforge::cpu::detail
