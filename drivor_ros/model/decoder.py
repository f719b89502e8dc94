"""The transformer stack that both proposes and scores trajectories."""

from torch import Tensor, nn

from drivor_ros.model.config import ModelConfig

DROPOUT = 0.1
DROP_PATH = 0.2


class DecoderLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        from timm.layers import DropPath, Mlp  # see Checkpoint for why this waits

        super().__init__()
        width = config.decoder_width
        self.self_norm = nn.LayerNorm(width)
        self.self_attention = nn.MultiheadAttention(width, num_heads=1, batch_first=True)
        self.query_norm = nn.LayerNorm(width)
        self.scene_norm = nn.LayerNorm(width)
        self.cross_attention = nn.MultiheadAttention(width, num_heads=1, batch_first=True)
        self.mlp_norm = nn.LayerNorm(width)
        self.mlp = Mlp(width, config.hidden_width, drop=DROPOUT)
        self.dropout = nn.Dropout(DROPOUT)
        self.drop_path = DropPath(DROP_PATH)

    def forward(self, candidates: Tensor, scene: Tensor) -> Tensor:
        peers = self.self_norm(candidates)
        candidates = candidates + self._attend(self.self_attention, peers, peers)
        queries, memory = self.query_norm(candidates), self.scene_norm(scene)
        candidates = candidates + self._attend(self.cross_attention, queries, memory)
        return candidates + self.drop_path(self.mlp(self.mlp_norm(candidates)))

    def _attend(self, attention: nn.Module, queries: Tensor, memory: Tensor) -> Tensor:
        mixed, _ = attention(queries, memory, memory, need_weights=False)
        return self.drop_path(self.dropout(mixed))


class Decoder(nn.Module):
    """Candidates (B, N, width) attend to one another and to the scene tokens."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.layers = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_depth))

    def forward(self, candidates: Tensor, scene: Tensor) -> Tensor:
        for layer in self.layers:
            candidates = layer(candidates, scene)
        return candidates
