"""Token vectors learned from scratch."""

import torch
from torch import Tensor, nn

from eventmill.trainers.layers.ragged import Ragged
from eventmill.trainers.tokens import UNKNOWN


class TokenEmbedding(nn.Module):
    """In training some tokens become unknown, so that the model learns to read names that it has never seen."""

    def __init__(self, n_tokens: int, width: int, token_dropout: float) -> None:
        super().__init__()
        self.table = nn.Embedding(n_tokens, width)
        self._token_dropout = token_dropout
        nn.init.normal_(self.table.weight, std=0.5)

    def forward(self, ids: Tensor, sentences: Ragged) -> Tensor:
        if self.training and self._token_dropout:
            ids = ids.masked_fill(torch.rand(len(ids), device=ids.device) < self._token_dropout, UNKNOWN)
        return self.table.weight.index_select(0, ids)
