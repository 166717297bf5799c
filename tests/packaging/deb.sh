#!/bin/bash
# Usage: tests/packaging/deb.sh PACKAGES-FOLDER [BASE]
# Plays deb_life.sh in a clean Debian of this machine's release, from the mirror that its apt uses.
# It needs root and debootstrap. BASE keeps the bootstrapped system from one time to the next.
set -euo pipefail

if (($# < 1 || EUID != 0)); then
    sed -n '2,4s/^# //p' "$0" >&2
    exit 2
fi

tests=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d /var/tmp/tickbox-deb.XXXXXX)
trap 'rm -rf --one-file-system "$work"' EXIT
base=${2:-$work/base}
root=$work/root

if [[ ! -d $base ]]; then
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016 # apt fills it in
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $release" | sed -n 1p)
    debootstrap --variant=minbase "$release" "$base" "${mirror:?apt has no list of Debian $release}"
fi

cp -a "$base" "$root"
mkdir -p "$root/check/tests/"{system,packaging}
cp "$1"/*.deb "$root/check"
cp "$tests/system/lib.sh" "$root/check/tests/system"
cp "$tests/packaging/deb_life.sh" "$root/check/tests/packaging"

# In namespaces of its own, nothing that it mounts or starts outlives it.
unshare --pid --fork --kill-child --mount-proc="$root/proc" chroot "$root" \
    env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin ${http_proxy:+"http_proxy=$http_proxy"} \
    TEST_SOURCE_DIR=/check TEST_BUILD_DIR=/check bash /check/tests/packaging/deb_life.sh
