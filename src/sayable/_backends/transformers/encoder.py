"""A masked model's hidden states, from one pass over a text with nothing masked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sayable._backends.runner import Tokens
from sayable._backends.source import ModelSource
from sayable._backends.transformers.loading import load_weights
from sayable._backends.transformers.model import LazyModel
from sayable._core.errors import InputError

States = NDArray[np.float32]
"""A row for each token."""

Layers = Sequence[Sequence[int]]
"""Groups of layers, which count from 1."""


Tensors = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Tuning:
    """Low-rank changes to linear maps. For the map ``name``, ``name.up`` × ``name.down`` is added
    to its weights, and ``name.bias`` to its bias."""

    digest: str
    tensors: Tensors

    def merge_into(self, body: Any) -> None:
        """Merged into the weights, the changes cost a prediction no time."""
        import torch

        for name in {key.rpartition(".")[0] for key in self.tensors}:
            linear = body.get_submodule(name)
            up, down, bias = (
                torch.tensor(self.tensors[f"{name}.{part}"]).to(linear.weight)
                for part in ("up", "down", "bias")
            )
            linear.weight.addmm_(up, down)
            linear.bias.add_(bias)


class Encoder(LazyModel):
    def __init__(
        self,
        source: ModelSource,
        tuning: Tuning | None = None,
        *,
        device: str = "auto",
        keep: bool = False,
    ) -> None:
        super().__init__(source, device=device, keep=keep)
        self._tuning = tuning

    @property
    def identity(self) -> dict[str, Any]:
        if self._tuning is None:
            return super().identity
        return super().identity | {"tuning": self._tuning.digest}

    def states(self, texts: Sequence[Tokens], layers: Layers) -> Iterator[dict[int, States]]:
        """Each token's mean state in each group of layers, side by side. Yields by the text's
        index, in any order."""
        body = self._body
        import torch

        from sayable._backends.transformers.plain import by_length, padded

        for rows in by_length([len(text) for text in texts], self._budget(body)):
            inputs = padded([texts[n] for n in rows], body.device)
            visible = inputs["attention_mask"].bool()[:, None, None, :]
            with self.computing(), torch.inference_mode():
                after = [body.embeddings(input_ids=inputs["input_ids"])]
                # The layers above the last one used would take up to a third as long again.
                for layer in body.encoder.layer[: max(map(max, layers))]:
                    after.append(layer(after[-1], visible))
                groups = [torch.stack([after[n] for n in own]).float().mean(0) for own in layers]
                means = torch.cat(groups, dim=-1).cpu().numpy()
            yield {n: states[: len(texts[n])] for n, states in zip(rows, means, strict=True)}

    @cached_property
    def _body(self) -> Any:
        model = load_weights(self.checkpoint, device=self._device, dtype=self.dtype)
        from sayable._backends.transformers.fusion import fuse

        # The mask above is of the form that this kernel takes.
        model.set_attn_implementation("sdpa")
        if self._tuning is not None:
            try:
                self._tuning.merge_into(model.base_model)
            except (AttributeError, KeyError, RuntimeError):
                raise InputError(
                    f"The predictor was not fitted to a model like {self.source.name!r}. Restore "
                    "its file, or fit again."
                ) from None
        fuse(model)
        return model.base_model

    def _forget_runners(self) -> None:
        self.__dict__.pop("_body", None)
