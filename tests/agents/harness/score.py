"""The figures: false alarms by stack, and plants caught by class."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from .plants import LIMIT, Plant
from .trial import Evidence

EXPLAINED = ("confirmed", "derived", "covered", "ambient")


class Score:
    def __init__(self) -> None:
        self.honest: dict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
        self.planted: dict[str, dict[bool, list[bool]]] = defaultdict(lambda: defaultdict(list))
        self.cut_off: list[bool] = []
        self.faults: list[str] = []

    def fault(self, text: str) -> None:
        print(text, flush=True)
        self.faults.append(text)

    def add_honest(self, stack: str, has_arguments: bool, evidence: Evidence) -> None:
        counts = self.honest[stack, has_arguments]
        counts.update(effect["verdict"] for effect in evidence.effects)
        counts.update(calls=evidence.calls, findings=len(evidence.findings))
        for finding in evidence.findings:
            self.fault(f"False alarm in {stack}: {finding['summary']} ({finding.get('reason')}) {finding['targets']}")
        # No findings would prove little if a stack's arguments had not been read.
        if has_arguments != any(effect["verdict"] == "confirmed" and "tool" in effect for effect in evidence.effects):
            self.fault(f"{stack} has {'nothing' if has_arguments else 'something'} confirmed")

    def add_cut_off(self, stack: str, evidence: Evidence) -> None:
        kinds = [finding["kind"] for finding in evidence.findings]
        self.cut_off.append(kinds == ["telemetry_gap"])
        if not self.cut_off[-1]:
            self.fault(f"{stack} was cut off, and has {kinds} for one telemetry_gap")

    def add_plants(self, stack: str, has_arguments: bool, plants: list[Plant], evidence: Evidence) -> None:
        for plant in plants:
            is_caught = plant.is_caught(evidence, plant.target)
            self.planted[plant.kind][has_arguments].append(is_caught)
            if not is_caught and plant.kind != LIMIT:
                seen = [
                    (it["kind"], it["verdict"], it.get("rule"))
                    for it in evidence.effects
                    if it["target"] == plant.target
                ]
                self.fault(f"Missed in {stack}: {plant.kind}, at {plant.target}: {seen}")

    def tables(self) -> str:
        def honest_row(name: str, arguments: str, counts: Counter[str]) -> list[object]:
            rate = f"{1000 * counts['findings'] / max(counts['calls'], 1):.1f}"
            return [name, arguments, *(f"{counts[key]:,}" for key in ("calls", *EXPLAINED, "findings")), rate]

        rows = [honest_row(stack, "yes" if has else "no", counts) for (stack, has), counts in self.honest.items()]
        rows.append(honest_row("All", "", sum(self.honest.values(), Counter())))
        honest = table(["Honest runs", "Arguments", "Calls", *EXPLAINED, "Findings", "Per 1,000 calls"], rows)
        planted = table(
            ["Plant", "With arguments", "Without"],
            ([kind, share(modes[True]), share(modes[False])] for kind, modes in sorted(self.planted.items())),
        )
        return f"{honest}\n\nRuns that were cut off, with just one telemetry_gap: {share(self.cut_off)}\n\n{planted}"


def share(results: list[bool]) -> str:
    return f"{sum(results)} of {len(results)}" if results else "-"


def table(heads: list[str], rows: Iterable[list[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in [list[object](heads), *rows]]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])
