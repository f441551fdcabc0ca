#include "client.hpp"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <hotforge/detail/base/fail.hpp>
#include <optional>
#include <utility>

#include "error_replies.hpp"

namespace hotforge::redis {
namespace {

using detail::Locked;

constexpr int kMostRedirects = 5;
// A node that is cut off from the majority says CLUSTERDOWN while the others work, so more than one is asked.
constexpr int kMostClusterDownReplies = 3;
// How old the cluster's map may get, and how old it must be to be fetched again after it proved wrong.
constexpr std::chrono::seconds kMapLifetime{60};
constexpr std::chrono::seconds kWrongMapLifetime{1};

}  // namespace

std::string Client::Location() const {
  return absl::StrCat(url_.tls ? "rediss://" : "redis://", url_.address.ToString(), "/", url_.login.database);
}

absl::StatusOr<Reply> Client::Run(const std::string& key, const Command& command, Manner manner) {
  Answer answer = Route(SlotOf(key), command, manner);
  if (answer.reply.ok()) RefreshMapIfDue(answer.sender);
  return ErrorsAsStatus(std::move(answer));
}

absl::StatusOr<Reply> Client::RunAt(const Address& address, const Command& command) {
  return ErrorsAsStatus({address, pool_.Exchange(address, command)});
}

absl::StatusOr<std::vector<Address>> Client::Primaries() {
  auto [sender, reply] = Route(std::nullopt, {"CLUSTER", "SLOTS"}, {});
  if (!reply.ok()) return ErrorsAsStatus({sender, std::move(reply)}).status();
  if (IsError(**reply)) {
    const bool no_cluster = TextOf(**reply).find("cluster support disabled") != std::string_view::npos;
    if (no_cluster || SaysItIsStandalone(sender)) return std::vector{sender};
    const bool denied = IsError(**reply, "NOPERM");
    const absl::Status refusal = ErrorsAsStatus({sender, std::move(reply)}).status();
    return absl::Status(
        denied ? absl::StatusCode::kPermissionDenied : refusal.code(),
        absl::StrCat(refusal.message(), "; listing a cluster's records needs CLUSTER SLOTS to find its nodes",
                     denied ? ", so give the user the permission +cluster|slots" : ""));
  }
  const std::optional<ClusterMap> map = ClusterMap::Parse(**reply, sender);
  if (!map) return absl::UnavailableError(Location() + ": the answer to CLUSTER SLOTS is malformed");
  if (const std::size_t missing = map->SlotsWithoutOwner(); missing != 0) {
    return absl::UnavailableError(absl::StrCat(Location(), ": cannot list every record, because ", missing,
                                               " of the cluster's slots have no node; see redis-cli --cluster check"));
  }
  std::vector<Address> primaries = map->Owners();
  // This matters only while a new node gets its first slot, so a user who may not ask can still list.
  const absl::StatusOr<Reply> nodes = pool_.Exchange(sender, {"CLUSTER", "NODES"});
  if (!nodes.ok()) return ErrorsAsStatus({sender, nodes.status()}).status();
  if (IsError(**nodes)) return primaries;
  for (Address& address : PrimariesWithoutSlots(TextOf(**nodes), sender)) primaries.push_back(std::move(address));
  return primaries;
}

Client::Answer Client::Route(std::optional<unsigned> slot, const Command& command, Manner manner) {
  Address first_choice = url_.address;
  {
    const Locked lock(mutex_);
    if (absl::Status status = cluster_backoff_.Begin(options_); !status.ok() && !manner.urgent) {
      return {first_choice, status};
    }
    if (slot) first_choice = map_.OwnerOf(*slot).value_or(first_choice);
  }
  // A node is charged for one timeout at most, however many connections were tried. So two nodes use this up.
  Duration time_left = options_.timeout / 2 * 3;
  Redirect next{first_choice};
  Failures failures;
  for (int redirects = 0, down_replies = 0;;) {
    const Address address = next.target;
    // A redirect to a node that has just failed means that no replica has taken its place yet.
    const auto failed = failures.find(address);
    const bool failed_before = failed != failures.end();
    const Duration started = Clock().Now();
    manner.asking = next.once;
    absl::StatusOr<Reply> reply = failed_before ? failed->second : pool_.Exchange(address, command, manner);
    time_left -= std::min(Clock().Now() - started, options_.timeout);
    const std::optional<Redirect> redirect = reply.ok() ? ParseRedirect(**reply, address) : std::nullopt;
    if (redirect && ++redirects <= kMostRedirects) {
      next = *redirect;
      continue;
    }
    const bool cluster_down = reply.ok() && IsError(**reply, "CLUSTERDOWN");
    const bool node_failed = !failed_before && IsServerFailure(reply.status());
    const bool out_of_time = time_left <= Duration::zero();
    if (!out_of_time && (node_failed || (cluster_down && ++down_replies < kMostClusterDownReplies))) {
      failures[address] = cluster_down ? StatusOfErrorReply(**reply) : reply.status();
      if (const std::optional<Address> other = AnotherNode(failures)) {
        next = {*other};
        continue;
      }
    }
    const Locked lock(mutex_);
    const bool several_timed_out = out_of_time && node_failed && failures.size() > failures.count(address);
    cluster_backoff_.Finish(several_timed_out ? reply.status() : absl::OkStatus(), options_);
    if (slot && reply.ok() && !cluster_down && !next.once && address != first_choice) {
      map_.SetOwner(*slot, address);
      map_was_wrong_ = true;
    }
    return {address, std::move(reply)};
  }
}

// Nodes that have not failed come first. Among equals the URL's comes first, since its name may outlast all the others.
std::optional<Address> Client::AnotherNode(const Failures& failures) {
  std::vector<Address> nodes;
  {
    const Locked lock(mutex_);
    nodes = map_.nodes();
    if (!nodes.empty()) std::ranges::rotate(nodes, std::next(nodes.begin(), next_node_++ % std::ssize(nodes)));
  }
  nodes.insert(nodes.begin(), url_.address);
  std::optional<Address> failed_earlier;
  for (const Address& node : nodes) {
    if (failures.contains(node)) continue;
    const Backoff backoff = pool_.BackoffOf(node);
    if (!backoff.has_failed()) return node;
    if (!failed_earlier && !backoff.IsWaiting()) failed_earlier = node;
  }
  return failed_earlier;
}

// A failure here is not reported. Without a map, the client still learns the nodes that redirects name.
void Client::RefreshMapIfDue(const Address& address) {
  {
    const Locked lock(mutex_);
    const Duration now = Clock().Now();
    if (map_requested_at_ && now - *map_requested_at_ < (map_was_wrong_ ? kWrongMapLifetime : kMapLifetime)) return;
    map_requested_at_ = now;
    map_was_wrong_ = false;
  }
  if (SaysItIsStandalone(address)) return;  // It would count CLUSTER SLOTS among its errors.
  const absl::StatusOr<Reply> reply = RunAt(address, {"CLUSTER", "SLOTS"});
  std::optional<ClusterMap> map = reply.ok() ? ClusterMap::Parse(**reply, address) : std::nullopt;
  if (!map || map->nodes().empty()) return;
  pool_.KeepOnly(map->nodes());
  const Locked lock(mutex_);
  map_ = *std::move(map);
}

// No ACL can deny HELLO, which names the server's mode. INFO is for a server on which HELLO has been renamed.
bool Client::SaysItIsStandalone(const Address& address) {
  if (const absl::StatusOr<Reply> hello = RunAt(address, {"HELLO"}); hello.ok()) {
    const auto fields = ElementsOf(**hello);
    for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
      if (TextOf(*fields[i]) == "mode") return TextOf(*fields[i + 1]) == "standalone";
    }
  }
  const absl::StatusOr<Reply> info = RunAt(address, {"INFO", "cluster"});
  return info.ok() && TextOf(**info).find("cluster_enabled:0") != std::string_view::npos;
}

absl::StatusOr<Reply> Client::ErrorsAsStatus(Answer answer) const {
  if (answer.reply.ok() && !IsError(**answer.reply)) return std::move(answer.reply);
  const std::string node = answer.sender == url_.address ? "" : ": node " + answer.sender.ToString();
  return detail::Prefixed(Location() + node,
                          answer.reply.ok() ? StatusOfErrorReply(**answer.reply) : answer.reply.status());
}

}  // namespace hotforge::redis
