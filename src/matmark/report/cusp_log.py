"""The log of CUSP's spmv program."""

from collections.abc import Sequence

from matmark.records.record import Card, Outcome
from matmark.report.words import one_line
from matmark.suites.catalog import is_peer

_ORDER = ("coo_flat", "csr_scalar", "csr_vector", "dia", "ell", "hyb")
VALUE_TYPES = {"single": "float", "double": "double"}
_INTERFACES = {"cuda": "CUDA", "opencl": "OpenCL", "host": "SciPy"}


def kernel_rank(kernel: str) -> tuple[bool, int, str]:
    """CUSP's order, each kernel before its twin; then our others; then the peers."""
    plain = kernel.removesuffix("_tex")
    return is_peer(kernel), _ORDER.index(plain) if plain in _ORDER else len(_ORDER), kernel


def heading(precision: str, backend: str, cards: dict[int, Card], running_on: int) -> str:
    count = "is 1 device" if len(cards) == 1 else f"are {len(cards)} devices"
    lines = ["", f"Computing SpMV with '{VALUE_TYPES[precision]}' values.", ""]
    lines += [f"There {count} supporting {_INTERFACES[backend]}", ""]
    for number, card in cards.items():
        lines.append(f'Device {number}: "{card.model}"')
        major, _, minor = card.revision.partition(".")
        memory = card.memory_bytes and f"{card.memory_bytes} bytes"
        facts = {
            "Major revision number": major,
            "Minor revision number": minor,
            "Total amount of global memory": memory,
        }
        lines += [f"  {name + ':':<47}{value}" for name, value in facts.items() if value]
        lines.append("")
    return "\n".join([*lines, f"Running on Device {running_on}", "", ""])


def _result_line(outcome: Outcome) -> str:
    kernel = outcome.case.kernel
    if outcome.status == "refused":
        return f"\tRefusing to convert to {kernel.removesuffix('_tex').upper()} format"
    if outcome.timing is None:
        return f"\t{kernel:<20}: {outcome.status}: {outcome.reason}"
    gflops = outcome.facts.get("gflops", outcome.rate("flops", warm=True))
    gbps = outcome.facts.get("gbps", outcome.rate("bytes", warm=True) or 0)
    # CUSP's "L2 error" is the square of the relative error.
    error = float(outcome.facts.get("l2_error_printed", float(outcome.facts.get("rel_error", 0)) ** 2))
    rates = f"{gflops:5.2f} GFLOP/s {gbps:5.1f} GB/s"
    return f"\t{kernel:<20}: {outcome.timing.warm_ms:8.4f} ms ( {rates}) [L2 error {error:f}]"


def results(outcomes: Sequence[Outcome], name: str) -> str:
    """One matrix in one precision."""
    generated = name.startswith("generated:")
    subject = one_line(
        f"Generated matrix ({name.removeprefix('generated:')})" if generated else f"Read matrix ({name})"
    )
    facts = next((outcome.facts for outcome in outcomes if "entries" in outcome.facts), None)
    if facts is None:
        reasons = dict.fromkeys(outcome.reason for outcome in outcomes)
        return "".join(one_line(f"No results for matrix ({name}): {reason}") + "\n" for reason in reasons)
    lines = [f"{subject} with shape ({facts['rows']},{facts['cols']}) and {facts['entries']} entries", ""]
    ordered = sorted(outcomes, key=lambda outcome: kernel_rank(outcome.case.kernel))
    lines += dict.fromkeys(map(_result_line, ordered))  # a refusal stands once for a kernel and its twin
    return "\n".join([*lines, ""])
