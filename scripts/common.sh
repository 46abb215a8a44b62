# shellcheck shell=bash
# Set-up that the scripts share. Source it from a script in this folder.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}

fail() {
  echo "error: $*" >&2
  exit 3
}

# Installs what building GMP and MPFR needs, if any of it is missing.
install_build_tools() {
  local -a missing=() as_root=()
  command -v cargo >/dev/null || fail "cargo is missing; install Rust from https://rustup.rs"
  [[ $(realpath -m -- "$target") != *[[:space:]]* ]] ||
    fail "GMP cannot be built in '$target', whose path has a space; move the clone, or set CARGO_TARGET_DIR to a folder without one"
  command -v m4 >/dev/null || missing+=(m4)
  command -v make >/dev/null || missing+=(make)
  { command -v cmp && command -v diff; } >/dev/null || missing+=(diffutils)
  command -v cc >/dev/null || missing+=(gcc)
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  if command -v apt-get >/dev/null; then
    "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -y -qq "${missing[@]}"
  elif command -v dnf >/dev/null; then
    "${as_root[@]}" dnf install -y "${missing[@]}"
  elif command -v pacman >/dev/null; then
    "${as_root[@]}" pacman -S --noconfirm "${missing[@]}"
  elif command -v zypper >/dev/null; then
    "${as_root[@]}" zypper --non-interactive install "${missing[@]}"
  else
    false
  fi >&2 || fail "cannot install ${missing[*]}; install that with your package manager, and run this again"
}

# Activates an environment of Python with the tools of the tests, and makes it first if need be.
activate_python() {
  local home=$target/python requirements=$root/tests/python/requirements.txt
  if ! cmp -s "$requirements" "$home/requirements.txt"; then
    python3 -m venv "$home" || fail "the tests need Python 3.10 or later, with its module venv"
    "$home/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements"
    cp "$requirements" "$home/requirements.txt"
  fi
  # shellcheck source=/dev/null
  source "$home/bin/activate"
}

# Runs a command of cargo on this clone, with the cuda feature. That needs neither a toolkit nor a driver.
cargo_here() {
  cargo --config "$root/.cargo/config.toml" "$1" --manifest-path "$root/Cargo.toml" --locked --features cuda "${@:2}"
}

# Prints what the program $ulpmap calls the run with these options. A sweep of one input, in a scratch folder, shows it.
run_name() (
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" && "${ulpmap:?}" sweep expf --range 1:1 "$@" >/dev/null && ls results
)

# Usage: keep_verdicts RUN OPTION...
# Runs a check, whose verdicts replace those of the run. A broken bound is a result, not a failure.
keep_verdicts() {
  rm -f "$1/verdicts.jsonl"
  "${ulpmap:?}" check --records "$1" --out "$1" "${@:2}" || (($? == 1))
}
