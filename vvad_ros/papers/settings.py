"""The settings of the papers' systems and of their comparison."""

from dataclasses import dataclass

from vvad_ros.core.options import Options, option
from vvad_ros.settings import DEVICES


@dataclass(frozen=True)
class PaperSettings(Options):
    length: int = option(
        0, "The frames in a window. With 0, it takes the paper's best length.", limits=(0, 25)
    )
    epochs: int = option(25, "Passes over the training frames.", limits=(1, 1000))
    minutes: float = option(
        0.0, "Stop training after this much CPU time. 0 means no limit.", limits=(0, 100_000)
    )
    backbone: str = option(
        "legacy_xception", "A CNN-RNN's frozen model: one of timm's names, or a hub repository."
    )
    backbone_side: int = option(
        0,
        "The side of the pictures that the backbone is shown. With 0, it gets its usual size.",
        unit="px",
        limits=(0, 512),
    )
    kernel_samples: int = option(
        3000,
        "The most windows that the kELM learns from. Training takes 32 bytes of memory for each "
        "pair of them.",
        limits=(10, 20_000),
    )


@dataclass(frozen=True)
class ComparisonSettings(Options):
    folds: int = option(1, "How many splits to train on and average.", limits=(1, 6))
    scored: int = option(
        600, "The most test frames to score in each group. 0 means all.", limits=(0, 10**9)
    )
    stip_window: int = option(
        7, "The frames in a STIP window. Its paper has 7 for CUAVE and 3 for GRID.", limits=(1, 25)
    )
    steps: int = option(
        0, "Train each network for this many steps, in place of --epochs.", limits=(0, 10**7)
    )
    seed: int = option(0, "Seeds the splits, the weights and the sampling.", limits=(0, 2**31))
    device: str = option("auto", "Where to train.", choices=DEVICES)
