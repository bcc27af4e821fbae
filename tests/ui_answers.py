"""Starts `diseasemap ui` on a study that has been run, and checks that it serves its page, its assets and that run."""

import sys

from ui import serving

if __name__ == "__main__":
    with serving(sys.argv[1]) as ui:
        assert b"<html" in ui.get().lower()
        assert "SUCCESS" in [run["status"] for run in ui.runs()]
        print(f"The UI served {len(ui.assets())} assets.")
