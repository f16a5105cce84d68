"""Check the manual's Python examples with mypy and pyright, as a user's own programs would be."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Some packages in the examples have no types, which says nothing about this one.
MYPY = [
    sys.executable,
    "-m",
    "mypy",
    "--strict",
    "--disable-error-code=import-untyped",
    "--untyped-calls-exclude=distributed",
    f"--cache-dir={ROOT / '.mypy_cache/manual'}",
]
# pyright is published on npm. Its release is fixed, so that a new one cannot fail an old commit.
PYRIGHT = ["--yes", "--prefer-offline", "pyright@1.1.414", "--pythonpath", sys.executable]


def program(page: str) -> str:
    """A page's examples as one program, in which each line keeps its number on the page."""
    source = ""
    for example in EXAMPLE.finditer(page):
        source += "\n" * (page.count("\n", 0, example.start(1)) - source.count("\n")) + example[1]
    return source


def main() -> int:
    """Run both checkers, and return 1 if either finds a fault."""
    npx = shutil.which("npx")
    if npx is None:
        sys.exit("pyright needs Node.js and npm. On Debian: apt-get install nodejs npm")
    # Outside the checkout, the checkers see what users see, and not the stubs in typings/.
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(ROOT / "tests/typing/user_program.py", folder)
        for page in PAGES:
            if source := program(page.read_text("utf-8")):
                name = re.sub(r"\W", "_", str(page.relative_to(ROOT)))
                Path(folder, f"{name}.py").write_text(source, "utf-8")
        runs = [subprocess.Popen([*tool, "."], cwd=folder) for tool in (MYPY, [npx, *PYRIGHT])]
        codes = [run.wait() for run in runs]
    return int(any(codes))


if __name__ == "__main__":
    sys.exit(main())
