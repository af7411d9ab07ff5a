"""The fusion network: a small GRU that corrects the camera's opinion of a face by what is heard."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vvad_ros.models.architectures import FUSION_FEATURES, FUSION_INPUTS, FUSION_TIMINGS
from vvad_ros.models.stored import StoredNetwork


class FusionNetwork(StoredNetwork):
    preprocessing = FUSION_INPUTS

    def __init__(self, state_size: int = 16) -> None:
        super().__init__("fusion", state_size=state_size)
        self.embed = nn.Sequential(
            nn.Linear(FUSION_FEATURES - FUSION_TIMINGS, state_size), nn.ReLU()
        )
        self.gru = nn.GRU(state_size, state_size, batch_first=True)
        self.head = nn.Linear(state_size, 1)
        self.timing = nn.Parameter(torch.zeros(FUSION_TIMINGS))

    def example(self, batch: int) -> tuple[Tensor, ...]:
        return torch.zeros(batch, FUSION_FEATURES), torch.zeros(batch, self.gru.hidden_size)

    def forward(self, evidence: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """One step for a batch of faces: the probability that each is speaking, and its state."""
        logits, state = self.sequences(evidence[:, None], state[None])
        return logits[:, 0].sigmoid(), state[0]

    def sequences(self, evidence: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Timing bypasses the GRU, so that better timing can never count against a face.

        Given the lips themselves, the GRU learns the few people it is trained on by heart.
        """
        outputs, last = self.gru(self.embed(evidence[..., :-FUSION_TIMINGS]), state)
        timing = (F.softplus(self.timing) * evidence[..., -FUSION_TIMINGS:]).sum(dim=2)
        return 4 * evidence[..., 0] + 2 * self.head(outputs)[..., 0] + 4 * timing, last
