"""A model that this process loads, one part at a time and only when that part is needed."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sayable._backends.runner import Runner
from sayable._backends.source import ModelSource
from sayable._backends.transformers.loading import (
    Checkpoint,
    load_checkpoint,
    load_weights,
    pick_device,
    within_memory,
)
from sayable._backends.transformers.vocabulary import Vocabulary
from sayable._core.errors import InputError

if TYPE_CHECKING:
    from sayable._backends.transformers.masked import MaskedRunner
from sayable._backends.runner import Liberty

_LOADED = ("checkpoint", "vocabulary", "runner", "masked_runner")


class LazyModel:
    """With ``keep``, the weights stay until ``unload``."""

    # Whether a causal model's runner is a ``WholeRunner``.
    sees_distributions = True

    def __init__(
        self,
        source: ModelSource,
        *,
        device: str = "auto",
        dtype: str = "float32",
        batch_tokens: int | None = None,
        keep: bool = False,
    ) -> None:
        self.source, self.batch_tokens = source, batch_tokens
        # A judge finds this out, once for all of its calls.
        self.trained: bool | None = None
        self._device, self.dtype, self._keep = device, dtype, keep

    @property
    def identity(self) -> dict[str, Any]:
        return {**self.source.identity, "dtype": self.dtype}

    @property
    def signature(self) -> str:
        return f"{self.source.signature}|{self.dtype}"

    def verify(self) -> None:
        """Refuse now what ``runner`` would refuse later."""
        pick_device(self._device)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return load_checkpoint(self.source)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        if not hasattr(self.checkpoint.tokenizer, "backend_tokenizer"):
            raise InputError(
                f"The tokenizer of {self.source.name!r} does not give character offsets. Use a "
                "model that has a tokenizer.json."
            )
        return Vocabulary(self.checkpoint.tokenizer)

    @cached_property
    def runner(self) -> Runner:
        model, liberty = self._load()
        from sayable._backends.transformers.causal import CausalRunner
        from sayable._backends.transformers.plain import Seq2SeqRunner

        budget = self._budget(model)
        if self.checkpoint.architecture == "encoder-decoder":
            return Seq2SeqRunner(model, batch_tokens=budget)
        return CausalRunner(model, self.vocabulary, batch_tokens=budget, liberty=liberty)

    @cached_property
    def masked_runner(self) -> "MaskedRunner":
        from sayable._backends.transformers.masked import MaskedRunner

        (model, liberty), mask = self._load(), self.checkpoint.tokenizer.mask_token_id
        return MaskedRunner(model, mask, batch_tokens=self._budget(model), liberty=liberty)

    def _load(self) -> tuple[Any, Liberty]:
        from sayable._backends.transformers.fusion import fuse

        model = load_weights(self.checkpoint, device=self._device, dtype=self.dtype)
        # Our own layers read a module's weight, which is not all that these compute.
        if getattr(model, "_hf_peft_config_loaded", False) or hasattr(model, "hf_quantizer"):
            return model, "attention"
        fuse(model)
        return model, "layers"

    def _budget(self, model: Any) -> int:
        # On a CPU, larger batches only push the activations out of the cache.
        return self.batch_tokens or (1024 if model.device.type == "cpu" else 8192)

    @contextmanager
    def computing(self) -> Iterator[None]:
        with within_memory(self.source):
            yield

    def release(self) -> None:
        """Free the weights for the next rater."""
        if not self._keep:
            self.unload()

    def unload(self) -> None:
        self._forget_runners()
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            gc.collect()
            torch.cuda.empty_cache()

    def _forget_runners(self) -> None:
        for name in ("runner", "masked_runner"):
            self.__dict__.pop(name, None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name not in _LOADED}
