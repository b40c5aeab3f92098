"""One run of one stack under eyewit, and the evidence that it left."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import site, world
from .script import FIXTURES, GIT, Script
from .site import BIN, EVIDENCE, HOME, INSTALLS, RECEIVER_PORT, TEMP, WORK
from .stacks import NODE, Stack
from .wire import Json

PLACES = [f"--store={EVIDENCE}/store", f"--keys={EVIDENCE}/keys"]
PATIENCE_SECONDS = 600


class TrialError(Exception):
    """The agent did not do its work, so the trial shows nothing."""


@dataclass
class Evidence:
    calls: int
    effects: list[Json]
    findings: list[Json]
    report: str


@dataclass
class Launcher:
    """What goes before the agent's command."""

    command: list[str]
    env: dict[str, str]


@dataclass
class Bench:
    eyewit: Path
    # Where the programs for real work are, ahead of the system's.
    tool_folders: list[str]
    running: subprocess.Popen[str] | None = None

    def prepare(self, stack: Stack, *, cold: bool) -> None:
        """A cold agent has an empty home, and no compiled Python. A warm one also works in a git repository."""
        site.clear(keep_home=not cold)
        for compiled in list((INSTALLS / stack.installs[0]).glob("lib/**/__pycache__")) if cold else []:
            shutil.rmtree(compiled)
        for path, text in (stack.files | {WORK / name: text for name, text in FIXTURES.items()}).items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        if not cold:
            subprocess.run(f"git init -q && git add . && {GIT} commit -qm first", shell=True, cwd=WORK, check=True)
        # Some agents take their commands' PATH from a login shell.
        (HOME / ".profile").write_text(f"export PATH={self.search_path()}\n")

    def search_path(self) -> str:
        return os.pathsep.join([str(BIN), str(NODE), *self.tool_folders, "/usr/local/bin", "/usr/bin", "/bin"])

    def stop_agent(self) -> None:
        """As a container is stopped. eyewit passes the signal on."""
        assert self.running
        self.running.terminate()

    def run(self, stack: Stack, script: Script, *, has_arguments: bool, launcher: Launcher | None = None) -> Evidence:
        world.MODEL.play(script.steps, stack.translate)
        base = {"HOME": str(HOME), "TMPDIR": str(TEMP), "PATH": self.search_path(), "SHELL": "/bin/bash"}
        command, env = list(stack.command), base | stack.env
        if launcher or not has_arguments:
            env |= stack.telemetry_env
            command[1:1] = stack.telemetry_arguments
        env |= (stack.with_arguments if has_arguments else stack.without_arguments) or {}
        if launcher:
            env |= launcher.env
            command[:0] = launcher.command
        with world.remote_tools(stack.remote_tools, base | stack.env):
            status, report = self.watch(command, env)
        missing = [product for product in script.products if not (WORK / product).exists()]
        if world.MODEL.steps or missing or status != script.status:
            left = f"status {status}, {len(world.MODEL.steps)} steps left, files missing: {missing}"
            raise TrialError(f"{stack.name} did not finish its script ({left})\n{report[-4000:]}")
        return Evidence(world.MODEL.calls_made, self.listing("effects"), self.listing("findings"), report)

    def watch(self, command: list[str], env: dict[str, str]) -> tuple[int, str]:
        self.running = subprocess.Popen(
            [self.eyewit, "run", *PLACES, f"--otlp={RECEIVER_PORT}", "--fail-on=never", "--", *command],
            cwd=WORK,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        try:
            report, _ = self.running.communicate(timeout=PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            # The witness then stops the command.
            self.running.kill()
            report, _ = self.running.communicate()
        return self.running.returncode, report

    def listing(self, what: str) -> list[Json]:
        return [
            json.loads(line) for line in subprocess.check_output([self.eyewit, what, "--json", *PLACES]).splitlines()
        ]
