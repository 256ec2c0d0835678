# Sourced by the other scripts: installs what is missing, and builds. All that it says goes to stderr.
root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
venv=$root/build/venv
build=$root/build/release

say() { echo "tilesmith: $*" >&2; }
fail() {
  say "$*"
  exit 1
}

need_debian_packages() {
  if ! command -v dpkg-query >/dev/null; then
    [[ -f $build/build.ninja ]] || say "this system has no apt; it needs the equivalents of these Debian packages: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing system packages: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" \
    </dev/null >&2 || fail "could not install these packages; install them as root and run this again: ${missing[*]}"
}

# Takes the name of a requirements file in scripts/.
need_python_packages() {
  cmp -s "$root/scripts/$1" "$venv/$1" && return
  local packages
  packages=$(xargs <"$root/scripts/$1")
  say "installing into $venv: $packages"
  { [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"; } >&2 || fail "could not create a Python environment in $venv"
  "$venv/bin/python" -m pip install -q -r "$root/scripts/$1" >&2 || fail "could not install from PyPI: $packages"
  cp "$root/scripts/$1" "$venv/$1"
}

configure() {
  "$venv/bin/cmake" -S "$root" --preset release --log-level=WARNING -Wno-author "$@" >&2 || fail "could not configure the build"
}

# Brings CMake targets up to date. A lock lets several commands start at once.
build_targets() (
  mkdir -p "$root/build" && exec 9>"$root/build/lock" || fail "cannot write in $root/build"
  flock 9
  need_debian_packages g++ binutils python3-dev python3-venv pkg-config libcli11-dev libfmt-dev libglib2.0-dev \
    libgtest-dev libgmock-dev libicu-dev libmimalloc-dev librapidcheck-dev libsqlite3-dev libsqlitecpp-dev nlohmann-json3-dev
  [[ " $* " != *" aarch64 "* ]] || need_debian_packages g++-aarch64-linux-gnu
  [[ " $* " != *" tests "* ]] || need_debian_packages darknet iproute2 libblas-test liblapack-test \
    ocl-icd-opencl-dev pocl-opencl-icd python3-numpy qemu-user slurm-client slurmctld slurmd sqlite3
  need_python_packages requirements.txt
  [[ -f $build/build.ninja ]] || say "building; the first time takes a few minutes"
  [[ $build/build.ninja -nt $root/CMakePresets.json ]] || configure
  "$venv/bin/ninja" -C "$build" -j "$(nproc)" "$@" </dev/null | sed -u '/^ninja: [En]/d; /Re-checking globbed/d' >&2 ||
    fail "the build failed"
)

# The libraries that bench/run races against, from conda-forge and PyPI.
need_peers() {
  local list=$root/bench/peers.txt wheels=$root/bench/python/requirements.txt peers=$root/build/peers
  need_debian_packages python3-venv
  cat "$list" "$wheels" | cmp -s - "$peers/peers.txt" && return
  command -v micromamba >/dev/null || fail "the peers need micromamba: https://mamba.readthedocs.io"
  say "installing into $peers: $(cat "$list" "$wheels" | xargs)"
  rm -rf "$peers"
  micromamba create -q -y -p "$peers" -c conda-forge --override-channels -f "$list" >&2 || fail "could not install the peers"
  need_python_packages requirements.txt
  "$venv/bin/python" -m pip install -q --target "$peers/python" -r "$wheels" >&2 || fail "could not install the peers"
  cat "$list" "$wheels" >"$peers/peers.txt"
}
