"""Which of two classes is the one that a test looks for."""

import re

from annlang.samples.wording import words_of

_DENIAL = re.compile(r"no|non|not|never|without|free|neg|negative|absent|false")
_PREFIX = re.compile(r"^(non|un|in|a(?=symp))")
_REFERENCE = re.compile(
    r"(control|ctrl|ctl|normal|healthy|hc|benign|other|rest|alive|living|survived|survivor|censored|wt|wild|wildtype"
    r"|none|vehicle|placebo|sham|mock|dmso|baseline|reference|adjacent)s?"
)
_AFFIRMATION = re.compile(
    r"(pos|positive|yes|true|present|case|patient|disease|diseased|tumou?r|cancer|malignant|dead|deceased|died|mutant)s?"
)
_FAINT = re.compile(r"0|low|good|n|nr")  # these tell only where nothing else does


def positive_class(names: tuple[str, str]) -> int:
    """0 or 1. Only the words in which the names differ count; where they tell nothing, it is the second."""
    first, second = map(_words, names)
    return 0 if _negativity(first, second) < _negativity(second, first) else 1


def _words(name: str) -> set[str]:
    name = re.sub(r"[-\u2212\u2013](?=$|[\s/)_])|^-(?=\d)", " negative ", name)
    return set(words_of(name.replace("+", " positive ")))


def _negativity(own: set[str], others: set[str]) -> tuple[bool, ...]:
    """The signs of being the negative class, strongest first."""

    def has(kind: re.Pattern[str], words: set[str]) -> bool:
        return any(map(kind.fullmatch, words))

    telling = own - others
    prefixed = any(re.fullmatch(r"non.+|un.+ed", word) or _PREFIX.sub("", word) in others for word in telling)
    denies = (prefixed or has(_DENIAL, telling)) and not has(_REFERENCE, telling)
    # To deny a reference, as "not healthy" does, is to affirm.
    reference = has(_REFERENCE, telling)
    denied = denies and not has(_REFERENCE, {_PREFIX.sub("", word) for word in own})
    affirms = has(_AFFIRMATION, telling) or (denies and not denied)
    return reference, denied, not affirms, has(_FAINT, telling)
