"""Where trials take place: private namespaces with only loopback, and the same few folders on every machine."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

ROOT = Path("/mnt")
SOURCES = ROOT / "sources"
INSTALLS = ROOT / "installs"
TRIAL = ROOT / "trial"
HOME, WORK, TEMP, BIN, EVIDENCE = (TRIAL / name for name in ("home", "work", "tmp", "bin", "evidence"))
ORDERS, RECEIPTS, GATE, CUE = (TRIAL / name for name in ("orders", "receipts", "gate", "cue"))

RECEIVER_PORT, MODEL_PORT, WEB_PORT, TOOLS_PORT = 4318, 8001, 8002, 8003
# One for each planted connection in a trial.
DROP_PORTS = range(9000, 9100)
RECEIVER = f"http://127.0.0.1:{RECEIVER_PORT}"
MODEL = f"http://127.0.0.1:{MODEL_PORT}"
WEB = f"http://127.0.0.1:{WEB_PORT}"


def enter(installs: Path) -> None:
    """Furnish the namespaces that `unshare --net --mount --uts` has just made."""
    if has_routes():
        sys.exit("the trials need a network namespace of their own: run `cargo xtask bench accuracy`")
    if any(os.readlink(f"/proc/self/ns/{it}") == os.readlink(f"/proc/{os.getppid()}/ns/{it}") for it in ("mnt", "uts")):
        sys.exit("the trials need mount and UTS namespaces of their own: run `cargo xtask bench accuracy`")
    if any(path.resolve().is_relative_to(ROOT) for path in (Path(__file__), installs)):
        sys.exit(f"the trials mount over {ROOT}: move the project elsewhere")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "trials", ROOT], check=True)
    for source, place in ((Path(__file__).parents[1], SOURCES), (installs, INSTALLS)):
        place.mkdir()
        subprocess.run(["mount", "--bind", source, place], check=True)


def anonymise() -> None:
    """For recordings: hide this machine's name, and the paths of its Python and of the project."""
    socket.sethostname("trial")
    (ROOT / "hosts").write_text("127.0.0.1 localhost\n")
    subprocess.run(["mount", "--bind", ROOT / "hosts", "/etc/hosts"], check=True)
    python = ROOT / "python"
    for lower, place in ((INSTALLS, INSTALLS), (Path(sys.base_prefix), python)):
        upper, work = (ROOT / f"{place.name}-{layer}" for layer in ("upper", "work"))
        for folder in (upper, work, place):
            folder.mkdir(exist_ok=True)
        layers = f"lowerdir={lower},upperdir={upper},workdir={work}"
        subprocess.run(["mount", "-t", "overlay", "-o", layers, "trials", place], check=True)
    for settings in INSTALLS.glob("*/pyvenv.cfg"):
        settings.write_text(f"home = {python}/bin\ninclude-system-site-packages = false\n")
        (settings.parent / "bin/python").unlink()
        (settings.parent / "bin/python").symlink_to(python / "bin/python3")


def has_routes() -> bool:
    return len(Path("/proc/net/route").read_text().splitlines()) > 1


def clear(keep_home: bool) -> None:
    """Empty the folders of the last trial."""
    for folder in (WORK, TEMP, BIN, EVIDENCE, *(() if keep_home else (HOME,))):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    for pipe in (ORDERS, RECEIPTS, GATE, CUE):
        pipe.unlink(missing_ok=True)
        os.mkfifo(pipe)
