// Usage: exits_with_tls URL AUTHORITY_FILE. It exits while a thread writes to a store, which a static then uses too.
#include <cstdio>
#include <hotforge/redis/store.hpp>
#include <memory>
#include <semaphore>
#include <string>
#include <thread>

namespace {

absl::Status Write(const hotforge::RedisStore& store) {
  return store.bytes().Put(std::string(64, 'a'), std::string(100'000, 'x'));
}

void Report(const char* who, const absl::Status& status) {
  std::printf("%s: %s\n", who, std::string(status.message()).c_str());
}

/// This is made before OpenSSL starts, so it is destroyed after OpenSSL's clean-up.
struct Survivor {
  ~Survivor() {
    if (!writer.joinable()) return;
    cleaned_up.release();
    writer.join();
    Report("static", Write(*used_last));
  }

  std::shared_ptr<hotforge::RedisStore> used_last;
  std::shared_ptr<hotforge::RedisStore> used_by_thread;
  std::binary_semaphore cleaned_up{0};
  std::thread writer;
} survivor;

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  for (auto* store : {&survivor.used_last, &survivor.used_by_thread}) {
    *store = hotforge::RedisStore::Create(argv[1], {.tls_ca_file = argv[2]}).value();
    if (!Write(**store).ok()) return 1;
  }
  survivor.writer = std::thread([] {
    absl::Status status;
    while (status.ok()) status = Write(*survivor.used_by_thread);
    Report("thread", status);
    survivor.cleaned_up.acquire();  // OpenSSL itself is not safe from a thread that ends during its clean-up.
  });
  return Write(*survivor.used_last).ok() ? 0 : 1;
}
