#include "openssl_scope.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>

#include <cstdlib>
#include <hotforge/detail/base/never_freed.hpp>
#include <hotforge/detail/host/fork_safe_mutex.hpp>
#include <set>
#include <system_error>

namespace hotforge::redis {
namespace {

detail::Mutex& ScopeMutex() { return detail::ForkSafeMutex<OpenSslScope>(); }

// The scopes' mutex guards these. They have no destructors, so they outlast every static store.
constinit bool watching_for_exit = false;
constinit std::optional<pthread_t> exiting_thread;

void NoteExit() {
  const detail::Locked lock(ScopeMutex());
  exiting_thread = pthread_self();
}

/// Starts OpenSSL if need be, and says whether this thread may call it. The caller holds the scopes' mutex.
bool StartOpenSsl() {
  // The exiting thread runs OpenSSL's clean-up itself, so it alone can ask whether that has happened without a race.
  if (exiting_thread && pthread_equal(*exiting_thread, pthread_self()) == 0) return false;
  if (OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CRYPTO_STRINGS, nullptr) != 1) return false;
  // OpenSSL has set its exit handler by now, so ours runs first. `OPENSSL_atexit` would not survive `dlclose`.
  if (!watching_for_exit) watching_for_exit = std::atexit(NoteExit) == 0;
  return true;
}

/// Returns a copy of a file's or function's name that is never freed, as `ERR_set_debug` asks. The caller holds the
/// scopes' mutex.
const char* Lasting(const char* name) {
  static auto& names = *detail::NeverFreed(new std::set<std::string>());
  return names.emplace(name).first->c_str();
}

}  // namespace

OpenSslScope::OpenSslScope() : lock_(ScopeMutex()), usable_(StartOpenSsl()) {
  if (usable_) SetHostErrorsAside();
}

OpenSslScope::~OpenSslScope() {
  if (usable_) RestoreHostErrors();
}

absl::Status OpenSslScope::status() const {
  return usable_ ? absl::OkStatus()
                 : absl::UnavailableError("cannot use TLS, because OpenSSL has shut down; use the store before exit");
}

std::string OpenSslScope::FirstError() const {
  const unsigned long code = ERR_peek_error();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "OpenSSL gave no reason";
}

// `ERR_set_mark` would not do: a handshake clears the whole queue, and `SSL_get_error` needs it empty.
void OpenSslScope::SetHostErrorsAside() {
  const char* file = nullptr;
  const char* function = nullptr;
  const char* text = nullptr;
  int line = 0;
  int flags = 0;
  while (const unsigned long code = ERR_get_error_all(&file, &line, &function, &text, &flags)) {
    host_errors_.push_back({code, Lasting(file), line, Lasting(function), std::nullopt});
    if ((flags & ERR_TXT_STRING) != 0) host_errors_.back().text = text;
  }
}

void OpenSslScope::RestoreHostErrors() const {
  if (ERR_peek_error() != 0) ERR_clear_error();
  for (const QueuedError& error : host_errors_) {
    ERR_new();
    ERR_set_debug(error.file, error.line, error.function);
    ERR_set_error(ERR_GET_LIB(error.code), ERR_GET_REASON(error.code), nullptr);
    if (error.text) ERR_add_error_data(1, error.text->c_str());
  }
}

void FreeInScope::operator()(SSL_CTX* context) const {
  const OpenSslScope scope;
  if (scope.status().ok()) return SSL_CTX_free(context);
  detail::NeverFreed(context);
}

void FreeInScope::operator()(SSL* session) const {
  const OpenSslScope scope;
  if (scope.status().ok()) return SSL_free(session);
  detail::NeverFreed(session);
}

}  // namespace hotforge::redis
