#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <hotforge/detail/base/text.hpp>
#include <hotforge/store/directory.hpp>
#include <iostream>

#include "commands.hpp"
#include "open_store.hpp"

namespace hotforge::tool {
namespace {

enum ExitCode : std::uint8_t { kFine = 0, kFoundFault = 1, kMisused = 2, kStoreFailed = 3 };

/// The parsed command line. Each command reads only the members that it declares.
struct Flags {
  std::string store = DirectoryStore::DefaultDirectory();
  StoreFlags store_flags;
  bool json = false;
  bool yes = false;
  std::string key;
  std::string other_key;
  std::string destination;
  PruneLimits limits;
};

/// Returns the bytes in each unit. As for `du` and `dd`, K and KiB are 1024, and KB is 1000.
std::map<std::string, double> SizeUnits() {
  std::map<std::string, double> units{{"b", 1}};
  double binary = 1;
  double decimal = 1;
  for (const std::string letter : {"k", "m", "g", "t"}) {
    units[letter] = units[letter + "ib"] = binary *= 1024;
    units[letter + "b"] = decimal *= 1000;
  }
  return units;
}

void AddAge(CLI::App& app, const std::string& name, std::optional<Duration>& age, const std::string& help) {
  const std::map<std::string, double> units{{"s", 1},     {"min", 60},     {"h", 3600},
                                            {"d", 86400}, {"days", 86400}, {"w", 604800}};
  const auto set = [&age](double seconds) {
    age = std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
  };
  using Unit = CLI::AsNumberWithUnit;
  app.add_option_function<double>(name, set, help)
      ->transform(Unit(units, static_cast<Unit::Options>(Unit::CASE_INSENSITIVE | Unit::UNIT_REQUIRED)).description(""))
      ->check(CLI::Range(0.0, 3e9).description(""))
      ->type_name("AGE");
}

void DeclareCommands(CLI::App& app, Flags& flags) {
  app.require_subcommand(1)->fallthrough();
  app.footer(
      "Set HOTFORGE_SECRET to check signatures.\nExit codes: 0 fine, 1 damage or differences found, 2 misuse, 3 the "
      "store failed.");
  app.add_option("--store", flags.store,
                 "A directory, or a redis:// or rediss:// URL; by default, the default directory")
      ->envname("HOTFORGE_STORE");
  app.add_flag("--json", flags.json, "Print JSON");
  app.add_option("--redis-prefix", flags.store_flags.prefix, "The programs' key prefix, if not the default");
  AddAge(app, "--redis-expiry", flags.store_flags.expiry,
         "The programs' expiry, if not the default; last use is derived from it");
  TlsFiles& tls = flags.store_flags.tls;
  app.add_option("--redis-tls-ca-file", tls.authorities, "The authorities to trust for rediss://, if not the system's")
      ->type_name("FILE");
  app.add_option("--redis-tls-cert-file", tls.certificate, "The client's certificate for rediss://")->type_name("FILE");
  app.add_option("--redis-tls-key-file", tls.key, "That certificate's private key")->type_name("FILE");

  app.add_subcommand("stats", "Records, size and compile time, by program");
  app.add_subcommand("list", "Every record, the most recently used first");
  app.add_subcommand("show", "One record and its identity")
      ->add_option("key", flags.key, "A key, or its start")
      ->required();
  app.add_subcommand("verify", "Check every record");
  CLI::App& diff = *app.add_subcommand("diff", "The identity fields in which two records differ");
  diff.add_option("key", flags.key, "A key, or its start")->required();
  diff.add_option("other", flags.other_key, "Another")->required();

  CLI::App& prune = *app.add_subcommand("prune", "Remove records");
  CLI::App& which = *prune.add_option_group("Which")->require_option();
  which
      .add_option_function<double>(
          "--max-size", [&flags](double bytes) { flags.limits.max_bytes = static_cast<std::uint64_t>(bytes); },
          "The least recently used, down to a size such as 500M or '2 GiB'")
      ->transform(CLI::AsNumberWithUnit(SizeUnits()).description(""))
      ->check(CLI::Range(0.0, 1e18).description(""))
      ->type_name("SIZE");
  AddAge(which, "--older-than", flags.limits.max_idle, "Those unused for a time such as 90min, 12h or 30d");
  which.add_flag("--damaged", flags.limits.damaged, "Those that are damaged");
  prune.add_flag("-n,--dry-run", flags.limits.dry_run, "Only say how many");
  app.add_subcommand("clear", "Remove every record")->add_flag("-y,--yes", flags.yes, "Do not ask, even at a terminal");
  CLI::App& copy = *app.add_subcommand("copy", "Copy every sound record to another store");
  copy.add_option("to,--to", flags.destination, "A directory, or a redis:// or rediss:// URL")->required();
  copy.add_flag("--shared", flags.store_flags.shared, "Trust directories that other users can write to");
}

bool Confirmed(const Flags& flags, const ByteStore& store) {
  if (flags.yes || isatty(STDIN_FILENO) == 0 || isatty(STDERR_FILENO) == 0) return true;
  std::cerr << "Remove every record in " << detail::Escaped(store.Location()) << "? [y/N] ";
  std::string answer;
  return std::getline(std::cin, answer) && (answer.starts_with('y') || answer.starts_with('Y'));
}

/// Opens one of the command's stores. In a copy between a store with TLS and one without, the files are for the former.
absl::StatusOr<std::shared_ptr<RecordStore>> Open(const Flags& flags, Role role) {
  const std::string& place = role == Role::kSource ? flags.store : flags.destination;
  const std::string& other = role == Role::kSource ? flags.destination : flags.store;
  StoreFlags store_flags = flags.store_flags;
  if (UsesTls(other) && !UsesTls(place)) store_flags.tls = {};
  return OpenStore(place, store_flags, role);
}

absl::StatusOr<Report> Run(const std::string& command, Flags flags) {
  // Only `copy` puts records where a program may run them, so the other commands need not check who can write.
  flags.store_flags.shared |= command != "copy";
  const auto store = Open(flags, Role::kSource);
  if (!store.ok()) return store.status();
  const char* secret = secure_getenv("HOTFORGE_SECRET");
  const SourceStore source{(*store)->bytes(), secret != nullptr ? secret : ""};
  if (command == "stats") return Stats(source);
  if (command == "list") return List(source);
  if (command == "show") return Show(source, flags.key);
  if (command == "verify") return Verify(source);
  if (command == "diff") return Diff(source, flags.key, flags.other_key);
  if (command == "prune") return Prune(source, flags.limits);
  if (command == "clear") {
    flags.limits.max_bytes = 0;
    return Confirmed(flags, source.store) ? Prune(source, flags.limits)
                                          : absl::InvalidArgumentError("nothing was removed");
  }
  const auto destination = Open(flags, Role::kDestination);
  return destination.ok() ? Copy(source, (*destination)->bytes()) : destination.status();
}

/// Hides the login of any URL in `message`, since the parser quotes an argument that is misplaced. A login may hold any
/// character, so this hides all from the first `:/` to the last `@`. `std::regex` would recurse for each character.
std::string WithoutLogin(std::string message) {
  constexpr std::string_view kSyntaxHint = "[[user]:password@]";
  const std::size_t start = message.find_first_not_of(":/", message.find(":/"));
  const std::size_t end = message.rfind('@');
  if (end == std::string::npos || end <= start) return message;
  if (message.compare(start, end + 2 - start, kSyntaxHint) == 0) return message;
  return message.replace(start, end - start, "***");
}

/// Prints an error and returns `code`.
int Fail(const std::string& message, ExitCode code) {
  constexpr std::size_t kLongest = 1000;
  std::cerr << "hotforge: " << detail::Escaped(WithoutLogin(message).substr(0, kLongest)) << '\n';
  return code;
}

/// Formats JSON with everything outside printable ASCII escaped, so that it is safe to print at a terminal.
std::string JsonText(const nlohmann::ordered_json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

int Main(int argc, char** argv) {
  CLI::App app("Looks inside Hotforge's stores of compiled code.", "hotforge");
  Flags flags;
  DeclareCommands(app, flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return error.get_exit_code() == 0 ? app.exit(error)
                                      : Fail(error.what() + std::string("; see hotforge --help"), kMisused);
  }
  const absl::StatusOr<Report> report = Run(app.get_subcommands().front()->get_name(), flags);
  if (!report.ok()) {
    const absl::Status& error = report.status();
    const ExitCode other = absl::IsDataLoss(error) ? kFoundFault : kStoreFailed;
    return Fail(std::string(error.message()), absl::IsInvalidArgument(error) ? kMisused : other);
  }
  if (!(std::cout << (flags.json ? JsonText(report->json) : report->text)).flush())
    return Fail("cannot write the output", kStoreFailed);
  return report->found_fault ? kFoundFault : kFine;
}

}  // namespace
}  // namespace hotforge::tool

int main(int argc, char** argv) { return hotforge::tool::Main(argc, argv); }
