"""A fusion checkpoint's networks, loaded on the CPU."""

from typing import NamedTuple

from vvad_ros.models.architectures import FUSION_INPUTS
from vvad_ros.models.checkpoint import DEFAULT_FUSION, describe_checkpoint, fingerprint, model_path
from vvad_ros.runtime.cpu import Network, shared_network
from vvad_ros.runtime.setup.conversion import converted_fusion


class CueModel(NamedTuple):
    """The network that makes the cues of lips, or of a voice."""

    run: Network
    name: str  # only cues of one name can be compared


class FusionModel(NamedTuple):
    run: Network
    state_size: int


def load_fusion(model: str) -> FusionModel:
    checkpoint = model_path(model, DEFAULT_FUSION)
    sizes = describe_checkpoint(checkpoint, FUSION_INPUTS)["architecture"]
    return FusionModel(shared_network(converted_fusion(checkpoint)), sizes["state_size"])


def load_cues(model: str, part: str) -> CueModel | None:
    """`part` is `lips` or `voice`. `None` if the fusion model knows no synchrony."""
    checkpoint = model_path(model, DEFAULT_FUSION)
    if not describe_checkpoint(checkpoint, FUSION_INPUTS)["architecture"].get("synchrony"):
        return None
    return CueModel(shared_network(converted_fusion(checkpoint, part)), fingerprint(checkpoint))
