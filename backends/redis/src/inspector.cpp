#include "inspector.hpp"

namespace hotforge::redis {
namespace {

// Only RESTORE can set an age, so the script replaces the key by itself. A script is atomic, so no write is lost, and
// replicas are not told. A server keeps either an idle time or a frequency, and asking for the other is an error. To
// RESTORE, a time to live of 0 means for ever.
constexpr std::string_view kReadAndRestoreAge = R"(
local key, measure = KEYS[1], 'IDLETIME'
local age = redis.pcall('OBJECT', measure, key)
if type(age) == 'table' then
  measure = 'FREQ'
  age = redis.call('OBJECT', measure, key)
end
local result = redis.call(ARGV[1], key)
local left = redis.call('PTTL', key)
if left ~= 0 and redis.call('OBJECT', measure, key) ~= age then
  redis.set_repl(redis.REPL_NONE)
  redis.call('RESTORE', key, math.max(left, 0), redis.call('DUMP', key), 'REPLACE', measure, age)
end
return result
)";

}  // namespace

absl::StatusOr<Reply> Inspector::Read(std::string_view verb, const std::string& name) {
  const bool may_write = !client_.options().records.read_only;
  Way way = way_;
  absl::StatusOr<Reply> reply = ReadBy(way, verb, name);
  while (WasRefused(reply) && way != Way::kPlain) {
    way = way == Way::kNoTouch && may_write ? Way::kScript : Way::kPlain;
    reply = ReadBy(way, verb, name);
    if (reply.ok()) way_ = way;  // If every way is refused, the fault lies with the key.
  }
  return reply;
}

absl::StatusOr<Reply> Inspector::ReadBy(Way way, std::string_view verb, const std::string& name) {
  if (way == Way::kScript) return client_.Run(name, {"EVAL", kReadAndRestoreAge, "1", name, verb});
  return client_.Run(name, {verb, name}, {.no_touch = way == Way::kNoTouch});
}

}  // namespace hotforge::redis
