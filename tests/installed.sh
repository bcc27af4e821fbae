#!/bin/sh
# Installs diseasemap in a fresh environment, and runs the demo and the UI from another folder.
# Usage: installed.sh wheel|git|lowest. `lowest` is the wheel with the oldest dependencies that it allows.
# With OFFLINE=1 (Linux), they run with no network but their own loopback.
# With SMALL=1, a study too small for a map takes the demo's place, so UMAP is not compiled.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
if [ "$1" = git ]; then
  source="diseasemap @ git+file://$PWD"
else
  "$UV" build --quiet --out-dir "$scratch/dist"
  source=$(echo "$scratch"/dist/*.whl)
fi
versions="--constraint requirements.txt"
if [ "$1" = lowest ]; then versions="--resolution lowest-direct -r pyproject.toml"; fi
"$UV" venv --quiet --python "$PYTHON" "$scratch/env"
"$UV" pip install --quiet --python "$scratch/env/bin/python" $versions "$source"
cp tests/ui.py tests/ui_answers.py "$scratch"
cd "$scratch"
demo='env/bin/diseasemap demo'
if [ "${SMALL:-}" ]; then
  demo='env/bin/diseasemap simulate diseasemap-demo --participants 5000 --diseases 5 && env/bin/diseasemap run diseasemap-demo'
fi
use="env/bin/python --version && $demo && env/bin/python ui_answers.py diseasemap-demo"
if [ "${OFFLINE:-}" ]; then
  unshare --map-root-user --net sh -c "ip link set lo up && $use"
else
  sh -c "$use"
fi
test -s diseasemap-demo/results/2023-01/report.html
