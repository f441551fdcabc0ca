# Sourced by the scripts beside it, whose one argument is the build directory. It installs that build into a scratch
# folder, puts its tools on the PATH, and moves to an empty folder.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
meson install -C "$1" --no-rebuild --quiet --destdir "$scratch/installed"
PKG_CONFIG_PATH=$(dirname "$(find "$scratch/installed" -name hotforge-cpu.pc)"):${PKG_CONFIG_PATH:-}
PATH=$(dirname "$(find "$scratch/installed" -name hotforge-cc)"):$PATH
export PKG_CONFIG_PATH PATH
clang=$(hotforge-cc -print-prog-name=clang)
cflags="-std=c++20 -Wall -Wextra -Werror $(pkg-config --cflags hotforge-cpu hotforge-store)"
libs=$(pkg-config --libs hotforge-cpu hotforge-store)
mkdir "$scratch/a folder"
cd "$scratch/a folder"

fail() { echo "FAILED: $*"; exit 1; }

# Usage: prints TEXT COMMAND...   The command must succeed, and print just that.
prints() {
  wanted=$1
  shift
  got=$("$@" 2>&1) || fail "$* failed: $got"
  [ "$got" = "$wanted" ] || fail "$* printed '$got', not '$wanted'"
}

# Usage: fails_with TEXT COMMAND...
fails_with() {
  wanted=$1
  shift
  ! "$@" > said 2>&1 || fail "$* should have said '$wanted'"
  grep -qF -- "$wanted" said || fail "$* said '$(cat said)', not '$wanted'"
}
