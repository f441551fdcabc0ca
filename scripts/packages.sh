# Sourced by the other scripts. Moves to the project's root, and names Debian 12's packages for each job.
cd "$(dirname "$0")/.."

build_packages='g++ meson ninja-build pkg-config ccache libabsl-dev libboost-dev libssl-dev libcli11-dev libstb-dev python3'
test_packages='cmake doctest-dev nlohmann-json3-dev libhiredis-dev liburiparser-dev redis-server libcsv-dev libbenchmark-dev libtbb-dev
  libboost-fiber-dev libeigen3-dev libfmt-dev libxxhash-dev gdb libllvm15 libunwind8'
# The harnesses in benchmarks/engines need these two generators and libpcap, and their lint needs all these headers.
engine_packages='make nanopb protobuf-c-compiler libnanopb-dev libprotobuf-c-dev libmuparser-dev libfmt-dev libpcap0.8-dev
  libpcre2-dev libsqlite3-dev libmatheval-dev libonig-dev'

# Any supported LLVM that is already installed will do.
llvm_packages='llvm-19-dev clang-19 clang-tools-19 lld-19 libomp-19-dev libunwind-19'
for version in 20 21 22; do
  if [ -x "/usr/bin/clang++-$version" ] && [ -d "/usr/include/llvm-$version" ]; then
    llvm_packages="clang-tools-$version lld-$version libomp-$version-dev libunwind-19"
  fi
done

# Without this, ccache gives up on every file that uses a precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros
# With this, it does not run the preprocessor before each compile.
export CCACHE_DEPEND=1

install_missing() {
  command -v apt-get > /dev/null || { echo "This is not Debian; assuming the equivalents of: $*"; return; }
  missing=
  for package; do
    dpkg-query --show --showformat='${db:Status-Status}' "$package" 2> /dev/null | grep -qx installed ||
      missing="$missing $package"
  done
  [ -n "$missing" ] || return 0
  echo "Installing:$missing"
  [ "$(id -u)" = 0 ] && as_root= || as_root=sudo
  # apt fails if it is running twice, so scripts take turns by locking this file.
  $as_root flock scripts/packages.sh apt-get update -qq
  $as_root flock scripts/packages.sh env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
}

# Usage: configure DIRECTORY OPTION...   It downloads nothing. Meson remembers a check that has failed, so the directory
# starts afresh if packages have been installed since it was configured. It keeps its options, and ccache its objects.
configure() {
  directory=$1
  shift
  again=
  if [ -f "$directory/build.ninja" ]; then
    [ -f "$directory/configured" ] && [ ! /var/lib/dpkg/status -nt "$directory/configured" ] && again=--reconfigure || again=--wipe
  fi
  meson setup $again "$directory" --wrap-mode=nodownload -Dpkgconfig.relocatable=true "$@"
  touch "$directory/configured"
}

# Usage: use_installed DIRECTORY   Installs the products of build/ there afresh, and has PATH and pkg-config find them.
use_installed() {
  meson introspect build --targets | python3 -c '
import json, os, sys
for target in json.load(sys.stdin):
    if target["installed"]:
        print(*(os.path.relpath(name, "build") for name in target["filename"]))' | xargs ninja -C build
  rm -rf "$1"
  meson install -C build --no-rebuild --quiet --destdir "$1"
  PKG_CONFIG_PATH=$(dirname "$(find "$1" -name hotforge-cpu-isolated.pc)"):${PKG_CONFIG_PATH:-}
  PATH=$(dirname "$(find "$1" -name hotforge-cc)"):$PATH
  export PKG_CONFIG_PATH PATH
}

# With these, a missing package stops the build, where it would otherwise leave tests out. Only CUDA may be absent, since
# Debian does not package it, and its tests are then reported as skipped.
every_part='-Dcpu=enabled -Dstore=enabled -Dredis=enabled -Dtool=enabled -Dtests=enabled'
