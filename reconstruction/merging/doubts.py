"""Why a scan that is sound by itself is not merged: the codes in report.json, and their sentences."""

from enum import StrEnum, auto


class Doubt(StrEnum):
    """In the order of how near the scan came to being merged."""

    AMBIGUOUS = auto()
    TOO_LITTLE = auto()
    OTHER_COLORS = auto()
    OTHER_SHAPE = auto()


SENTENCES: dict[str, str] = {
    Doubt.AMBIGUOUS: "it fits the model in more than one way",
    Doubt.TOO_LITTLE: "it shows too little that the other scans show",
    Doubt.OTHER_COLORS: "its shape fits the model's, but its colours do not",
    Doubt.OTHER_SHAPE: "no place was found where its shape fits the model's",
}
