#!/bin/bash
# What the tests of the packages share. A test exits 77 to skip.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
scratch=$(mktemp -d /var/tmp/jobfit-package-XXXXXX)
chmod 755 "$scratch"
trap 'rm -rf --one-file-system "$scratch"' EXIT
umask 022

die() {
  echo "$*" >&2
  exit 1
}

# needs WHAT COMMAND...
needs() {
  "${@:2}" &>/dev/null && return
  echo "this test needs $1" >&2
  [[ ${JOBFIT_NO_SKIP:-} == 1 ]] || exit 77
  exit 1
}

# packaged PATTERN: the one file of the last scripts/package that matches.
packaged() {
  echo "$root/dist/$(grep -oE "$1\$" "$root/dist/SHA256SUMS")"
}

needs micromamba command -v micromamba
