# shellcheck shell=bash
# Sourced by every script: moves to the top of the checkout, and finds or fetches a server.

set -euo pipefail
shopt -s nullglob
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# What all checkouts share.
cache=${XDG_CACHE_HOME:-${HOME:-}/.cache}/pgbloom
# Where downloads go. PGXS cannot use a server that has a space in its path.
deps=$PWD/.deps
[[ $deps != *[[:space:]]* ]] || deps=$cache

die() {
    printf 'pgbloom: %s\n' "$*" >&2
    exit 1
}

# Prints those of the given files that T picks.
picked() {
    local file pattern patterns
    read -ra patterns <<<"${T:-*}"
    for file; do
        for pattern in "${patterns[@]}"; do
            # shellcheck disable=SC2053 # a glob on purpose
            if [[ $(name_of "$file") == $pattern || $file == $pattern ]]; then
                echo "$file"
                break
            fi
        done
    done
}

name_of() {
    local name=${1##*/}
    echo "${name%.*}"
}

find_conda() {
    type -P micromamba || type -P mamba || type -P conda
}

# conda_fetch NAME ADVICE PACKAGE...: puts conda-forge's packages in $deps/NAME, once. They
# hold their own path, so they are fetched again if the checkout has moved.
conda_fetch() (
    local prefix=$deps/$1 advice=$2 conda
    shift 2
    is_complete() { grep -qsxF "$prefix" "$prefix/.complete"; }
    is_complete && return
    conda=$(find_conda) ||
        die "$advice Or install micromamba, mamba or conda, and make will fetch it."
    mkdir -p "$deps"
    exec 9>"$deps/lock"
    flock 9
    is_complete && return
    echo "Fetching $* from conda-forge into $prefix" >&2
    rm -rf "$prefix"
    "$conda" create --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" \
        >"$prefix.log" 2>&1 || die "$advice Fetching it failed; see $prefix.log."
    echo "$prefix" >"$prefix/.complete"
)

major_version() {
    "$1" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'
}

can_build_for() {
    command -v "$1" >/dev/null && [[ -e $("$1" --includedir-server 2>/dev/null)/postgres.h ]] &&
        (($(major_version "$1") >= 15))
}

can_run() {
    can_build_for "$1" && [[ -x $("$1" --bindir)/initdb ]]
}

# Prints the build folder of PG_CONFIG's server: build/pgNN, with a suffix for assertions or the
# sanitizers, and with a checksum of its path if another server has taken that name.
build_folder() {
    local folder bindir
    bindir=$("$PG_CONFIG" --bindir)
    folder=build/pg$(major_version "$PG_CONFIG")
    [[ $("$PG_CONFIG" --configure) != *--enable-cassert* ]] || folder+=-assert
    folder+=${SANITIZE:+-sanitize}
    mkdir -p "$folder"
    ln -sT "$bindir" "$folder/server" 2>/dev/null || [[ $(readlink "$folder/server") == "$bindir" ]] ||
        folder+=-$(cksum <<<"$bindir" | cut -d ' ' -f 1)
    echo "$folder"
}

# find_server [--fetch]: sets PG_CONFIG, and $build to that server's build folder.
# PG=NN asks for conda-forge's server, and PG=NN-assert for one built with assertions.
# --fetch takes conda-forge's when the machine has none to run.
# shellcheck disable=SC2120 # the argument is optional
find_server() {
    local advice="Install PostgreSQL 15 or later with its server headers (Debian: postgresql-NN and\
 postgresql-server-dev-NN), and set PG_CONFIG= if its pg_config is not the first on the PATH."
    if [[ -z ${PG_CONFIG:-} ]]; then
        PG_CONFIG=pg_config
        if [[ ${PG:-} == *-assert ]]; then
            PG_CONFIG=$(scripts/assert-server "${PG%-assert}")
        elif [[ ${PG:-} ]] || { [[ ${1:-} == --fetch ]] && ! can_run pg_config; }; then
            conda_fetch "pg${PG:=18}" "$advice" "postgresql=$PG"
            PG_CONFIG=$deps/pg$PG/bin/pg_config
        fi
    fi
    can_build_for "$PG_CONFIG" || die "cannot build with $PG_CONFIG. $advice"
    [[ ${1:-} != --fetch ]] || can_run "$PG_CONFIG" || die "$PG_CONFIG has no server. $advice"
    PG_CONFIG=$(realpath -s "$(command -v "$PG_CONFIG")")
    export PG_CONFIG
    # shellcheck disable=SC2034 # for the scripts that source this file
    build=$(cd "${make_dir:-.}" && build_folder)
}

# The server refuses to run as root, so root runs it as "nobody".
as_server_user() {
    if ((EUID == 0)); then
        setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups \
            env HOME=/nonexistent USER=nobody LOGNAME=nobody "$@"
    else
        "$@"
    fi
}

give_to_server_user() {
    ((EUID != 0)) || chown -R nobody: "$@"
}

# Prints a new folder that the server's user can enter, unlike the checkout, perhaps.
make_temp_dir() {
    local dir
    dir=$(mktemp -d "${TMPDIR:-/tmp}/pgbloom.XXXXXX")
    ((EUID != 0)) || chmod 711 "$dir"
    echo "$dir"
}
