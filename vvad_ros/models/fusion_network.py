"""The fusion network: a small GRU that corrects the camera's opinion of a face by what is heard."""

import torch
from torch import Tensor, nn

from vvad_ros.fusion.evidence import FEATURES, PREPROCESSING
from vvad_ros.models.stored import StoredNetwork


class FusionNetwork(StoredNetwork):
    preprocessing = PREPROCESSING

    def __init__(self, state_size: int = 32) -> None:
        super().__init__("fusion", state_size=state_size)
        self.embed = nn.Sequential(nn.Linear(FEATURES, state_size), nn.ReLU())
        self.gru = nn.GRU(state_size, state_size, batch_first=True)
        self.head = nn.Linear(state_size, 1)

    def example(self, batch: int) -> tuple[Tensor, ...]:
        return torch.zeros(batch, FEATURES), torch.zeros(batch, self.gru.hidden_size)

    def forward(self, evidence: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """One step for a batch of faces: the probability that each is speaking, and its state."""
        logits, state = self.sequences(evidence[:, None], state[None])
        return logits[:, 0].sigmoid(), state[0]

    def sequences(self, evidence: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        outputs, last = self.gru(self.embed(evidence), state)
        return 4 * evidence[..., 0] + 2 * self.head(outputs)[..., 0], last  # 0: the camera's logit
