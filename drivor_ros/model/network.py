"""DrivoR: encode the cameras, propose trajectories, score them."""

import torch
from torch import Tensor, nn

from drivor_ros.core.profiles import SUBSCORES
from drivor_ros.core.records import EGO_VECTOR_SIZE, POSES
from drivor_ros.model.config import ModelConfig
from drivor_ros.model.decoder import Decoder
from drivor_ros.model.encoder import Encoder


class DrivoR(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        width, hidden = config.decoder_width, config.hidden_width
        self.encoder = Encoder(config)
        self.ego_embedding = nn.Linear(EGO_VECTOR_SIZE, width)

        self.queries = nn.Parameter(torch.randn(config.candidates, width))
        self.trajectory_decoder = Decoder(config)
        self.trajectory_head = nn.Sequential(
            *(nn.Linear(width, hidden), nn.LayerNorm(hidden), nn.ReLU()),
            *(nn.Linear(hidden, hidden), nn.LayerNorm(hidden), nn.ReLU()),
            nn.Linear(hidden, POSES * 3),
        )

        self.trajectory_embedding = _perceptron(POSES * 3, hidden, width)
        self.scoring_decoder = Decoder(config)
        self.score_heads = nn.ModuleDict(
            {name: _perceptron(width, hidden, 1) for name in SUBSCORES}
        )

    def forward(self, images: Tensor, ego: Tensor) -> tuple[Tensor, Tensor]:
        """Normalised images (B, 4, 3, H, W) and ego vectors (B, 11) to poses and logits."""
        return self.decode(self.encoder(images), ego)

    def decode(self, scene: Tensor, ego: Tensor) -> tuple[Tensor, Tensor]:
        poses = self.propose(scene, ego)
        return poses, self.score(scene, ego, poses)

    def propose(self, scene: Tensor, ego: Tensor) -> Tensor:
        """(B, candidates, 8, 3) poses."""
        queries = self.queries + self.ego_embedding(ego)[:, None]
        flat = self.trajectory_head(self.trajectory_decoder(queries, scene))
        return flat.unflatten(-1, (POSES, 3))

    def score(self, scene: Tensor, ego: Tensor, poses: Tensor) -> Tensor:
        """(B, candidates, 6) logits. The candidates attend to one another, so the set matters."""
        # Detached: the scorer must not teach the generator to make trajectories easy to score.
        embedded = self.trajectory_embedding(poses.detach().flatten(-2))
        features = self.scoring_decoder(embedded, scene) + self.ego_embedding(ego)[:, None]
        return torch.cat([head(features) for head in self.score_heads.values()], -1)


def _perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
