# Sourced from the repository's root. Puts the tests' tools on the path, and gives ways to install more.
# Only system packages land outside $SIGHTLINE_TOOLS.

export SIGHTLINE_TOOLS="${SIGHTLINE_TOOLS:-$PWD/target/tools}"
export PATH="$SIGHTLINE_TOOLS/python/bin:$SIGHTLINE_TOOLS/node/node_modules/.bin:$PATH:/usr/sbin:$SIGHTLINE_TOOLS/conda/bin"
mkdir -p "$SIGHTLINE_TOOLS"

have() { command -v "$1" >/dev/null; }

# system_package DEBIAN_NAME HOMEBREW_NAME CONDA_FORGE_NAME
system_package() {
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo -n)
    if have apt-get && "${as_root[@]}" true 2>/dev/null; then
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$1" >/dev/null
    elif have brew; then
        brew install "$2"
    else
        conda_packages "$3"
    fi
}

# Needs no root: installs from conda-forge, fetching micromamba first if need be.
conda_packages() {
    local platform verb=install
    if ! have micromamba; then
        platform="$(uname -s | sed 's/Darwin/osx/; s/Linux/linux/')-$(uname -m | sed 's/x86_64/64/')"
        mkdir -p "$SIGHTLINE_TOOLS/mamba"
        curl -fsSL "https://micro.mamba.pm/api/micromamba/$platform/latest" | tar -xj -C "$SIGHTLINE_TOOLS/mamba" bin/micromamba
        export PATH="$PATH:$SIGHTLINE_TOOLS/mamba/bin"
    fi
    [ -d "$SIGHTLINE_TOOLS/conda" ] || verb=create
    MAMBA_ROOT_PREFIX="$SIGHTLINE_TOOLS/mamba" micromamba "$verb" -y -q -p "$SIGHTLINE_TOOLS/conda" -c conda-forge "$@"
}

# Runs the rest of its arguments unless they have already succeeded here.
once() {
    local mark
    mark="$SIGHTLINE_TOOLS/.done-$(printf '%s ' "$@" | cksum | cut -d' ' -f1)"
    [ -e "$mark" ] || { "$@" && touch "$mark"; }
}

python_packages() {
    [ -d "$SIGHTLINE_TOOLS/python" ] || python3 -m venv "$SIGHTLINE_TOOLS/python"
    once "$SIGHTLINE_TOOLS/python/bin/pip" install -q --disable-pip-version-check "$@"
}

node_packages() {
    have npm || system_package npm node nodejs
    once npm install --silent --no-audit --no-fund --prefix "$SIGHTLINE_TOOLS/node" "$@"
}
