"""Runs each command and flag of the `hotforge` tool on the release's records, and checks exit codes and JSON."""
import json
import os
import pty
import subprocess
import time

FINE, FOUND, MISUSE, FAILED = 0, 1, 2, 3
NAMES = {
    "own": ["containers", "containers", "scalars", "scalars", "shapes", "shapes", "widened"],
    "signed": ["signed"],
    "cpu": ["polynomial"],
    "cuda": ["fill"],
}


class Tool:
    def __init__(self, program):
        self.program = program

    def text(self, *words, code=FINE, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, **variables):
        """Runs the tool with more environment variables. A variable that is None is removed."""
        environment = {name: str(value) for name, value in {**os.environ, **variables}.items() if value is not None}
        done = subprocess.run([self.program, *map(str, words)], env=environment, stdin=stdin, stdout=subprocess.PIPE,
                              stderr=stderr, text=True, timeout=120)
        assert done.returncode == code, f"hotforge {words} ended with {done.returncode}: {done.stdout}{done.stderr}"
        return done.stdout

    def json(self, *words, **options):
        return json.loads(self.text(*words, "--json", **options))

    def names(self, *words, **options):
        return sorted(record["name"] for record in self.json("list", *words, **options))


def has(report, **members):
    """A report may gain members, so only those that are named are compared."""
    assert {name: report[name] for name in members} == members, report


def files_in(store):
    return sorted(store.glob("*/*.hfr"))


def reads_and_copies(tool, store, names):
    files = files_in(store)
    size = sum(file.stat().st_size for file in files)
    listed = tool.json("list", "--store", store)
    assert sorted(record["name"] for record in listed) == names, listed
    assert sorted(record["key"] for record in listed) == [file.stem for file in files], listed
    for record in listed:
        assert record["bytes"] > 0 and record["last_used"] and record["compile_seconds"] > 0, record
        shown = tool.json("show", record["key"][:12], "--store", store)
        has(shown, key=record["key"], name=record["name"], specialization=record["specialization"])
        assert {"parameters", "specialization", "target.compiler"} <= set(shown["identity"]), shown
    stats = tool.json("stats", "--store", store)
    has(stats, records=len(names), bytes=size, unreadable=0)
    assert stats["compile_seconds"] > 0, stats
    assert {one["name"]: one["records"] for one in stats["programs"]} == {name: names.count(name) for name in names}
    has(tool.json("verify", "--store", store), records=len(names), unknown_version=0, bad=[])
    for words in (["stats"], ["list"], ["verify"], ["show", files[0].stem]):
        assert tool.text(*words, "--store", store)

    copy = store.with_name(store.name + "-copy")
    has(tool.json("copy", "--store", store, "--to", copy), copied=len(names), bad=0, unknown_version=0)
    assert tool.names("--store", copy) == names
    tool.text("verify", "--store", copy)


def finds_its_store(tool, records):
    assert tool.names(HOTFORGE_STORE=records / "cpu") == NAMES["cpu"]
    assert tool.names(HOTFORGE_CACHE_DIR=records / "cuda") == NAMES["cuda"]
    tool.text("copy", "--store", records / "cpu", records / "home/.cache/hotforge")
    assert tool.names(HOTFORGE_CACHE_DIR=None, XDG_CACHE_HOME=records / "home/.cache", HOME=records) == NAMES["cpu"]
    assert tool.names(HOTFORGE_CACHE_DIR=None, XDG_CACHE_HOME=None, HOME=records / "home") == NAMES["cpu"]


def compares_and_checks_signatures(tool, records):
    own = ["--store", records / "own"]
    first, second = (record["key"] for record in tool.json("list", *own) if record["name"] == "shapes")
    assert tool.json("diff", first, first, *own) == []
    (change,) = tool.json("diff", first, second, *own, code=FOUND)
    assert change["field"] == "namespace" and "tenant" in (change["from"], change["to"]), change
    tool.text("verify", "--store", records / "signed", HOTFORGE_SECRET="open sesame")
    tool.text("verify", "--store", records / "signed-copy", HOTFORGE_SECRET="open sesame")
    tool.text("verify", "--store", records / "signed", HOTFORGE_SECRET="wrong", code=FOUND)


