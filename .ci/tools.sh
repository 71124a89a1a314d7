# What the scripts in install/ share. Programs that no system package holds go here, and tests look here too.
export NIGHTDESK_TOOLS="${NIGHTDESK_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/nightdesk-tools}"
mkdir -p "$NIGHTDESK_TOOLS/bin"
export PATH="$NIGHTDESK_TOOLS/bin:$PATH"

has() { command -v "$1" > /dev/null; }

from_debian() {
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" > /dev/null
}

# from_conda_forge PACKAGE PROGRAM...
from_conda_forge() {
  local prefix="$NIGHTDESK_TOOLS/${1%%=*}" program
  micromamba create -q -y -p "$prefix" -c conda-forge "$1"
  for program in "${@:2}"; do ln -sf "$prefix/bin/$program" "$NIGHTDESK_TOOLS/bin/"; done
}
