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
  command -v m4 >/dev/null || missing+=(m4)
  command -v make >/dev/null || missing+=(make)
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

# Sets `features` for cargo: the cuda feature if there is an NVIDIA driver. Linking then uses the driver's own
# library, so that no toolkit is needed.
choose_features() {
  local driver folder folders
  features=()
  driver=$(PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null | awk '$1 == "libcuda.so.1" && /64/ { print $NF }' | sed -n 1p) || true
  IFS=: read -ra folders <<<"${LD_LIBRARY_PATH:-}"
  for folder in "${folders[@]}"; do
    [[ -z $driver && -e $folder/libcuda.so.1 ]] && driver=$folder/libcuda.so.1
  done
  [[ -n $driver ]] || return 0
  mkdir -p "$target/driver/lib64"
  ln -sf "$driver" "$target/driver/lib64/libcuda.so"
  export CUDA_LIBRARY_PATH=$target/driver
  # shellcheck disable=SC2034
  features=(--features cuda)
}