def reports_misuse_and_failure(tool, records):
    own = ["--store", records / "own"]
    assert tool.text("--help") and tool.text("-h")
    for words in (["no-such-command"], ["list", "--no-such-flag"], ["show"], ["copy"], ["prune", "--max-size", "big"]):
        tool.text(*words, *own, code=MISUSE)
    tool.text("list", "--store", records / "missing", code=FAILED)
    shared = records / "shared"
    shared.mkdir()
    shared.chmod(0o770)
    tool.text("copy", *own, "--to", shared, code=FAILED)
    has(tool.json("copy", *own, "--to", shared, "--shared"), copied=7)


def prunes_and_clears(tool, records):
    store = ["--store", records / "own"]
    files = files_in(records / "own")
    files[0].write_bytes(files[0].read_bytes()[:-1])
    (bad,) = tool.json("verify", *store, code=FOUND)["bad"]
    assert bad["key"] == files[0].stem and bad["problem"], bad
    has(tool.json("copy", *store, "--to", records / "sound", code=FOUND), copied=6, bad=1)
    has(tool.json("prune", *store, "--damaged", "--dry-run"), records=7, removed=1, dry_run=True)
    has(tool.json("prune", *store, "--damaged"), records=7, removed=1, dry_run=False)

    ten_days_ago = time.time() - 10 * 86400
    os.utime(files[1], (ten_days_ago, ten_days_ago))
    assert tool.json("list", *store)[-1]["key"] == files[1].stem
    for age, removed in {"86400s": 1, "1440min": 1, "24h": 1, "9d": 1, "11d": 0, "11days": 0, "1w": 1, "2w": 0}.items():
        has(tool.json("prune", *store, "--older-than", age, "-n"), removed=removed)
    for size, removed in {"500M": 0, "1.5 GiB": 0, "2gb": 0, "100K": 0, "100KB": 0, "1T": 0, "1b": 6, "0": 6}.items():
        has(tool.json("prune", *store, "--max-size", size, "-n"), removed=removed)
    oldest_size = files[1].stat().st_size
    has(tool.json("prune", *store, "--older-than", "1d"), removed=1, bytes=oldest_size)
    has(tool.json("prune", *store, "--max-size", sum(file.stat().st_size for file in files[2:]) - 1), removed=1)
    has(tool.json("clear", *store), removed=4)
    assert tool.json("list", *store) == []

    # Only a terminal shows that --yes keeps the tool from asking, since a question there would never be answered.
    main_side, terminal = pty.openpty()
    for flag, folder in (("--yes", "cpu-copy"), ("-y", "cuda-copy")):
        has(tool.json("clear", flag, "--store", records / folder, stdin=terminal, stderr=terminal), removed=1)
    os.close(terminal)
    os.close(main_side)


def check_directories(program, records):
    tool = Tool(program)
    for folder, names in NAMES.items():
        reads_and_copies(tool, records / folder, names)
    finds_its_store(tool, records)
    compares_and_checks_signatures(tool, records)
    reports_misuse_and_failure(tool, records)
    prunes_and_clears(tool, records)


def check_redis(program, records, url):
    tool = Tool(program)
    for folder, names in NAMES.items():
        flags = ["--redis-prefix", folder + ":", "--redis-expiry", "2h"]
        has(tool.json("copy", "--store", records / folder, "--to", url, *flags), copied=len(names))
        assert tool.names("--store", url, *flags) == names
        has(tool.json("verify", "--store", url, *flags), records=len(names), bad=[])
        has(tool.json("prune", "--store", url, "--older-than", "1h", *flags), removed=0)
        has(tool.json("copy", "--store", url, "--to", records / "back" / folder, *flags), copied=len(names))
    assert tool.names("--store", url) == []
    has(tool.json("clear", "--store", url, "--redis-prefix", "own:"), removed=7)
