# shellcheck shell=bash
# Installs what the other scripts lack. Source it from the top of the tree.
#
# System packages come from Debian's apt. Everything else goes into the cache folder.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/mpilens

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
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
}

# Open MPI and MPICH with their compilers, and any further packages.
need_mpi_and() {
    need_packages gcc g++ gfortran libc6-dev openmpi-bin libopenmpi-dev mpich libmpich-dev "$@"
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
        # Debian keeps these current for its browsers; its plain rustc is too old.
        need_packages ca-certificates rustc-web cargo-web
    fi
    rust_is_recent || fail "a newer Rust is needed (see rust-version in Cargo.toml): install rustup"
}

need_rust_linters() {
    cargo fmt --version >/dev/null 2>&1 && cargo clippy --version >/dev/null 2>&1 && return
    if has rustup; then
        rustup component add rustfmt clippy
    else
        need_packages rustfmt-web rust-web-clippy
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
need_conda() {
    local prefix=$cache/$1
    shift
    [[ -d $prefix/conda-meta ]] && return
    has micromamba || fail "micromamba is needed for $*: install it and put it on the PATH"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"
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
