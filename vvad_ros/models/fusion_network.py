"""The fusion network: a small GRU that corrects the camera's opinion of a face by what is heard."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vvad_ros.models.architectures import FUSION_FEATURES, FUSION_INPUTS
from vvad_ros.models.stored import StoredNetwork
from vvad_ros.models.synchrony_network import LipCues, VoiceCues

# The parts of a row of evidence. The loudness is how well the lips' gap follows the sound's level.
_GENERAL, _LOUDNESS, _SYNCHRONY = slice(0, 10), slice(10, 12), slice(12, FUSION_FEATURES)


class FusionNetwork(StoredNetwork):
    preprocessing = FUSION_INPUTS

    def __init__(self, state_size: int = 16, synchrony: int = 0) -> None:
        """With `synchrony`, it holds the networks that make cues, and reads how well they agree.
        The defaults are for checkpoints that name neither."""
        super().__init__("fusion", state_size=state_size, synchrony=synchrony)
        inputs = _GENERAL.stop + (_SYNCHRONY.stop - _SYNCHRONY.start if synchrony else 0)
        self.embed = nn.Sequential(nn.Linear(inputs, state_size), nn.ReLU())
        self.gru = nn.GRU(state_size, state_size, batch_first=True)
        self.head = nn.Linear(state_size, 1)
        self.timing = nn.Parameter(torch.zeros(_LOUDNESS.stop - _LOUDNESS.start))
        self.cues = nn.ModuleDict({"lips": LipCues(), "voice": VoiceCues()} if synchrony else {})

    def example(self, batch: int) -> tuple[Tensor, ...]:
        return torch.zeros(batch, FUSION_FEATURES), torch.zeros(batch, self.gru.hidden_size)

    def forward(self, evidence: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """One step for a batch of faces: the probability that each is speaking, and its state."""
        logits, state = self.sequences(evidence[:, None], state[None])
        return logits[:, 0].sigmoid(), state[0]

    def sequences(self, evidence: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The loudness bypasses the GRU, so that following it can never count against a face.

        Given the lips themselves, the GRU learns the few people it is trained on by heart.
        """
        inputs = evidence[..., _GENERAL]
        if self.cues:
            inputs = torch.cat([inputs, evidence[..., _SYNCHRONY]], dim=2)
        outputs, last = self.gru(self.embed(inputs), state)
        timing = (F.softplus(self.timing) * evidence[..., _LOUDNESS]).sum(dim=2)
        return 4 * evidence[..., 0] + 2 * self.head(outputs)[..., 0] + 4 * timing, last
