"""Set up a virtual environment with Partwise in it. Without an NVIDIA card, it gets PyTorch's small CPU build.

An old Python must get as far as the check of its version, so this keeps to the syntax of 3.6.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
INDEX_VARIABLE = "PARTWISE_TORCH_INDEX"


def oldest_python() -> "tuple[int, int]":
    major, minor = re.findall(r'requires-python = ">=(\d+)\.(\d+)"', _project_file())[0]
    return int(major), int(minor)


def requirements() -> "list[str]":
    project = _project()
    return project["dependencies"] + project["optional-dependencies"]["postgres"]


def at_its_floor(requirement: str) -> str:
    """`pillow>=11.3,<14` gives `pillow==11.3`."""
    return "{}=={}".format(*re.findall(r"([\w.-]+)(?:\[.*\])?>=([\w.]+)", requirement)[0])


def torch_index() -> str:
    """Empty for the usual index. On Linux its build brings CUDA along; elsewhere it is the small one already."""
    return os.environ.get(INDEX_VARIABLE, CPU_INDEX if sys.platform == "linux" and not has_nvidia_card() else "")


def has_nvidia_card() -> bool:
    return (
        bool(shutil.which("nvidia-smi")) and subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode == 0
    )


def environment(folder: Path) -> Path:
    """Its Python. An environment that is too old, half made, or whose Python has gone, is made again."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    check = f"import sys, pip; sys.exit(sys.version_info < {oldest_python()})"
    if python.exists() and subprocess.run([python, "-c", check], capture_output=True).returncode == 0:
        return python
    if folder.exists() and any(folder.iterdir()) and not (folder / "pyvenv.cfg").exists():
        sys.exit(f"{folder} is not a virtual environment. Move it away, and try again.")
    if subprocess.call([sys.executable, "-m", "venv", "--clear", folder]) != 0:
        sys.exit(f"{folder} could not be made. On Debian and Ubuntu, install python3-venv first.")
    return python


def install(python: Path, wanted: "list[str]", torch: "list[str]") -> int:
    pip = [str(python), "-m", "pip", "install"]
    index = torch_index()
    if index:
        print(f"Taking PyTorch from {index}", flush=True)
        if subprocess.call([*pip, "--no-deps", "--retries=1", "--timeout=20", "--index-url", index, *torch]) != 0:
            print("That index did not give PyTorch, so its usual build is installed. On Linux that is 5 GB larger.")
    sys.stdout.flush()
    return subprocess.call([*pip, *wanted])


def main() -> int:
    if sys.version_info < oldest_python():
        message = "Partwise needs Python {}.{} or newer, and {} is {}.{}. Name a newer one: make run PYTHON=python3.12"
        sys.exit(message.format(*oldest_python(), sys.executable, *sys.version_info))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--extra", choices=list(_project()["optional-dependencies"]), help="also install this group")
    parser.add_argument("--venv", type=Path, default=PROJECT / ".venv", metavar="DIR", help="default: .venv")
    parser.add_argument("--lowest", action="store_true", help="take the lowest versions that pyproject.toml allows")
    args = parser.parse_args()
    needed = [at_its_floor(each) if args.lowest else each for each in requirements()]
    torch = [each for each in needed if each.startswith("torch")]
    project = ["-e", f"{PROJECT}[{args.extra}]" if args.extra else str(PROJECT)]
    return install(environment(args.venv), project + (needed if args.lowest else []), torch)


def _project() -> dict:
    import tomllib

    return tomllib.loads(_project_file())["project"]


def _project_file() -> str:
    return (PROJECT / "pyproject.toml").read_text(encoding="utf-8")


if __name__ == "__main__":
    sys.exit(main())
