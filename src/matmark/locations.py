"""Where the workflow and its shipped results are: inside an installed package, or at the top of a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
WORKFLOW_ROOT = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parents[1]
SHIPPED_RESULTS = WORKFLOW_ROOT / "results"
RESULTS = Path("results")  # in the working folder
WORK = RESULTS / "jobs"
GALLERY = WORK / "gallery"
PAGE = RESULTS / "index.html"
SUMMARY = RESULTS / "summary.txt"
