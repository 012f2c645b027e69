"""Prints `auto` beside cuSPARSE in double, as Markdown: ./run python benchmarks/spmv_ratios.py [RESULTS] [RUN]"""

import sys
from pathlib import Path

from scipy.stats import gmean

from matmark.records.store import Store
from matmark.report.tables import table


def main(results: str = "results", run: str = "reference") -> None:
    records = [record for record in Store(Path(results)).read().records if record.run == run]
    rows = table(records, "spmv").query("precision == 'double'")
    if rows.duplicated(["matrix", "kernel"]).any() or (rows.query("kernel == 'auto'")["status"] != "ok").any():
        sys.exit("The run must have one device, one matrix of each name, and a time for each of auto's cases.")
    times = 1e3 * rows.pivot(index="matrix", columns="kernel", values="time_ms").dropna(subset="auto")
    own = rows.query("kernel == 'auto'").set_index("matrix")
    csr, best = times.filter(like="cusparse_csr").min(axis=1), times.filter(like="cusparse").min(axis=1)
    over_csr, over_best = csr / times["auto"], best / times["auto"]
    print("| Matrix | Entries, M | `auto`, µs | CSR, µs | SELL, µs | Over CSR | Over best | Set-up, s | Pays after |")
    print("|---|" + "--:|" * 8)
    for name, row in own.iterrows():
        microseconds = f"{times['auto'][name]:.1f} | {csr[name]:.1f} | {times['cusparse_sell'][name]:.1f}"
        ratios, cost = (
            f"{over_csr[name]:.2f} | {over_best[name]:.2f}",
            f"{row.setup_ms / 1e3:.2f} | {row.pays_off_after:,}",
        )
        print(f"| `{name}` | {row.entries / 1e6:.1f} | {microseconds.replace('nan', 'refused')} | {ratios} | {cost} |")
    print(f"| Geometric mean | | | | | **{gmean(over_csr):.2f}** | **{gmean(over_best):.2f}** | | |")
    copy_gbps, fem = table(records, "limits").query("kernel == 'copy'")["gbps"].item(), own.loc["generated:fem"]
    share = (10 * fem.entries + 16 * fem.rows) / fem.time_ms / 1e6 / copy_gbps
    print(f"\nOn `fem`, 10 bytes an entry and 16 a row come to {share:.0%} of the copy bandwidth.")


if __name__ == "__main__":
    main(*sys.argv[1:])
