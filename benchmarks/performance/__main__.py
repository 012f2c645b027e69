"""Writes the README's and the manual's figures from the reference runs.

./run python benchmarks/performance [--check]
"""

import re
import sys
from pathlib import Path

from blocks import blocks
from run import Run

ROOT = Path(__file__).parents[2]
_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def main(only_checks: bool) -> None:
    runs = {name: Run(name) for name in ("reference", "reference-repeat", "reference-h200")}
    texts = blocks(runs)
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        old = page.read_text(encoding="utf-8")
        new = _BLOCK.sub(lambda found: f"{found[1]}{texts.pop(found[2])}\n{found[3]}", old)
        if not only_checks:
            page.write_text(new, encoding="utf-8")
        elif new != old:
            sys.exit(f"{page.name} no longer shows the records; run ./run python benchmarks/performance")
    if texts:
        sys.exit(f"No page has a place for: {', '.join(texts)}")
    if not only_checks:
        from pictures import write_pictures

        write_pictures(runs["reference"], runs["reference-repeat"], ROOT / "docs/figures")


main(only_checks="--check" in sys.argv)
