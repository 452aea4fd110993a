# Sourced with the name of an extra: makes and enters .venv, with this checkout installed in it.
[ -d .venv ] || python3 -m venv .venv
source .venv/bin/activate
if ! cat pyproject.toml setup.py | cmp -s - ".venv/installed-$1"; then
  # The project is tested with this release of torch. Install another into .venv first, and it is kept.
  python -c "import importlib.util as u, sys; sys.exit(not u.find_spec('torch'))" || pip install -q torch==2.13.0
  pip install -q -e ".[$1]"
  cat pyproject.toml setup.py > ".venv/installed-$1"
fi
