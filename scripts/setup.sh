#!/bin/sh
# Installs the workstation's packages into the virtual environment $1, with a CPU torch unless there is a GPU.
# TORCH_INDEX is where to look for that build if pip's own sources lack it. Set it empty to look nowhere else.
set -eu
python=$1/bin/python
torch_index=${TORCH_INDEX-https://download.pytorch.org/whl/cpu}
wheels=$(mktemp -d)
trap 'rm -rf "$wheels"' EXIT

has() { "$python" -c "import importlib.util, sys; sys.exit(not importlib.util.find_spec('$1'))"; }
pip() { "$python" -m pip --disable-pip-version-check "$@"; }

# Takes pip's options, and fails unless a CPU build is on offer.
download_cpu_torch() {
    version=$(pip index versions torch "$@" 2>/dev/null | grep -o '[0-9][0-9.]*+cpu' | head -n 1)
    [ -n "$version" ] && pip download --quiet --no-deps --dest "$wheels" "$@" "torch==$version"
}

# Only on Linux is the default torch a CUDA build.
if ! has torch && [ "$(uname)" = Linux ] && ! nvidia-smi -L >/dev/null 2>&1; then
    echo "No NVIDIA GPU: looking for a CPU build of torch" >&2
    download_cpu_torch ||
        { [ -n "$torch_index" ] && download_cpu_torch --index-url "$torch_index" --retries 0 --timeout 5; } ||
        echo "Found none; installing the default build, which takes several GB" >&2
fi
set -- -e '.[dev]'
for wheel in "$wheels"/*.whl; do
    if [ -f "$wheel" ]; then set -- "$@" "$wheel"; fi
done

# uv is several times quicker, but does not read pip's settings. So it is given pip's index, and pip has the last word.
has uv || pip install --quiet uv
index=${PIP_INDEX_URL:-$(pip config get global.index-url 2>/dev/null || true)}
if [ -n "$index" ]; then export UV_DEFAULT_INDEX="${UV_DEFAULT_INDEX:-$index}"; fi
"$python" -m uv pip install --python "$python" "$@" || pip install "$@"
