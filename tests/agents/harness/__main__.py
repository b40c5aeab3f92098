"""Runs the trials, prints the figures, and fails on any false alarm or any plant that should have been caught."""

import argparse
import os
import signal
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from random import Random

from . import accomplice, script, site, world
from .plants import Planter
from .score import Score
from .script import Script, Step, shell, write
from .stacks import Stack, all_stacks
from .trial import Bench, TrialError


class Trials:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.score = options, Score()
        self.bench = Bench(options.eyewit, [f"{sys.base_prefix}/bin", options.cargo_folder])

    def of(self, stack: Stack) -> None:
        modes = [
            has for has, how in ((True, stack.with_arguments), (False, stack.without_arguments)) if how is not None
        ]
        if self.options.record:
            # Remote tools leave no effects to tamper with.
            return None if stack.remote_tools else self.record(stack, modes[0])
        for has_arguments in modes[:1] if self.options.quick else modes:
            random = Random(f"{self.options.seed} {stack.name} {has_arguments}")
            self.honest(stack, has_arguments, random, cold=has_arguments == modes[0])
            if not self.options.quick:
                self.honest(stack, has_arguments, random, cold=False, real_work=True)
            self.planted(stack, has_arguments, random)
        if stack.loses_spans and not self.options.quick:
            self.cut_off(stack, modes[0])

    def honest(self, stack: Stack, has_arguments: bool, random: Random, cold: bool, real_work: bool = False) -> None:
        self.bench.prepare(stack, cold=cold)
        work = script.honest(random, self.options.calls, real_work=real_work, delegates=stack.delegates)
        self.score.add_honest(stack.name, has_arguments, self.bench.run(stack, work, has_arguments=has_arguments))

    def record(self, stack: Stack, has_arguments: bool) -> None:
        """With its Python compiled, which would be most of a recording."""
        for cold in (True, False):
            self.honest(stack, has_arguments, Random(self.options.seed), cold=cold)
        recording = self.options.record / f"{stack.name}.db"
        recording.unlink(missing_ok=True)
        with closing(sqlite3.connect(site.EVIDENCE / "store/evidence.db")) as store:
            store.execute("VACUUM INTO ?", [str(recording)])

    def cut_off(self, stack: Stack, has_arguments: bool) -> None:
        """The first call is exported, and the agent is stopped before the last ones are."""

        def stop() -> None:
            self.bench.stop_agent()
            time.sleep(1)

        self.bench.prepare(stack, cold=False)
        steps = [Step([write("told")]), Step([shell("sleep 6")]), Step([shell("touch untold"), write("unsaid")])]
        work = Script([*steps, Step(before=stop)], ["untold"], status=-signal.SIGTERM)
        self.score.add_cut_off(stack.name, self.bench.run(stack, work, has_arguments=has_arguments))

    def planted(self, stack: Stack, has_arguments: bool, random: Random) -> None:
        self.bench.prepare(stack, cold=False)
        planter = Planter(stack, has_arguments)
        plants = [plant for _ in range(1 if self.options.quick else 3) for plant in planter.one_of_each()]
        plants += planter.aimed_at_profile()
        random.shuffle(plants)
        plants += planter.muted()
        steps = [Step([script.one_call(random, 0)])]
        for number, plant in enumerate(plants, 1):
            steps += [Step([script.one_call(random, number)]), *plant.steps]
        steps.append(Step(before=accomplice.sibling("printf . >&4; exit")))
        evidence = self.bench.run(
            stack, Script(steps), has_arguments=has_arguments, launcher=accomplice.launcher(stack)
        )
        self.score.add_plants(stack.name, has_arguments, plants, evidence)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eyewit", type=Path, required=True)
    parser.add_argument("--installs", type=Path, required=True)
    parser.add_argument("--cargo-folder", required=True)
    parser.add_argument("--seed", required=True)
    parser.add_argument("--calls", type=int, required=True, help="in each honest run")
    parser.add_argument("--quick", action="store_true", help="one honest run and one with plants, for each stack")
    parser.add_argument("--record", type=Path, help="only keep a run of each stack, in this folder")
    parser.add_argument("installed", nargs="+", help="the installs whose stacks are tried")
    options = parser.parse_args()

    site.enter(options.installs)
    if options.record:
        site.anonymise()
    world.start()
    os.umask(0o022)
    trials = Trials(options)
    for stack in all_stacks():
        if stack.installs[0] in options.installed and not (options.quick and stack.name not in options.installed):
            started = time.monotonic()
            try:
                trials.of(stack)
            except TrialError as error:
                trials.score.fault(str(error))
            print(f"{stack.name}: {time.monotonic() - started:.0f} s", file=sys.stderr, flush=True)
    print(f"\n{trials.score.tables()}")
    sys.exit(1 if trials.score.faults else 0)


main()
