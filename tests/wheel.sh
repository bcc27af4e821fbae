#!/bin/sh
# Builds the wheel, installs it in a fresh environment, and runs the demo from another folder.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$UV" build --quiet --out-dir "$scratch/dist"
"$UV" venv --quiet --python "$PYTHON" "$scratch/env"
"$UV" pip install --quiet --python "$scratch/env/bin/python" --constraint requirements.txt "$scratch"/dist/*.whl
cd "$scratch"
env/bin/diseasemap demo
test -s diseasemap-demo/results/2023-01/report.html
