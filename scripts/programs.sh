# Sourced after setup.sh: installs the programs that tests and benchmarks need, unless they are on PATH already.
# Only install_system_wide needs root. The others install into .cache, and add the program to .cache/bin.
# shellcheck shell=bash disable=SC2154

mkdir -p "$root/.cache/bin"
cache=$(cd "$root/.cache" && pwd -P)
PATH=$PATH:/usr/sbin:/sbin:$cache/bin

find_missing() { # PROGRAM[:PACKAGE]...  Sets `programs` and `packages` to those that are not on PATH.
    local pair
    programs=() packages=()
    for pair in "$@"; do
        have "${pair%%:*}" || { programs+=("${pair%%:*}"); packages+=("${pair#*:}"); }
    done
    [ ${#programs[@]} -eq 0 ] || echo "Installing ${programs[*]}" >&2
}

conda_forge() { # FOLDER ARGS...  Makes or extends the environment in that folder.
    local verb=create
    [ -d "$1/conda-meta" ] && verb=install
    need micromamba "it installs from conda-forge without root, and was asked for: ${*:2}"
    micromamba "$verb" --quiet --yes --root-prefix "$cache/mamba" --prefix "$1" --override-channels -c conda-forge \
        "${@:2}" >&2
}

install_from_conda_forge() { # PROGRAM[:PACKAGE]...
    local program programs packages path
    find_missing "$@"
    [ ${#programs[@]} -eq 0 ] && return
    conda_forge "$cache/conda-forge" "${packages[@]}"
    for program in "${programs[@]}"; do
        path=$(locate_program "$program" "$cache/conda-forge")
        ln -sf "$path" "$cache/bin/$program"
    done
}

install_major_version() { # PROGRAM VERSION  From conda-forge, as PROGRAM-VERSION, whatever is on PATH.
    [ -x "$cache/bin/$1-$2" ] && return
    conda_forge "$cache/$1-$2" "$1=$2"
    ln -sf "$cache/$1-$2/bin/$1" "$cache/bin/$1-$2"
}

# For what conda-forge lacks. apt picks the packages that this machine does not have, and they are only unpacked.
unpack_from_debian() { # PROGRAM[:PACKAGE]...
    local program programs packages path archive libraries apt=$cache/apt tree=$cache/debian
    find_missing "$@"
    [ ${#programs[@]} -eq 0 ] && return
    need apt-get "or put these on PATH yourself: ${programs[*]}"
    mkdir -p "$apt/lists/partial" "$apt/archives/partial" "$tree"
    # The machine's hooks are cleared, since they would work on its own package lists.
    cat >"$apt/apt.conf" <<END
Dir::State::Lists "$apt/lists"; Dir::Cache "$apt"; Dir::Log "$apt";
Debug::NoLocking "true"; APT::Sandbox::User "$(id -un)";
#clear APT::Update;
END
    apt-get -qq -c "$apt/apt.conf" update >&2
    apt-get -qq -c "$apt/apt.conf" install --download-only --reinstall --no-install-recommends "${packages[@]}" >&2
    for archive in "$apt"/archives/*.deb; do
        dpkg-deb --extract "$archive" "$tree"
    done
    rm -r "$apt"
    libraries=$(find "$tree" -name 'lib*.so*' -printf '%h\n' | sort -u | paste -sd:)
    for program in "${programs[@]}"; do
        path=$(locate_program "$program" "$tree/usr")
        # Fonts are looked for under XDG_DATA_HOME. The colon keeps systemd's usual folders after this one.
        printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q XDG_DATA_HOME=%q SYSTEMD_UNIT_PATH=%q exec %q "$@"\n' \
            "$libraries" "$tree/usr/share" "$tree/usr/lib/systemd/user:" "$path" >"$cache/bin/$program"
        chmod +x "$cache/bin/$program"
    done
}

locate_program() { # PROGRAM PREFIX
    local path
    # bin comes last: chromium, nginx and pwsh have a script there that works only from its usual place.
    for path in "$2/lib/$1/$1" "$2/powershell/$1" "$2/sbin/$1" "$2/bin/$1"; do
        [ -x "$path" ] && { echo "$path"; return; }
    done
    fail "termbus needs $1, and its package did not have it: put it on PATH yourself"
}

install_system_wide() { # PROGRAM[:PACKAGE]...
    local programs packages as_root=()
    find_missing "$@"
    [ ${#programs[@]} -eq 0 ] && return
    need apt-get "or install these yourself: ${packages[*]}"
    [ "$(id -u)" -eq 0 ] || { need sudo "or have these installed: ${packages[*]}"; as_root=(sudo); }
    "${as_root[@]}" apt-get -qq -o DPkg::Lock::Timeout=300 update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "${packages[@]}" >/dev/null
}

use_python() { # VERSION  Has set_up use conda-forge's Python, in a virtual environment of its own.
    local spec=python=$1
    [ "$1" = newest ] && spec=python
    python=$cache/python-$1/bin/python
    venv=$root/.venv-$1
    [ -x "$python" ] || conda_forge "$cache/python-$1" "$spec"
    "$python" --version >&2
}
