"""Starts `diseasemap ui` on a study that has been run, and checks that it serves its page, its assets and that run."""

import json
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

if __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, browser = f"http://127.0.0.1:{port}", urllib.request.build_opener(urllib.request.ProxyHandler({}))
    query = json.dumps({"query": "{ assetNodes { id } runsOrError { ... on Runs { results { status } } } }"}).encode()
    request = urllib.request.Request(f"{address}/graphql", query, {"Content-Type": "application/json"})
    server = subprocess.Popen([Path(sys.executable).with_name("diseasemap"), "ui", sys.argv[1], "--port", str(port)])
    try:
        start, data = time.monotonic(), {}
        while not data.get("assetNodes"):
            assert server.poll() is None and time.monotonic() - start < 300, "the UI did not start"
            try:
                data = json.load(browser.open(request))["data"]
            except OSError:
                time.sleep(1)
        assert b"<html" in browser.open(address).read().lower()
        assert {"status": "SUCCESS"} in data["runsOrError"]["results"]
        print(f"The UI served {len(data['assetNodes'])} assets after {time.monotonic() - start:.0f} s.")
    finally:
        server.terminate()
        server.wait(120)
