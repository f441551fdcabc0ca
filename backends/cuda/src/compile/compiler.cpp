#include "compiler.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <hotforge/detail/base/parts.hpp>
#include <set>

#include "headers/header_file.hpp"
#include "headers/shared_state.hpp"

namespace hotforge::cuda::detail {
namespace {

using hotforge::detail::JoinParts;
using hotforge::detail::Locked;

// Smaller headers are parsed in about the time that it takes to load them precompiled.
constexpr std::size_t kFewestBytesToPrecompile = 256 << 10;
constexpr std::size_t kMostHints = 1024;

/// Returns `text` after directives that fail the compile if a macro would change it. NVRTC cannot set a macro aside.
std::string GuardedAgainstMacros(const std::string& text) {
  std::string spaced = text;
  std::ranges::replace_if(
      spaced, [](char c) { return !absl::ascii_isalnum(static_cast<unsigned char>(c)) && c != '_'; }, ' ');
  const std::set<absl::string_view> words = absl::StrSplit(spaced, ' ', absl::SkipEmpty());
  std::string guards;
  for (const absl::string_view word : words) {
    if (absl::ascii_isalpha(static_cast<unsigned char>(word[0])))
      absl::StrAppend(&guards, "#ifdef ", word, "\n#error\n#endif\n");
  }
  return guards + text;
}

std::string FirstErrorIn(const absl::Status& status) {
  for (const absl::string_view line : absl::StrSplit(status.message(), '\n')) {
    if (absl::StrContains(line, "error")) return std::string(line);
  }
  return std::string(status.message());
}

}  // namespace

/// Runs NVRTC for one compile, as often as that takes. Only the compiling thread uses it.
class Compiler::Attempts {
 public:
  Attempts(Compiler& compiler, const Lowered& unit, const HeaderSet& headers, const std::atomic<bool>& given_up)
      : compiler_(compiler),
        unit_(unit),
        headers_(headers),
        given_up_(given_up),
        includes_(unit.text.substr(0, LengthOfFirstDirectives(unit.text))),
        precompiles_(compiler.toolchain.nvrtc->has_precompiled_headers() && !includes_.empty() &&
                     headers.bytes >= kFewestBytesToPrecompile) {}

  /// Compiles the source with no wrapper. Its errors are the ones for the user.
  const NvrtcOutput& AsItIs() {
    if (!as_it_is_) {
      as_it_is_ = Run(precompiles_ ? Layout::kAfterIncludes : Layout::kAllFirst, "", unit_.constants, "");
      if (precompiles_ && DidNotCompile(*as_it_is_)) as_it_is_ = Run(Layout::kAllFirst, "", unit_.constants, "");
    }
    return *as_it_is_;
  }

  /// Goes on from the way that `hint` names, and leaves it at the one that worked.
  NvrtcOutput WithWrapper(Hint& hint) {
    if (!precompiles_) hint.layout = std::max(hint.layout, Layout::kAllFirst);
    // Such a source has its kernel in a header.
    if (!absl::StrContains(unit_.text, "__global__")) hint.layout = std::max(hint.layout, Layout::kMacrosFirst);
    const bool had_attributes = hint.has_attributes;
    for (; hint.layout != Layout::kNoWrapper; hint.layout = static_cast<Layout>(static_cast<int>(hint.layout) + 1)) {
      if (!had_attributes && !headers_.may_spell_attribute) {
        hint.has_attributes = false;
        NvrtcOutput output = RunWrapper(hint.layout, std::nullopt);
        if (!DidNotCompile(output)) return output;
      }
      const absl::StatusOr<KernelAttributes> attributes = Attributes(hint, /*may_be_shared=*/!had_attributes);
      if (!attributes.ok()) {
        hint.why_no_wrapper = std::string(attributes.status().message());
        break;
      }
      hint.has_attributes = true;
      NvrtcOutput output = RunWrapper(hint.layout, *attributes);
      if (!DidNotCompile(output)) return output;
      hint.why_no_wrapper = FirstErrorIn(output.status);
    }
    hint.layout = Layout::kNoWrapper;
    return AsItIs();
  }

 private:
  static bool DidNotCompile(const NvrtcOutput& output) { return absl::IsInvalidArgument(output.status); }

  /// If the source compiles without its constants, then its attributes are the same for all of them.
  absl::StatusOr<KernelAttributes> Attributes(Hint& hint, bool may_be_shared) {
    if (!hint.attributes && !as_it_is_ && may_be_shared) {
      const NvrtcOutput alone = Run(precompiles_ ? Layout::kAfterIncludes : Layout::kAllFirst, "", "", "");
      if (alone.status.ok()) {
        const absl::StatusOr<KernelAttributes> attributes = AttributesIn(alone.ptx, alone.symbol);
        if (!attributes.ok()) return attributes;
        hint.attributes = *attributes;
      }
    }
    if (hint.attributes) return *hint.attributes;
    return AsItIs().status.ok() ? AttributesIn(AsItIs().ptx, AsItIs().symbol) : AsItIs().status;
  }

