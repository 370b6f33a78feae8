# shellcheck shell=bash
# Installs what the scripts need and this machine lacks. They source it from the repository's root.

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo --preserve-env "$@"; fi
}

# Takes pairs of COMMAND-OR-FILE:DEBIAN-PACKAGE. With may_use_root=false it never calls sudo.
need_packages() {
    local pair missing=()
    for pair in "$@"; do
        command -v "${pair%:*}" > /dev/null || [ -e "${pair%:*}" ] || missing+=("${pair#*:}")
    done
    [ ${#missing[@]} = 0 ] && return
    if ! command -v apt-get > /dev/null || { [ "$(id -u)" != 0 ] && ! ${may_use_root:-true}; }; then
        echo "Install these first: ${missing[*]}" >&2
        exit 1
    fi
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes "${missing[@]}" > /dev/null
}

need_rust() {
    PATH=$PATH:$HOME/.cargo/bin
    need_packages cc:build-essential
    command -v cargo > /dev/null && return
    need_packages rustup:rustup
    rustup default stable
}

# Makes target/tools/NAME from conda-forge packages, and puts its programs on the PATH. NAME may
# also be a whole path.
need_conda() {
    local prefix=$1 installer
    [[ $prefix = /* ]] || prefix=$PWD/target/tools/$1
    shift
    if [ "$(cat "$prefix/packages" 2> /dev/null)" != "$*" ]; then
        installer=$(command -v micromamba mamba conda | head -n 1) || true
        [ -n "$installer" ] || { echo "Install micromamba first; it brings $*" >&2; exit 1; }
        rm -rf "$prefix"
        "$installer" create --yes --quiet --override-channels -c conda-forge -p "$prefix" "$@" > /dev/null
        echo "$*" > "$prefix/packages"
    fi
    PATH=$prefix/bin:$PATH
}

# PostgreSQL refuses to run as root, so root's tests run it as `nobody`. If that user cannot reach
# the checkout, it is installed outside.
need_postgres() {
    local prefix=postgres
    if [ "$(id -u)" = 0 ] && ! setpriv --reuid 65534 --regid 65534 --clear-groups test -x "$PWD"; then
        prefix=/var/cache/agent-memory-tests/postgres
    fi
    need_conda $prefix postgresql=18 pgvector
}

# A browser, what drives it, and JavaScript's linter and type checker.
need_page_tools() {
    need_packages chromium:chromium
    local prefix=$PWD/target/tools/clients
    [ -e "$prefix/lib/node_modules/@types/node" ] || npm install --silent --global --prefix "$prefix" \
        playwright-core@1.66.1 axe-core@4.14.1 typescript@7.1.2 @biomejs/biome@2.6.12 @types/node@22
}

# Real MCP clients, the conformance suite, an OpenID provider, and the Python linters.
need_clients() {
    need_conda clients nodejs=22 python=3.12 pip
    local prefix=$PWD/target/tools/clients
    [ -e "$prefix/bin/ruff" ] || python -m pip install --quiet --root-user-action ignore 'mcp==2.4.*' ruff
    [ -e "$prefix/lib/node_modules/oidc-provider" ] ||
        npm install --silent --global --prefix "$prefix" @modelcontextprotocol/inspector@2.12.0 \
            @modelcontextprotocol/conformance@0.2.0-alpha.12 oidc-provider@9.16.1
}

# The agents' own programs, with a Node of their own that a test host can be shown. With
# AGENTS=latest it installs the newest release of each, in place of the one that is known to work.
need_agents() (
    local prefix=$PWD/target/tools/agents
    local packages=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0
        opencode-ai@1.19.5 @github/copilot@1.0.102)
    if [ "${AGENTS:-}" = latest ]; then
        packages=("${packages[@]%@*}")
        packages=("${packages[@]/%/@latest}")
        rm -f "$prefix/installed"
    fi
    need_conda agents nodejs=22
    [ "$(cat "$prefix/installed" 2> /dev/null)" = "${packages[*]}" ] && return
    npm install --silent --global --prefix "$prefix" "${packages[@]}"
    echo "${packages[*]}" > "$prefix/installed"
)

# Runs a command, and then says how long this part of the script took.
timed() {
    local name=$1 began=$SECONDS status=0
    shift
    "$@" || status=$?
    printf '== %s: %d s\n' "$name" $((SECONDS - began)) >&2
    return $status
}
