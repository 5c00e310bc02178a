# Sourced by the other scripts. Each step is done again only when what it is made from has changed.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

need() { # PROGRAM ADVICE
    command -v "$1" >/dev/null || { echo "termbus needs $1: $2" >&2; exit 1; }
}

once() { # NAME PATH... -- COMMAND...
    local stamp=$venv/.made-$1 sources=() now
    shift
    while [ "$1" != -- ]; do sources+=("$1"); shift; done
    shift
    now=$(cd "$root" && find "${sources[@]}" -name node_modules -prune -o -type f -exec cksum {} + | sort | cksum)
    [ "$(cat "$stamp" 2>/dev/null)" = "$now" ] && return
    "$@" >&2
    echo "$now" >"$stamp"
}

in_page() { (cd "$root/gateway/web" && "$@"); }

set_up() { # NAME EXTRAS
    need python3 "install Python 3.11 or later"
    need npm "install Node.js 20.19 or later"
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) and "termbus needs Python 3.11 or later")'
    [ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
    [ -d "$root/gateway/web/node_modules" ] || rm -f "$venv/.made-modules"
    [ -d "$root/gateway/termbus_gateway/static" ] || rm -f "$venv/.made-page"
    once modules gateway/web/package-lock.json -- in_page npm ci --no-audit --no-fund --loglevel=error
    once page gateway/web -- in_page npm run --silent build -- --logLevel warn
    once "$1" pyproject.toml -- "$venv/bin/pip" install --quiet --disable-pip-version-check --editable "$root$2"
}

install_programs() { # PROGRAM:DEBIAN-PACKAGE...
    local pair missing=() as_root=()
    for pair in "$@"; do
        command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
    done
    [ ${#missing[@]} -eq 0 ] && return
    need apt-get "or install these yourself: ${missing[*]}"
    [ "$(id -u)" -eq 0 ] || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get -qq -o DPkg::Lock::Timeout=300 update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "${missing[@]}" >/dev/null
}

install_from_conda_forge() { # PROGRAM...
    local program
    for program in "$@"; do
        PATH=$PATH:$root/.cache/$program/bin
        command -v "$program" >/dev/null && continue
        need micromamba "or put $program on PATH yourself"
        micromamba create --quiet --yes --prefix "$root/.cache/$program" --override-channels -c conda-forge "$program" >&2
    done
}
