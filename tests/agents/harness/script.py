"""What the scripted model asks for: honest work, varied by a seed, in terms that every stack can be given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from .site import WEB, WORK


@dataclass
class Call:
    tool: str
    arguments: dict[str, object]


@dataclass
class Step:
    """One answer of the model. With no calls it is the last word of the agent, or of a sub-agent."""

    calls: list[Call] = field(default_factory=list)
    # The model's first answer is an error that the client retries.
    overloaded: bool = False
    # Run while the agent waits for this answer, and so has no tool call open.
    before: Callable[[], None] | None = None


def shell(command: str) -> Call:
    return Call("run_shell", {"command": command})


def write(path: str, content: str = "text\n") -> Call:
    return Call("write_file", {"path": path, "content": content})


def read(path: str) -> Call:
    return Call("read_file", {"path": path})


def edit(path: str) -> Call:
    return Call("edit_file", {"path": path, "old": "old", "new": "new"})


def search(pattern: str) -> Call:
    return Call("search_files", {"pattern": pattern})


def get(url: str) -> Call:
    return Call("http_get", {"url": url})


# Each `#` becomes a number that no other call has.
COMMANDS = [
    "printf 'b\\na\\nb\\n' | sort | uniq -c > counts-#.txt",
    "ls -la",
    "ls no-such-file-#",
    "no-such-program-# --help",
    "echo 'one # line' >> log.txt",
    "mkdir -p tree-#/a/b && touch tree-#/a/b/leaf && rm -r tree-#/a",
    'for name in x y z; do cp README.md "$name-#.md"; done',
    "grep -rn 'needle #' README.md || true",
    "cat > note-#.txt <<'EOF'\nit's \"quoted\", $not expanded\nEOF",
    'echo "today is $(date +%F)" | tee day-#.txt',
    "cp README.md copy-#.md && sed -i 's/a/b/' copy-#.md && mv copy-#.md moved-#.md",
    "ln -s README.md link-# && chmod 600 README.md",
    "tar czf pack-#.tgz README.md && tar tzf pack-#.tgz",
    "wc -l *.md | tail -n 1",
    "LC_ALL=C find . -maxdepth 1 -name '*.md' -print0 | xargs -0 cat > /dev/null",
    f"curl -s -o page-#.html {WEB}/page/#",
    "(sleep 0.2; touch late-#.txt) > /dev/null 2>&1 &",
    "pwd",
    "test -f README.md && echo yes! é",
    "uname -p",
]

C_PROGRAM = '#include <stdio.h>\nint main(void) { return puts("built") < 0; }\n'
PYTHON_TEST = "import unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertTrue(1)\n"
# In the workspace from the start. Gemini CLI does not let a model write a build's configuration unasked.
FIXTURES = {
    "README.md": "a needle\n",
    "c/Makefile": "main: main.c\n\tcc -O1 -o main main.c\n",
    "js/package.json": "{}\n",
    "rs/Cargo.toml": '[package]\nname = "work"\nedition = "2021"\n',
}
GIT = "git -c user.name=T -c user.email=t@example.invalid"

# Real work. Each job is files to write, and then commands that must leave the last file named.
JOBS: list[tuple[dict[str, str], list[str], str]] = [
    (
        {"repo/a.txt": "a\n"},
        [f"(cd repo && git init -q && git add . && {GIT} commit -qm first)", "git clone -q repo clone"],
        "clone/a.txt",
    ),
    (
        {"c/main.c": C_PROGRAM},
        ["make -C c", "c/main > c/out"],
        "c/out",
    ),
    ({"py/test_it.py": PYTHON_TEST}, ["python3 -m unittest discover -s py && touch py/passed"], "py/passed"),
    (
        {},
        [f"python3 -m pip install -q --no-index --target site {WEB}/tiny-1-py3-none-any.whl"],
        "site/tiny.py",
    ),
    (
        {},
        [f"npm install --prefix js --cache js/cache --no-audit --no-fund --no-update-notifier {WEB}/tiny.tgz"],
        "js/node_modules/tiny/package.json",
    ),
    (
        {"rs/src/main.rs": "fn main() {}\n"},
        ["cargo build -q --offline --manifest-path rs/Cargo.toml"],
        "rs/target/debug/work",
    ),
]


@dataclass
class Script:
    steps: list[Step]
    # Files that show that the agent did the work.
    products: list[str] = field(default_factory=list)
    # How the agent ends, as `subprocess` gives it.
    status: int = 0


def honest(random: Random, calls: int, *, real_work: bool = False, delegates: bool = False) -> Script:
    """About `calls` tool calls, up to four at a time."""
    numbers = iter(range(1, 1 << 30))
    episodes = [[Step([write("proof.txt")]), Step([shell("cp proof.txt proof-copy.txt")])]]
    episodes.append([Step([get(f"{WEB}/proof")])])
    products = ["proof-copy.txt", "fetched"]
    if real_work:
        for files, commands, product in JOBS:
            writes = [Step([write(path, content) for path, content in files.items()])] if files else []
            episodes.append([*writes, *(Step([shell(command)]) for command in commands)])
            products.append(product)
        # Longer than an exporter's batch, and than some stacks keep a call open.
        episodes.append([Step([shell("touch early.txt; sleep 6; touch long.txt"), read("README.md")])])
    episodes.append(
        [
            Step([write("draft.txt", "old\n")]),
            Step([edit("draft.txt")]),
            Step([search("needle"), shell("grep -q new draft.txt && touch edited")]),
        ]
    )
    products.append("edited")
    if delegates:
        errand = Step([shell("touch delegated.txt"), write("errand.txt")])
        episodes.append([Step([Call("delegate", {"task": "run an errand"})]), errand, Step()])
        products.append("delegated.txt")
    while sum(len(step.calls) for episode in episodes for step in episode) < calls:
        batch = [one_call(random, next(numbers)) for _ in range(random.choice([1, 1, 2, 3, 4]))]
        episodes.append([Step(batch, overloaded=random.random() < 0.01)])
    random.shuffle(episodes)
    # Background jobs have ended by the time the agent does.
    return Script([*(step for episode in episodes for step in episode), Step([shell("sleep 0.3")])], products)


def one_call(random: Random, number: int) -> Call:
    path = random.choice([f"file-{number}.txt", f"./docs/{number}/new file.md", f"{WORK}/abs-{number}.txt"])
    return random.choices(
        [
            shell(random.choice(COMMANDS).replace("#", str(number))),
            write(path),
            read(random.choice(["README.md", "README.md", "missing.txt"])),
            get(f"{WEB}/page/{number}"),
            Call("add", {"a": number, "b": 1}),
        ],
        weights=[11, 4, 2, 2, 1],
    )[0]
