import json
import os
import re
import subprocess
import time
from pathlib import Path
from uuid import uuid4

import httpx
import pytest

from nightdesk import Guard

CLI = Path(__file__).parents[3] / "dist/src/cli/main.js"
REFUNDS = {
    "tools": {"issue_refund": {"value": "args.amount", "currency": "USD"}},
    "rules": [
        {"name": "big", "tools": ["issue_refund"], "when": "value > 100", "decision": "hold"},
        {"name": "absurd", "tools": ["issue_refund"], "when": "value > 5000", "decision": "deny"},
    ],
}
AGENTS = [
    *({"name": name, **REFUNDS} for name in ["blocking", "awaiting", "support"]),
    {"name": "open", "unreachable": "allow"},
    {"name": "watched", "mode": "shadow"},
]


def eventually(read):
    deadline = time.monotonic() + 60
    while not (value := read()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


class Server:
    """The built `nightdesk serve`."""

    def __init__(self, folder):
        self.folder, self.port = folder, "0"
        self.api = httpx.Client(headers={"authorization": "Bearer test-administrator"}, trust_env=False, timeout=60)

    def start(self, retry_for="2m"):
        config = self.folder / "config.yaml"
        config.write_text(json.dumps({"agents": AGENTS, "guard": {"retryFor": retry_for}}))
        self.process = subprocess.Popen(
            ["node", CLI, "serve", "--port", self.port, "--data-dir", self.folder, "--config", config],
            env={"PATH": os.environ["PATH"], "NIGHTDESK_TOKEN": "test-administrator"},
            stdout=subprocess.PIPE,
            text=True,
        )
        found = (re.search(r"(http://127.0.0.1:(\d+))", line) for line in self.process.stdout)
        self.url, self.port = next(filter(None, found)).groups()

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def get(self, path):
        return self.api.get(f"{self.url}/api/v1{path}").raise_for_status().json()

    def post(self, path, **body):
        return self.api.post(f"{self.url}/api/v1{path}", json=body).raise_for_status().json()

    def token(self, agent):
        return self.post("/tokens", name=uuid4().hex, role="agent", agent={"name": agent})["secret"]

    def guard(self, agent, **options):
        return Guard(agent, url=self.url, token=self.token(agent), **options)

    def held(self):
        return eventually(lambda: self.get("/approvals?status=pending")["items"])[0]

    def decide(self, verb):
        approval = self.held()
        self.post(f"/approvals/{approval['id']}/{verb}", digest=approval["digest"])
        return approval["request"]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("nightdesk"))
    server.start()
    yield server
    server.kill()
