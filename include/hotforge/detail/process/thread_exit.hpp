#pragma once

#include <pthread.h>

#include <cstddef>
#include <hotforge/detail/host/dynamic_loader.hpp>
#include <hotforge/detail/process/process_member.hpp>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Gives a thread's Readers back to their programs when the thread ends. Each thread has one, which only it uses.
///
/// In a shared object it does nothing, since a thread could end just as that object is being unloaded. The Readers then
/// pass to the next thread with the same id, which comes soon, since ids are addresses and stacks are reused.
class __attribute__((visibility("hidden"))) ThreadExit {
 public:
  /// Notes that the calling thread has Readers in `program`.
  static void Remember(std::weak_ptr<ProcessMember> cache, std::weak_ptr<ProgramRecord> program) {
    // This is no `thread_local`, since setting the destructor of one takes the dynamic loader's lock.
    static const std::optional<pthread_key_t> kKey = MakeKey();
    if (!kKey) return;
    auto* own = static_cast<ThreadExit*>(pthread_getspecific(*kKey));
    if (own == nullptr) {
      auto made = std::make_unique<ThreadExit>();
      if (pthread_setspecific(*kKey, made.get()) != 0) return;
      own = made.release();
    }
    own->Add({std::move(cache), std::move(program)});
  }

 private:
  /// One program that the thread has called.
  struct Use {
    std::weak_ptr<ProcessMember> cache;
    std::weak_ptr<ProgramRecord> program;
  };

  static std::optional<pthread_key_t> MakeKey() {
    pthread_key_t key{};
    return IsInExecutable() && pthread_key_create(&key, End) == 0 ? std::optional(key) : std::nullopt;
  }

  static void End(void* self) {
    const std::unique_ptr<ThreadExit> own(static_cast<ThreadExit*>(self));
    for (const Use& use : own->uses_) {
      // The program is let go of last, since it keeps a shared object loaded whose code the cache may hold.
      const auto program = use.program.lock();
      const auto cache = program ? use.cache.lock() : nullptr;
      if (cache) cache->RemoveThread(*program, ThisThread());
    }
  }

  void Add(Use use) {
    if (uses_.size() >= prune_at_) {
      std::erase_if(uses_, [](const Use& listed) { return listed.program.expired(); });
      prune_at_ = 2 * uses_.size() + 8;
    }
    uses_.push_back(std::move(use));
  }

  std::vector<Use> uses_;
  std::size_t prune_at_ = 0;
};

}  // namespace hotforge::detail
