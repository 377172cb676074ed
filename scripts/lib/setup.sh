# shellcheck shell=bash
# Installs what the other scripts lack. Source it from the top of the tree.
#
# System packages come from Debian's apt. Everything else goes into the cache folder.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/mpilens
apt_options=()

fail() {
    echo "$0: $*" >&2
    exit 2
}

has() {
    command -v "$1" >/dev/null
}

need_packages() {
    local package missing=() as_root=()
    if ! has apt-get; then
        echo "$0: this is not Debian, so please see to it that these are installed: $*" >&2
        return
    fi
    for package; do
        [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) = installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        has sudo || fail "please have these packages installed: ${missing[*]}"
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get -qq "${apt_options[@]}" update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq "${apt_options[@]}" install --no-install-recommends "${missing[@]}" >/dev/null
}

# Open MPI and MPICH with their compilers, and any further packages.
need_mpi_and() {
    need_packages gcc g++ gfortran libc6-dev openmpi-bin libopenmpi-dev mpich libmpich-dev "$@"
}

# Debian keeps a current Rust for its browsers, among its security updates. A minimal system does
# not list those, so they are added from the same mirror, for this one installation.
need_debian_rust() {
    local apt_options=() sources mirror release
    need_packages ca-certificates
    if has apt-cache && ! apt-cache policy | grep -q -e -security; then
        sources=$(mktemp -d)
        cp -r /etc/apt/sources.list.d/. "$sources"
        # shellcheck disable=SC2016 # apt expands these
        read -r mirror release < <(apt-get indextargets --format '$(REPO_URI) $(CODENAME)' 'Origin: Debian')
        echo "deb ${mirror%/}-security $release-security main" >"$sources/mpilens.list"
        apt_options=(--option "Dir::Etc::SourceParts=$sources")
    fi
    need_packages "$@"
}

rust_is_recent() {
    local wanted
    wanted=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    has cargo && printf '%s\n' "$wanted" "$(rustc --version | cut -d ' ' -f 2)" | sort --version-sort --check=quiet
}

need_rust() {
    has cargo || PATH=$HOME/.cargo/bin:$PATH
    rust_is_recent && return
    if has rustup; then
        rustup toolchain install stable
        export RUSTUP_TOOLCHAIN=stable
    else
        need_debian_rust rustc-web cargo-web
    fi
    rust_is_recent || fail "a newer Rust is needed (see rust-version in Cargo.toml): install rustup"
}

need_rust_linters() {
    cargo fmt --version >/dev/null 2>&1 && cargo clippy --version >/dev/null 2>&1 && return
    if has rustup; then
        rustup component add rustfmt clippy
    else
        need_debian_rust rustfmt-web rust-web-clippy
    fi
}

# need_venv NAME PIP-ARGUMENTS...
need_venv() {
    local venv=$cache/$1
    shift
    if [[ ! -x $venv/bin/pip ]]; then
        python3 -c 'import ensurepip' 2>/dev/null || need_packages ca-certificates python3 python3-venv
        python3 -m venv "$venv"
    fi
    "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# need_conda NAME PACKAGES...
# Starts afresh unless an installation of these very packages has finished.
need_conda() {
    local prefix=$cache/$1
    local record=$prefix/mpilens-packages
    shift
    [[ -f $record && $(<"$record") = "$*" ]] && return
    has micromamba || fail "micromamba is needed for $*: install it and put it on the PATH"
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"
    echo "$*" >"$record"
}

need_web_tools() {
    has npm || need_packages nodejs npm
    [[ cli/web/node_modules -nt cli/web/package-lock.json ]] ||
        npm ci --prefix cli/web --no-audit --no-fund --loglevel error
}

# Builds the library first and has the binary carry that one, which saves compiling it twice.
build_library() {
    cargo build --locked --release --package mpilens-shim
    export MPILENS_PREBUILT_LIBRARY=${CARGO_TARGET_DIR:-$PWD/target}/release/libmpilens.so
}

build_release() {
    build_library
    cargo build --locked --release --package mpilens
    PATH=${MPILENS_PREBUILT_LIBRARY%/*}:$PATH
}

# Open MPI otherwise refuses root, and more ranks than cores.
allow_any_launch() {
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
}
