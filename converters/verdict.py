"""Whether an INT8 model is close enough to float to publish, and why, in plain words."""

from dataclasses import dataclass
from typing import NamedTuple

from edge.evaluation.metrics import DEPLOYED

CONFIDENT = 0.5  # twice the deployed threshold, which is further than rounding moves a score
ENOUGH_BOXES = 10  # with fewer, one box moves a share by over a tenth
LEAST_AGREEMENT, LEAST_AGREEMENT_OF_FEW = 50, 10
DOUBTFUL_AGREEMENT = 80  # it passes, with advice
LARGEST_OUTPUT_ERROR = 0.5


class Check(NamedTuple):
    passed: bool
    reason: str  # a clause
    pass_mark: str

    def __str__(self) -> str:
        return f"{self.reason} (pass mark: {self.pass_mark})"


def _at_most(count: int, total: int, parts: int, reason: str, share: str) -> Check:
    """One odd box fails nothing."""
    mark = f"at most {share}, which is {total // parts}" if total >= parts else "at most 1, as there are so few"
    return Check(count <= max(total // parts, 1), reason, mark)


@dataclass(frozen=True)
class Fidelity:
    """INT8 against float on the held-out images. The scores are None if float finds nothing to compare with."""

    images: int
    float_boxes: int
    int8_boxes: int  # both at the deployed threshold
    agreement: float | None  # in percent
    recall: float | None  # the share of float's boxes that INT8 also reports
    precision: float | None  # the share of INT8's boxes that float also reports
    confident_boxes: int  # float's
    lost_confident_boxes: int
    lost_boxes: int  # among all of float's
    invented_boxes: int  # confident in INT8, where float has no trace of them
    output_error: float | None  # measured where there are too few confident boxes to judge by

    def checks(self) -> list[Check]:
        """The most telling comes first."""
        checks, confident, boxes = [], self.confident_boxes, self.float_boxes
        if (error := self.output_error) is not None:
            found = f"only {confident}" if confident else "no"
            reason = (
                f"float finds {found} confident box{'' if confident == 1 else 'es'}, so the raw outputs were compared, "
                f"and INT8's error in the worst one is {error:.0%} of its scale"
            )
            checks.append(Check(error <= LARGEST_OUTPUT_ERROR, reason, f"at most {LARGEST_OUTPUT_ERROR:.0%}"))
        if confident:
            reason = f"INT8 loses {self.lost_confident_boxes} of float's {confident} confident boxes"
            checks.append(_at_most(self.lost_confident_boxes, confident, 10, reason, "a tenth"))
        if boxes:
            reason = f"INT8 loses {self.lost_boxes} of all float's {boxes} boxes, weak ones included"
            checks.append(_at_most(self.lost_boxes, boxes, 3, reason, "a third"))
        reason = f"INT8 adds {self.invented_boxes} confident boxes of which float has no trace"
        checks.append(_at_most(self.invented_boxes, boxes, 10, reason, "a tenth of float's boxes"))
        most = 5 * (boxes + ENOUGH_BOXES)
        reason = f"INT8 reports {self.int8_boxes} boxes at score {DEPLOYED.conf} where float reports {boxes}"
        checks.append(Check(self.int8_boxes <= most, reason, f"at most {most}"))
        if self.agreement is not None:
            least = LEAST_AGREEMENT if boxes >= ENOUGH_BOXES else LEAST_AGREEMENT_OF_FEW
            reason = f"INT8's agreement with float is {self.agreement:.1f} of 100"
            checks.append(Check(self.agreement >= least, reason, f"at least {least}"))
        return checks

    def verdict(self) -> Check:
        """The first check that fails, or else the first."""
        return min(self.checks(), key=lambda check: check.passed)

    def summary(self) -> str:
        return f"on {self.images} held-out images, {self.verdict()}"

    @property
    def is_doubtful(self) -> bool:
        return self.agreement is not None and self.agreement < DOUBTFUL_AGREEMENT