  /// Without `attributes`, a kernel that has any is an error.
  NvrtcOutput RunWrapper(Layout layout, const std::optional<KernelAttributes>& attributes) {
    NvrtcOutput output = Run(layout, MacrosForWrapper(attributes.has_value()), unit_.constants,
                             WriteWrapper(unit_, attributes.value_or(KernelAttributes())));
    // NVRTC lets the wrapper call a kernel that the macros have missed, whose attributes would then be lost.
    if (output.status.ok() && !HasOneKernel(output.ptx))
      output.status = absl::InvalidArgumentError("the source has a kernel that is not declared with __global__");
    return output;
  }

  NvrtcOutput Run(Layout layout, const std::string& macros, const std::string& constants, const std::string& wrapper) {
    const std::string first_name = absl::StrCat(kNoFolder, "hotforge/prelude.h");
    NvrtcInput input{unit_.text + wrapper, wrapper.empty() ? unit_.source.kernel : NameOfWrapper(unit_),
                     headers_.in_memory, compiler_.flags};
    input.flags.insert(input.flags.end(),
                       {"--gpu-architecture=" + compiler_.toolchain.architecture, "--pre-include=" + first_name});
    input.flags.insert(input.flags.end(), headers_.flags.begin(), headers_.flags.end());
    for (const std::string& folder : headers_.folders) input.flags.push_back("--include-path=" + folder);
    std::string& first = input.headers[first_name];
    first = absl::StrCat(Prelude(), layout != Layout::kAfterIncludes ? macros : "");
    const Nvrtc& nvrtc = *compiler_.toolchain.nvrtc;
    if (layout == Layout::kAllFirst) {
      first += constants;
      return nvrtc.Run(std::move(input), given_up_);
    }
    // A precompiled header would keep the first constants for good, so they must come after it.
    input.text = absl::StrCat(includes_, "\n#pragma nv_hdrstop\n", layout == Layout::kAfterIncludes ? macros : "",
                              GuardedAgainstMacros(constants), "#line ", std::ranges::count(includes_, '\n') + 1, "\n",
                              unit_.text.substr(includes_.size()), wrapper);
    const std::string key = DigestOf(JoinParts({first, includes_, headers_.version}));
    return compiler_.precompiled_.Run(nvrtc, key, std::move(input), given_up_);
  }

  Compiler& compiler_;
  const Lowered& unit_;
  const HeaderSet& headers_;
  const std::atomic<bool>& given_up_;
  std::string includes_;
  bool precompiles_;
  std::optional<NvrtcOutput> as_it_is_;
};

absl::StatusOr<HeaderSet> Compiler::HeadersOf(const Lowered& unit) const {
  return FindHeaders(
      {unit.text, unit.source.headers, unit.source.include_directories, toolchain.nvrtc->toolkit_folders, flags});
}

absl::StatusOr<Compiled> Compiler::Compile(const Lowered& unit, const HeaderSet& headers,
                                           const std::atomic<bool>& given_up) {
  if (!toolchain.can_compile.ok()) return toolchain.can_compile;
  const std::string key =
      DigestOf(JoinParts({unit.text, unit.source.kernel, std::to_string(unit.parameter_count), headers.version}));
  Hint hint;
  {
    const Locked lock(CompilesMutex());
    if (const auto found = hints_.find(key); found != hints_.end() && NeedsWrapper(unit)) hint = found->second;
  }
  Attempts attempts(*this, unit, headers, given_up);
  NvrtcOutput output = NeedsWrapper(unit) ? attempts.WithWrapper(hint) : attempts.AsItIs();
  if (!output.status.ok())
    return absl::Status(output.status.code(), absl::StrCat(output.status.message(), headers.note));
  Compiled compiled{std::move(toolchain.architecture.starts_with("sm_") ? output.cubin : output.ptx), output.symbol};
  if (compiled.image.empty()) return absl::InvalidArgumentError("NVRTC produced no code; check Options::flags");
  if (hint.layout == Layout::kNoWrapper) {
    compiled.warning =
        "the kernel's parameters could not be made constants, so only hotforge::argN is folded: " + hint.why_no_wrapper;
  }
  const Locked lock(CompilesMutex());
  if (hints_.size() == kMostHints) hints_.clear();
  if (NeedsWrapper(unit)) hints_[key] = std::move(hint);
  return compiled;
}

}  // namespace hotforge::cuda::detail
