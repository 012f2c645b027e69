"""The final round. A search's quickest time is partly luck, so nothing wins until it is timed and checked again."""

from dataclasses import dataclass

from matmark.kernels.xgemm_parameters import Parameters
from matmark.records.record import Outcome
from matmark.tuning.log import median_ms
from matmark.tuning.space import behaviour
from matmark.tuning.subject import Shape
from matmark.tuning.trials import Trials

_FINALISTS = 3
_MOST_ROUNDS = 3
_SAMPLE_SECONDS = 0.2
_LONGEST_SAMPLE_SECONDS = 3
_AWKWARD_SHAPES: tuple[Shape, ...] = ((130, 293, 237), (10, 500, 64), (1, 1, 1))
_LEAST_GAIN = {"gpu": 0.005, "cpu": 0.03}


@dataclass(frozen=True)
class Decision:
    winner: Outcome | None
    present: Outcome
    outcomes: list[Outcome]  # of all that were timed again, each as it ended


def _sample_seconds(trials: Trials) -> float:
    """A longer search can afford to tell smaller differences."""
    return min(max(_SAMPLE_SECONDS, trials.share_seconds / 50), _LONGEST_SAMPLE_SECONDS)


def seconds_needed(trials: Trials, trial_seconds: float, build_seconds: float) -> float:
    """The awkward shapes need a second build of the winner."""
    return (_FINALISTS + 1) * (_sample_seconds(trials) + trial_seconds) + build_seconds + 0.5


def is_measurably_faster(challenger: Outcome, present: Outcome, kind: str) -> bool:
    """By a margin, and with the medians' 95% intervals apart."""
    if not challenger.timing or not present.timing:
        return False
    new, old = challenger.timing, present.timing
    apart = (new.high_ms or new.median_ms) < (old.low_ms or old.median_ms)
    return apart and new.median_ms < (1 - _LEAST_GAIN[kind]) * old.median_ms


def other_shapes(p: Parameters) -> list[tuple[Shape, float]]:
    """Each with its beta. The last has whole tiles, unequal in number; the kernel's M is a row-major product's N."""
    return [*((shape, 0.5) for shape in _AWKWARD_SHAPES), ((2 * p["NWG"], 3 * p["MWG"], 3 * p["KWG"]), 0)]


def _checked(trials: Trials, finalist: Outcome) -> Outcome:
    """The finalist, or the first check that it fails."""
    parameters = finalist.case.parameters
    checks = (trials.check(parameters, shape, -1.5, beta) for shape, beta in other_shapes(parameters))
    return next((outcome for outcome in checks if outcome.status != "ok"), finalist)


def _round(trials: Trials, present_set: Parameters, challengers: list[Parameters]) -> Decision:
    outcomes = trials.time("final", [present_set, *challengers], _sample_seconds(trials))
    kind, timed_present = trials.subject.device.kind, outcomes[0]
    ranked = sorted(
        (index for index, each in enumerate(outcomes) if index and each.timing),
        key=lambda index: median_ms(outcomes[index]),
    )
    faster = [index for index in ranked if is_measurably_faster(outcomes[index], timed_present, kind)]
    # The slower ones get their turn only if the present set is at fault, and not if it merely could not be tried.
    for index in (*faster, 0, *(index for index in ranked if index not in faster)):
        if outcomes[index].timing:
            outcomes[index] = _checked(trials, outcomes[index])
        if outcomes[index].timing:
            return Decision(outcomes[index], outcomes[0], outcomes)
        if index == 0 and outcomes[0].facts.get("short_of_memory"):
            break
    return Decision(None, outcomes[0], outcomes)


def decide(trials: Trials, present_set: Parameters, imported: list[Parameters]) -> Decision:
    """Times the leaders and the present set in turns. If a leader proves wrong, the next ones get a round."""
    outcomes: list[Outcome] = []
    for _ in range(_MOST_ROUNDS):
        done = {behaviour(present_set), *(behaviour(each.case.parameters) for each in outcomes if not each.timing)}
        leaders = [each.case.parameters for each in trials.log.leaders if behaviour(each.case.parameters) not in done]
        challengers = {
            behaviour(each): each for each in (*leaders[:_FINALISTS], *imported) if behaviour(each) not in done
        }
        decision = _round(trials, present_set, list(challengers.values()))
        outcomes += decision.outcomes
        challenger_won = decision.winner not in (None, decision.present)
        if challenger_won or len(leaders) <= _FINALISTS or all(each.timing for each in decision.outcomes[1:]):
            break
    return Decision(decision.winner, decision.present, outcomes)
