"""Comparing names that people typed."""

import re
import unicodedata
from difflib import SequenceMatcher
from functools import lru_cache


def folded(name: str) -> str:
    """The name without differences of letter case, Unicode form or spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@lru_cache(1024)
def name_key(name: str) -> str:
    """What two spellings of a class or column share: `Late_blight` and `late blight `."""
    return folded(re.sub(r"[_-]", " ", name))


def one_slip_apart(first: str, second: str) -> bool:
    """Whether two keys differ as by a typing slip. `rust 1` and `rust 2` differ on purpose."""
    if re.sub(r"\d", "", first) == re.sub(r"\d", "", second):
        return False
    longest = max(len(first), len(second))
    shared = sum(block.size for block in SequenceMatcher(None, first, second).get_matching_blocks())
    return longest >= 4 and longest - shared <= 1
