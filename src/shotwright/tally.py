"""Counts of costly work in this process. The engine credits each increase to the node that was running."""

from collections import Counter

tally: Counter[str] = Counter()
