"""Which recordings a model has learned from, so that it is not measured on them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from vvad_ros.errors import VvadError
from vvad_ros.models.checkpoint import DEFAULT_MODEL, describe_checkpoint, fingerprint

_KEY = "recordings"


class Exposure(NamedTuple):
    """Recordings are known by their fingerprints, since a checkpoint holds no name or path."""

    trained: frozenset[str] = frozenset()
    tuned: frozenset[str] = frozenset()  # they only chose its epoch or its parameters
    complete: bool = True  # or else it learned from others too, of which there is no record

    def adding(self, trained: Iterable[str], tuned: Iterable[str] = ()) -> "Exposure":
        """An empty fingerprint stands for a recording that is not known."""
        every = self.trained.union(trained)
        only_tuned = self.tuned.union(tuned) - every
        return Exposure(every - {""}, only_tuned - {""}, self.complete and "" not in every)

    def facts(self) -> dict[str, Any]:
        """For the `training` entry of a checkpoint's header."""
        lists = {"trained": sorted(self.trained), "tuned": sorted(self.tuned)}
        return {_KEY: {**lists, "complete": self.complete}}


def exposure_of(model: Path) -> Exposure:
    """The shipped model needs no record to show that it has seen none of a user's recordings."""
    header = describe_checkpoint(model)
    try:
        if not (record := header.get("training", {}).get(_KEY)):
            return Exposure(complete=fingerprint(model) == fingerprint(DEFAULT_MODEL))
        return Exposure(complete=record["complete"]).adding(record["trained"], record["tuned"])
    except (AttributeError, KeyError, TypeError) as error:
        raise VvadError(f"{model} has a damaged record of its training: retrain") from error
