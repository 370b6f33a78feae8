#!/bin/sh
# Usage: install.sh FOLDER-OR-URL [--client]
# Installs a release of agent-memory into ~/.local, for this user. It needs no root and no Rust.
# With --client, and on macOS, it installs only the client for a team's server.
set -eu

fail() {
    echo "install.sh: $1" >&2
    exit 1
}

release='' program=agent-memory
for argument in "$@"; do
    case $argument in
    --client) program=agent-memory-client ;;
    -*) fail "there is no option $argument" ;;
    *) release=${argument%/} ;;
    esac
done
[ -n "$release" ] || fail "give the release's folder or URL, where its SHA256SUMS is"

machine=$(uname -m | sed 's/arm64/aarch64/')
case $(uname -s) in
Linux) target=$machine-unknown-linux-gnu ;;
Darwin) target=$machine-apple-darwin program=agent-memory-client ;;
*) fail "it serves Linux and macOS; elsewhere, unpack the client's archive by hand" ;;
esac

# The work is done beside its place, so that each file arrives whole, by a rename.
prefix=$HOME/.local
mkdir -p "$prefix/bin"
work=$(mktemp -d "$prefix/.agent-memory.XXXXXX")
trap 'rm -rf "$work"' EXIT

fetch() {
    case $release in
    *://*)
        if command -v curl > /dev/null; then
            curl --fail --location --progress-bar --output "$work/$1" "$release/$1"
        else
            wget -O "$work/$1" "$release/$1"
        fi
        ;;
    *) cp "$release/$1" "$work/$1" ;;
    esac || fail "cannot get $release/$1"
}

fetch SHA256SUMS
line=$(tr -d '\r' < "$work/SHA256SUMS" | grep -E "[ *]$program-[0-9][^/ ]*-$target\\.tar\\.gz\$" | tail -n 1)
[ -n "$line" ] || fail "that release has no $program for $target"
archive=${line##*[ *]}
echo "Fetching $archive"
fetch "$archive"
if command -v sha256sum > /dev/null; then sum=sha256sum; else sum='shasum -a 256'; fi
found=$($sum < "$work/$archive")
[ "${found%% *}" = "${line%% *}" ] || fail "$archive does not match its checksum, so nothing was installed"

tar -xzf "$work/$archive" -C "$work"
unpacked=$work/${archive%.tar.gz}
"$unpacked/bin/$program" --version || fail "it does not run on this system; --client may"
for new in "$unpacked"/lib/agent-memory/*; do
    [ -d "$new" ] || continue
    place=$prefix/lib/agent-memory/${new##*/}
    mkdir -p "${place%/*}"
    [ ! -e "$place" ] || mv "$place" "$work/old-${new##*/}"
    mv "$new" "$place"
done
mv -f "$unpacked"/bin/* "$prefix/bin"
# The docs and the plugin call either program by the one name.
[ -e "$prefix/bin/agent-memory" ] || ln -sf agent-memory-client "$prefix/bin/agent-memory"

echo "Installed in $prefix/bin."
case :$PATH: in
*:"$prefix/bin":*) ;;
*) echo "Put it on your PATH: export PATH=\"\$HOME/.local/bin:\$PATH\"" ;;
esac
if [ $program = agent-memory ]; then
    echo "Next, for a memory of your own: agent-memory --local client-config --write"
else
    echo "Next: agent-memory --ssh USER@HOST client-config --write"
fi
