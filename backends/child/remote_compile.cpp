#include "remote_compile.hpp"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>

#include <algorithm>
#include <hotforge/detail/base/text.hpp>
#include <vector>

namespace hotforge::child {
namespace {

using detail::Escaped;

constexpr std::size_t kMostGreetingBytes = 256;
constexpr std::size_t kMostReplyBytes = std::size_t{1} << 30;

/// A crash would come again, so it is remembered, but the next child may live if this one was killed from outside.
/// Where no signal is known, the two differ in that a crash prints something.
absl::Status ErrorFor(const std::string& name, const ChildProcess::Ending& ending) {
  const std::vector<std::string> words = absl::StrSplit(ending.printed, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
  const std::string how = ending.signal      ? absl::StrCat(" ended with signal ", *ending.signal)
                          : ending.exit_code ? absl::StrCat(" ended with exit code ", *ending.exit_code)
                                             : " ended";
  const bool may_pass = ending.signal ? std::ranges::count(kCrashSignals, *ending.signal) == 0 : words.empty();
  return {may_pass ? absl::StatusCode::kUnavailable : absl::StatusCode::kInternal,
          name + how + (words.empty() ? ", and gave no reason" : ": " + Escaped(absl::StrJoin(words, " ")))};
}

}  // namespace

absl::Status RemoteCompile::Start(const std::string& job, bool is_new_child) {
  if (absl::Status status = is_new_child ? CheckGreeting() : absl::OkStatus(); !status.ok()) return status;
  child_.ForgetWhatItPrinted();
  if (absl::Status status = child_.Send(wire::Encode(Job{patience_.timeout.count(), job}), patience_); !status.ok())
    return Fail(status);
  const absl::StatusOr<Reply> reply = NextReply();
  return !reply.ok() || reply->kind == Reply::Kind::kStarted ? reply.status() : Fail(absl::DataLossError(""));
}

absl::StatusOr<Reply> RemoteCompile::Finish(Answer answer) {
  for (;;) {
    absl::StatusOr<Reply> reply = NextReply();
    if (!reply.ok() || reply->kind == Reply::Kind::kCompiled) return reply;
    if (reply->kind == Reply::Kind::kFailed && reply->code != absl::StatusCode::kOk) return reply;
    const std::optional<std::string_view> bytes =
        reply->kind == Reply::Kind::kQuestion ? answer(reply->bytes) : std::nullopt;
    if (!bytes) return Fail(absl::DataLossError(""));
    // If the child has gone, it may have said why, and the next turn finds that.
    const absl::Status sent = child_.Send(*bytes, patience_);
    if (!sent.ok() && !absl::IsUnavailable(sent)) return Fail(sent);
  }
}

absl::Status RemoteCompile::CheckGreeting() {
  const absl::StatusOr<std::string> greeting = child_.Receive(kMostGreetingBytes, patience_);
  if (!greeting.ok()) return Fail(greeting.status());
  if (*greeting == program_.Greeting()) return absl::OkStatus();
  if (!greeting->starts_with(program_.name + ' ')) return Fail(absl::DataLossError(""));
  child_.End();
  return absl::FailedPreconditionError(Name() + " is of another release: it is " + Escaped(*greeting) +
                                       ", but this program needs " + program_.Greeting() +
                                       "; install the one that came with its library, or link it again");
}

absl::StatusOr<Reply> RemoteCompile::NextReply() {
  const absl::StatusOr<std::string> message = child_.Receive(kMostReplyBytes, patience_);
  if (!message.ok()) return Fail(message.status());
  Reply reply;
  if (!wire::Decode(*message, reply)) return Fail(absl::DataLossError(""));
  if (reply.kind == Reply::Kind::kOutOfMemory) return Fail(absl::ResourceExhaustedError(reply.bytes));
  return reply;
}

absl::Status RemoteCompile::Fail(const absl::Status& cause) {
  const ChildProcess::Ending ending = child_.End();
  switch (cause.code()) {
    case absl::StatusCode::kUnavailable: return ErrorFor(Name(), ending);
    case absl::StatusCode::kCancelled:
      return absl::CancelledError("the compile was given up, since its cache is closing or the process is exiting");
    case absl::StatusCode::kDeadlineExceeded:
      return absl::DeadlineExceededError(absl::StrCat("the compile took longer than ", program_.options,
                                                      "::compile_timeout, which is ",
                                                      absl::FormatDuration(absl::FromChrono(patience_.timeout))));
    case absl::StatusCode::kResourceExhausted: return cause;
    default:
      return absl::FailedPreconditionError(absl::StrCat(Name(), " does not answer as ", program_.name, " does; check ",
                                                        program_.options, "::", program_.option));
  }
}

std::string RemoteCompile::Name() const { return "the compiler " + Escaped(child_.path()); }

}  // namespace hotforge::child
