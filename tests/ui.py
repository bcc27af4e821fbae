"""A running `diseasemap ui`, driven through the GraphQL API that its pages use."""

import json
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("diseasemap"))
LOCATION = {"repositoryLocationName": "diseasemap_assets.definitions", "repositoryName": "__repository__"}
ENTRIES = """metadataEntries { label ... on TextMetadataEntry { text } ... on IntMetadataEntry { intValue }
    ... on FloatMetadataEntry { floatValue } ... on PathMetadataEntry { path }
    ... on TableMetadataEntry { table { records } } }"""
FINISHED = ("SUCCESS", "FAILURE", "CANCELED")


def wait_until(condition, seconds=180):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(1)  # each look costs the server as much as a page does
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _name(node):
    return node["path"][0]


def _metadata(event):
    return {entry.pop("label"): next(iter(entry.values()), None) for entry in event["metadataEntries"]}


class Ui:
    def __init__(self, folder, port):
        self.folder, self.address = folder, f"http://127.0.0.1:{port}"

    def get(self, path="", body=None):
        request = urllib.request.Request(self.address + path, body, {"Content-Type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.read()

    def ask(self, query, **variables):
        answer = json.loads(self.get("/graphql", json.dumps({"query": query, "variables": variables}).encode()))
        assert "errors" not in answer, answer["errors"]
        (value,) = answer["data"].values()
        return value

    def assets(self, fields=""):
        return {
            _name(node["assetKey"]): node for node in self.ask(f"{{ assetNodes {{ assetKey {{ path }} {fields} }} }}")
        }

    def asset(self, name, fields):
        query = (
            f"query($key: AssetKeyInput!) {{ assetNodeOrError(assetKey: $key) {{ ... on AssetNode {{ {fields} }} }} }}"
        )
        return self.ask(query, key={"path": [name]})

    def stale(self):
        """Each unsynced asset, with its causes. Dagster judges a partitioned one only by partition."""
        nodes = self.assets("isPartitioned staleCauses { key { path } }")
        for name in [name for name, node in nodes.items() if node["isPartitioned"]]:
            nodes[name] = self.asset(name, 'staleCauses(partition: "K80") { key { path } }')
        causes = {name: {_name(cause["key"]) for cause in node["staleCauses"]} for name, node in nodes.items()}
        return {name: found for name, found in causes.items() if found}

    def shown(self, name, partition=None, events="assetMaterializations"):
        """The metadata of the latest event, or None."""
        where = f'partitions: ["{partition}"], ' if partition else ""
        found = self.asset(name, f"{events}({where}limit: 1) {{ {ENTRIES} }}")[events]
        return _metadata(found[0]) if found else None

    def observed(self, name):
        return self.shown(name, events="assetObservations")

    def checks(self, name):
        evaluation = f"executionForLatestMaterialization {{ evaluation {{ success severity description {ENTRIES} }} }}"
        fields = f"assetChecksOrError {{ ... on AssetChecks {{ checks {{ name {evaluation} }} }} }}"
        checks = self.asset(name, fields)["assetChecksOrError"]["checks"]
        latest = {each["name"]: each["executionForLatestMaterialization"]["evaluation"] for each in checks}
        return {check: found | _metadata(found) for check, found in latest.items()}

    def runs(self):
        """Newest first."""
        runs = self.ask("{ runsOrError { ... on Runs { results { id status tags { key value } } } } }")["results"]
        return [run | {"tags": {tag["key"]: tag["value"] for tag in run["tags"]}} for run in runs]

    def finished(self, run_id):
        return wait_until(lambda: next((r for r in self.runs() if r["id"] == run_id and r["status"] in FINISHED), None))

    def events(self, run_id, kind, fields):
        query = f"query($id: ID!) {{ logsForRun(runId: $id) {{ ... on EventConnection {{ events {{ ... on {kind} {{ {fields} }} }} }} }} }}"  # noqa: E501
        return [event for event in self.ask(query, id=run_id)["events"] if event]

    def materialize(self, assets=None, tags=None, config=None, job="refresh"):
        """As the button does. Returns the finished run."""
        selection = {"assetSelection": [{"path": [name]} for name in assets]} if assets else {}
        parameters = {
            "selector": LOCATION | {"jobName": job} | selection,
            "runConfigData": config or {},
            "executionMetadata": {"tags": [{"key": key, "value": value} for key, value in (tags or {}).items()]},
        }
        launch = "launchRun(executionParams: $with) { __typename ... on LaunchRunSuccess { run { id } } }"
        launched = self.ask(f"mutation($with: ExecutionParams!) {{ {launch} }}", **{"with": parameters})
        assert "run" in launched, launched
        return self.finished(launched["run"]["id"])

    def backfill(self, assets):
        """As Materialize all does on the page of lineage. Returns the status in which it ends."""
        parameters = {"assetSelection": [{"path": [name]} for name in assets], "allPartitions": True}
        launch = "launchPartitionBackfill(backfillParams: $with) { ... on LaunchBackfillSuccess { backfillId } }"
        launched = self.ask(f"mutation($with: LaunchBackfillParams!) {{ {launch} }}", **{"with": parameters})
        query = (
            "query($id: String!) { partitionBackfillOrError(backfillId: $id) { ... on PartitionBackfill { status } } }"
        )
        return wait_until(lambda: self.ask(query, id=launched["backfillId"])["status"].replace("REQUESTED", ""), 400)

    def ticks(self, name, after=0.0):
        """The finished ticks of a sensor or schedule, newest first."""
        fields = "... on InstigationState { ticks(limit: 20) { status timestamp skipReason runIds } }"
        query = (
            f"query($of: InstigationSelector!) {{ instigationStateOrError(instigationSelector: $of) {{ {fields} }} }}"
        )
        ticks = self.ask(query, of=LOCATION | {"name": name}).get("ticks", [])
        return [tick for tick in ticks if tick["timestamp"] > after and tick["status"] != "STARTED"]

    def next_tick(self, name, saying=""):
        """The reason of the first tick from now on that has these words."""
        now = time.time()
        reasons = lambda: (tick["skipReason"] or "" for tick in self.ticks(name, now))  # noqa: E731
        return wait_until(lambda: next((reason for reason in reasons() if saying in reason), None))

    def is_up(self):
        try:
            return bool(self.assets())
        except OSError:
            return False


@contextmanager
def serving(folder):
    ui = Ui(folder, port := free_port())
    with subprocess.Popen([COMMAND, "ui", folder, "--port", str(port)]) as server:
        try:
            wait_until(lambda: server.poll() is not None or ui.is_up(), 300)
            assert server.poll() is None, "the UI did not start"
            yield ui
        finally:
            server.terminate()
            server.wait(120)
