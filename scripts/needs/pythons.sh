# The tracer is tested on several versions of Python, and the Lineai proxy against lineai-mcp-server.
export SIGHTLINE_PYTHONS="$SIGHTLINE_TOOLS/pythons"

# Prints the path of a Python of this version, from the path, pyenv or conda-forge.
find_python() {
    local candidate
    for candidate in "python$1" "${PYENV_ROOT:-$HOME/.pyenv}/versions/$1".*/bin/python; do
        "$candidate" -c 'import ensurepip, sys; print(sys.executable)' 2>/dev/null && return
    done
    (SIGHTLINE_TOOLS="$SIGHTLINE_PYTHONS/conda-$1" conda_packages "python=$1") >&2
    echo "$SIGHTLINE_PYTHONS/conda-$1/conda/bin/python"
}

# python_environment NAME VERSION PACKAGE...
python_environment() {
    "$(find_python "$2")" -m venv "$SIGHTLINE_PYTHONS/$1" &&
        "$SIGHTLINE_PYTHONS/$1/bin/pip" install -q --disable-pip-version-check "${@:3}"
}

for version in 3.9 3.11 3.13; do
    once python_environment "$version" "$version" pytest flask coverage
done
once python_environment lineai-mcp-server 3.13 lineai-mcp-server==1.4.0
