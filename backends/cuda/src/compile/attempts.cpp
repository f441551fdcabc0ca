#include "attempts.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <hotforge/detail/base/parts.hpp>

#include "headers/directives.hpp"
#include "headers/header_file.hpp"
#include "restricted.hpp"

namespace hotforge::cuda::detail {
namespace {

// Smaller headers are parsed in about the time that it takes to load them precompiled.
constexpr std::size_t kFewestBytesToPrecompile = 256 << 10;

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

bool DidNotCompile(const NvrtcOutput& output) { return absl::IsInvalidArgument(output.status); }

}  // namespace

Attempts::Attempts(const Nvrtc& nvrtc, const std::vector<std::string>& flags, const Lowered& unit,
                   const HeaderSet& headers, RunNvrtc run)
    : flags_(flags),
      unit_(unit),
      headers_(headers),
      run_(run),
      includes_(unit.text.substr(0, LengthOfFirstDirectives(unit.text))),
      precompiles_(nvrtc.has_precompiled_headers() && !includes_.empty() && headers.bytes >= kFewestBytesToPrecompile) {
}

const NvrtcOutput& Attempts::AsItIs() {
  if (!as_it_is_) {
    const auto run = [this](Layout layout) { return Run(layout, "", unit_.constants, "", unit_.source.kernel); };
    as_it_is_ = run(precompiles_ ? Layout::kAfterIncludes : Layout::kAllFirst);
    if (precompiles_ && DidNotCompile(*as_it_is_)) as_it_is_ = run(Layout::kAllFirst);
  }
  return *as_it_is_;
}

NvrtcOutput Attempts::WithoutConstants() {
  return Run(precompiles_ ? Layout::kAfterIncludes : Layout::kAllFirst, "", "", "", unit_.source.kernel);
}

NvrtcOutput Attempts::WithWrapper(Hint& hint) {
  if (!precompiles_) hint.layout = std::max(hint.layout, Layout::kAllFirst);
  // Such a source has its kernel in a header.
  if (!absl::StrContains(unit_.text, "__global__")) hint.layout = std::max(hint.layout, Layout::kMacrosFirst);
  const bool had_attributes = hint.has_attributes;
  for (; hint.layout != Layout::kNoWrapper; hint.layout = static_cast<Layout>(static_cast<int>(hint.layout) + 1)) {
    if (!had_attributes && !headers_.spellings.attribute && !headers_.spellings.static_local) {
      hint.has_attributes = false;
      NvrtcOutput output = RunWrapper(hint, std::nullopt);
      if (!DidNotCompile(output)) return output;
    }
    const absl::StatusOr<KernelAttributes> attributes = Attributes(hint, /*may_be_shared=*/!had_attributes);
    if (!attributes.ok()) {
      hint.why_no_wrapper = std::string(attributes.status().message());
      break;
    }
    hint.has_attributes = true;
    NvrtcOutput output = RunWrapper(hint, *attributes);
    if (!DidNotCompile(output)) return output;
    hint.why_no_wrapper = FirstErrorIn(output.status);
  }
  hint.layout = Layout::kNoWrapper;
  return AsItIs();
}

absl::StatusOr<KernelAttributes> Attempts::Attributes(Hint& hint, bool may_be_shared) {
  if (!hint.attributes && !as_it_is_ && may_be_shared) {
    if (const NvrtcOutput alone = WithoutConstants(); alone.status.ok()) {
      const absl::StatusOr<KernelAttributes> attributes = AttributesIn(alone.ptx, alone.symbol);
      if (!attributes.ok()) return attributes;
      hint.attributes = *attributes;
    }
  }
  if (hint.attributes) return *hint.attributes;
  return AsItIs().status.ok() ? AttributesIn(AsItIs().ptx, AsItIs().symbol) : AsItIs().status;
}

std::set<std::size_t> Attempts::Restricted(Hint& hint) {
  Spellings spellings = headers_.spellings;
  spellings.Add(Spellings::In(absl::StrCat(unit_.source.kernel, " ", absl::StrJoin(flags_, " "))));
  if (!spellings.restricted) return {};
  if (hint.restricted) return *hint.restricted;
  for (const char* reference : kProbeReferences) {
    if (restricted_) break;
    // A header that has the kernel must be parsed again, and is not worth precompiling for that.
    const NvrtcOutput probe = Run(hint.layout == Layout::kAfterIncludes ? hint.layout : Layout::kAllFirst,
                                  MacrosForWrapper(/*drops_attributes=*/true) + MacrosForProbe(reference),
                                  unit_.constants, WriteProbe(unit_), unit_.source.kernel);
    restricted_ = RestrictedIn(std::string(probe.status.message()), unit_.parameter_count);
  }
  if (!restricted_) restricted_.emplace();  // To do without the qualifier costs only speed.
  if (!spellings.constants) hint.restricted = restricted_;
  return *restricted_;
}

/// Without `attributes`, a kernel that has any is an error.
NvrtcOutput Attempts::RunWrapper(Hint& hint, const std::optional<KernelAttributes>& attributes) {
  const std::string wrapper = WriteWrapper(unit_, attributes.value_or(KernelAttributes()), Restricted(hint));
  NvrtcOutput output =
      Run(hint.layout, MacrosForWrapper(attributes.has_value()), unit_.constants, wrapper, NameOfWrapper(unit_));
  // NVRTC lets the wrapper call a kernel that the macros have missed, whose attributes would then be lost.
  if (output.status.ok() && !HasOneKernel(output.ptx))
    output.status = absl::InvalidArgumentError("the source has a kernel that is not declared with __global__");
  // The next layout may reach a header that this probe's macros did not.
  if (DidNotCompile(output) && attributes) hint.restricted = restricted_ = std::nullopt;
  return output;
}

NvrtcOutput Attempts::Run(Layout layout, const std::string& macros, const std::string& constants,
                          const std::string& ending, const std::string& kernel) {
  const std::string first_name = absl::StrCat(kNoFolder, "hotforge/prelude.h");
  NvrtcInput input{unit_.text + ending, kernel, headers_.in_memory, flags_, unit_.variables->host_names};
  input.flags.push_back("--pre-include=" + first_name);
  input.flags.insert(input.flags.end(), headers_.flags.begin(), headers_.flags.end());
  for (const std::string& folder : headers_.folders) input.flags.push_back("--include-path=" + folder);
  std::string& first = input.headers[first_name];
  first = absl::StrCat(Prelude(), layout != Layout::kAfterIncludes ? macros : "");
  if (layout == Layout::kAllFirst) {
    first += constants;
    return Run(std::move(input));
  }
  // A precompiled header would keep the first constants for good, so they must come after it.
  input.text = absl::StrCat(includes_, "\n#pragma nv_hdrstop\n", layout == Layout::kAfterIncludes ? macros : "",
                            GuardedAgainstMacros(constants), "#line ", std::ranges::count(includes_, '\n') + 1, "\n",
                            unit_.text.substr(includes_.size()), ending);
  input.precompiled_key = DigestOf(hotforge::detail::JoinParts({first, includes_, headers_.version}));
  // The folder is made here, since a child that is killed could not remove it.
  std::error_code error;
  std::string folder = std::filesystem::temp_directory_path(error) / "hotforge-XXXXXX";
  if (!error) folder = std::filesystem::absolute(folder, error);
  if (error || mkdtemp(folder.data()) == nullptr) return Run(std::move(input));
  const absl::Cleanup remove = [&] { std::filesystem::remove_all(folder, error); };
  input.scratch_folder = folder;
  return Run(std::move(input));
}

NvrtcOutput Attempts::Run(NvrtcInput input) {
  if (!interruption_.ok()) return {interruption_};
  NvrtcOutput output = run_(std::move(input));
  if (!DidNotCompile(output)) interruption_ = output.status;
  return output;
}

}  // namespace hotforge::cuda::detail
