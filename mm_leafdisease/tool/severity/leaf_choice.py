"""Which leaves stand for a photo."""

from mm_leafdisease.errors import InputError

MAIN, ALL = "main", "all"


def check_leaf_choice(leaves: str | None) -> None:
    if leaves not in (None, MAIN, ALL):
        raise InputError(f"--leaves {leaves} is not understood. Give {MAIN} or {ALL}.")


def choice_needed(photo: str, count: int) -> InputError:
    return InputError(
        f"{photo} holds {count} leaves. Add --leaves {MAIN} to use only the leaf that each photo "
        f"is of, or --leaves {ALL} to use every leaf."
    )
