"""Ids that two cohorts share only because each counts its own samples from 1."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

_ACCESSION = re.compile(r"(GSM|[SED]R[RXS]|SAM[NED]A?|TCGA|TARGET|GTEX).*\d.*|.*[a-z].*[1-9]\d{4}.*", re.IGNORECASE)
_ANYONES = re.compile(r"(s|x|v|sample|array|col|column)?[-_. ]?\d+|\D*", re.IGNORECASE)
_NUMBER = re.compile(r"\d{1,18}")
_START = 3  # a numbering may have lost its first samples


def merely_numbered(cohorts: Sequence[Sequence[str]]) -> set[str]:
    """Of the ids that several cohorts have, those that say nothing of who it is."""
    uses = Counter(name for ids in cohorts for name in set(ids) if name)
    shared = {name for name, count in uses.items() if count > 1 and not _ACCESSION.fullmatch(name)}
    # P036 to P075 goes on with another cohort's numbering; P001 to P040 starts its own.
    starting: Counter[str] = Counter()
    for ids in cohorts if shared else ():
        numbers = defaultdict(set)
        for name in ids:
            numbers[_NUMBER.sub("#", name)].add(int(min(_NUMBER.findall(name), key=int, default=0)))
        starting.update(name for name in shared.intersection(ids) if min(numbers[_NUMBER.sub("#", name)]) <= _START)
    return {name for name in shared if _ANYONES.fullmatch(name) or starting[name] > 1}
