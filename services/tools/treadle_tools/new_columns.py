"""Names for the columns that a tool adds to a table."""

from collections.abc import Iterable


def free_names(wanted: Iterable[str], existing: Iterable[str]) -> list[str]:
    """A name that is taken, in any letter case, gets a number, so no column is hidden or overwritten."""
    taken, names = {name.lower() for name in existing}, []
    for stem in wanted:
        name, number = stem, 1
        while name.lower() in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(name.lower())
        names.append(name)
    return names
