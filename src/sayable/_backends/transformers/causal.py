"""Causal models: as one stream with shared prefixes where that is exact, and plainly elsewhere."""

import logging
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from sayable._backends.runner import Liberty, Query, Summary, Tokens
from sayable._backends.transformers.attention import TrieAttention, attending
from sayable._backends.transformers.gpt2 import Gpt2Stream, is_gpt2_on_cpu
from sayable._backends.transformers.lanes import side_by_side
from sayable._backends.transformers.last_layer import agree, last_layer_maps, only_at
from sayable._backends.transformers.llama import LlamaStream, is_llama_on_cpu
from sayable._backends.transformers.plain import (
    Read,
    greedy,
    own_logprobs,
    own_summaries,
    plain_values,
)
from sayable._backends.transformers.projection import Head, hidden_states
from sayable._backends.transformers.trie import Stream, by_query, halves, lay_out
from sayable._backends.transformers.vocabulary import Vocabulary

_log = logging.getLogger(__name__)

_Answers = Iterator[dict[int, list[list[Any]]]]

_ATTENTION_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}
_PROBE = "The old map showed a river where the road now runs, and nobody knew why."


class CausalRunner:
    def __init__(
        self, model: Any, vocabulary: Vocabulary, *, batch_tokens: int, liberty: Liberty
    ) -> None:
        self._model, self._vocabulary, self._batch_tokens = model, vocabulary, batch_tokens
        self._config = model.config.get_text_config()
        self._reach = _reach(self._config)
        self._last_maps = last_layer_maps(model)
        self._loop: LlamaStream | Gpt2Stream | None = None
        lean = liberty == "layers" and (is_llama_on_cpu(model) or is_gpt2_on_cpu(model))
        # The probe's plain pass must be the model's own throughout.
        self.shares_prefixes = False
        self.shares_prefixes = liberty != "none" and (
            (lean and self._stream_is_exact(lean=True)) or self._stream_is_exact(lean=False)
        )
        if not self.shares_prefixes:
            _log.info("This model cannot share a prefix, so each prompt is computed whole.")

    def logprobs(self, queries: Sequence[Query]) -> Iterator[dict[int, list[list[float]]]]:
        return self._values(queries, whole=False)

    def summaries(self, queries: Sequence[Query]) -> Iterator[dict[int, list[list[Summary]]]]:
        return self._values(queries, whole=True)

    def _values(self, queries: Sequence[Query], *, whole: bool) -> _Answers:
        reach = self._reach if self.shares_prefixes else 0
        fits = [len(q.prompt) + max(map(len, q.continuations)) - 1 <= reach for q in queries]
        for method, wanted in ((self._in_lanes, True), (self._plain, False)):
            if chosen := [n for n, fit in enumerate(fits) if fit == wanted]:
                found = _renumbered(method([queries[n] for n in chosen], whole=whole), chosen)
                yield from filter(None, found)

    def generate(self, prompts: Sequence[Tokens], max_tokens: int) -> Iterator[dict[int, Tokens]]:
        return greedy(
            self._model,
            prompts,
            max_tokens,
            batch_tokens=self._batch_tokens,
            end_token=self._vocabulary.tokenizer.eos_token_id,
            # A recurrent layer would read the padding.
            padding=self.shares_prefixes and not _rescales_by_length(self._config),
        )

    def _plain(self, queries: Sequence[Query], *, whole: bool) -> _Answers:
        budget = 1 if _rescales_by_length(self._config) else self._batch_tokens
        return plain_values(self._model, queries, self._plain_read(whole), batch_tokens=budget)

    def _plain_read(self, whole: bool) -> Read:
        model = self._model

        def tiled(inputs: Any, positions: Any, rows: Any, targets: Any) -> torch.Tensor:
            return self._project(hidden_states(model, positions, **inputs), rows, targets, whole)

        # Our own output layer has passed the probe, and never holds a long text's logits at once.
        if self.shares_prefixes:
            return tiled
        return own_summaries(model, self._vocabulary.word_starts) if whole else own_logprobs(model)

    def _project(
        self, hidden: torch.Tensor, rows: torch.Tensor, targets: torch.Tensor, whole: bool
    ) -> torch.Tensor:
        head = Head(self._model)
        if whole:
            return head.summaries(hidden, rows, targets, self._vocabulary.word_starts)
        return head.logprobs(hidden, rows, targets)

    def _in_lanes(self, queries: Sequence[Query], *, whole: bool) -> _Answers:
        # The model's own layers are patched while they run, so only our loops can run twice over.
        divisible = self._loop is not None and torch.get_num_threads() % 2 == 0
        parts = halves(queries, least=self._batch_tokens) if divisible else None
        if parts is None:
            return self._streamed(queries, self._batch_tokens, whole=whole)
        size = max(1, self._batch_tokens // 2)
        return side_by_side(
            [
                _renumbered(self._streamed([queries[n] for n in part], size, whole=whole), part)
                for part in parts
            ]
        )

    def _streamed(self, queries: Sequence[Query], size: int, *, whole: bool) -> _Answers:
        """The queries that each slice finishes, which may be none."""
        stream = lay_out(queries)
        values = np.empty((len(stream.nodes), 4) if whole else len(stream.nodes))
        answers = list(by_query(queries, values))
        last_nodes = [max(v.max() for v in views) for views in by_query(queries, stream.nodes)]
        last_slices = np.array(last_nodes) // size
        attention = TrieAttention(self._model.device, self._model.dtype)
        for number, start in enumerate(range(0, len(stream.tokens), size)):
            reads = np.flatnonzero(stream.nodes // size == number)
            part = slice(start, start + size)
            values[reads] = self._forward(stream, part, reads, attention, whole)
            finished = np.flatnonzero(last_slices == number).tolist()
            yield {n: [view.tolist() for view in answers[n]] for n in finished}

    @torch.no_grad()
    def _forward(
        self, stream: Stream, part: slice, reads: np.ndarray, attention: TrieAttention, whole: bool
    ) -> np.ndarray:
        model = self._model
        nodes, rows = np.unique(stream.nodes[reads] - part.start, return_inverse=True)
        tokens, depths, positions, index, targets = (
            torch.from_numpy(array).long().to(model.device)
            for array in (
                stream.tokens[part],
                stream.depths[part],
                nodes,
                rows,
                stream.targets[reads],
            )
        )
        attention.advance(stream.depths[part])
        hidden = self._hidden_states(tokens, depths, positions, attention)
        if not len(reads):
            return np.zeros(1)
        return self._project(hidden, index, targets, whole).cpu().numpy()

    def _hidden_states(
        self,
        tokens: torch.Tensor,
        depths: torch.Tensor,
        positions: torch.Tensor,
        attention: TrieAttention,
    ) -> torch.Tensor:
        if self._loop is not None:
            return self._loop.hidden_states(tokens, depths, positions, attention)
        inputs = {"input_ids": tokens[None], "position_ids": depths[None], "use_cache": False}
        with (
            attending(self._model, attention),
            only_at(self._last_maps, positions, total=len(tokens)),
        ):
            hidden = hidden_states(self._model, positions, **inputs)
        if attention.calls < self._config.num_hidden_layers:
            raise NotImplementedError("some layers do not use the attention interface")
        return hidden

    def _stream_is_exact(self, *, lean: bool) -> bool:
        """Try the stream on this very model, with branches and a path that spans two slices."""
        layers = set(getattr(self._config, "layer_types", None) or ())
        if getattr(self._model, "_is_stateful", False) or not layers <= _ATTENTION_LAYERS:
            return False
        text = self._vocabulary.encode(_PROBE).ids[: min(self._reach - 1, 12)]
        if len(text) < 6:
            return False
        queries = [Query(text[:3] + rest, (text[:2],)) for rest in (text[3:], text[:2:-1])]
        plain = {n: a for found in self._plain(queries, whole=False) for n, a in found.items()}
        try:
            loop = Gpt2Stream if is_gpt2_on_cpu(self._model) else LlamaStream
            self._loop = loop(self._model) if lean else None
            streamed = self._streamed(queries, 16, whole=False)
            tuned = {n: a for found in streamed for n, a in found.items()}
        # Whatever an unfamiliar architecture raises here, the plain path has just worked.
        except Exception as error:
            _log.debug("No shared prefixes: %r", error)
            return False
        return agree([tuned[0], tuned[1]], [plain[0], plain[1]], self._model.dtype)


def _renumbered(found: _Answers, numbers: Sequence[int]) -> _Answers:
    for answers in found:
        yield {numbers[n]: answer for n, answer in answers.items()}


def _rope_settings(config: Any) -> list[dict[str, Any]]:
    settings = getattr(config, "rope_parameters", None) or {}
    return [settings, *(value for value in settings.values() if isinstance(value, dict))]


def _rescales_by_length(config: Any) -> bool:
    """Whether the longest row of a batch decides how all its positions are encoded."""
    return any(rope.get("rope_type") == "longrope" for rope in _rope_settings(config))


def _reach(config: Any) -> int:
    """The length up to which every token sees all before it, with positions encoded one way."""
    limits = [
        getattr(config, n, None) for n in ("sliding_window", "attention_chunk_size", "window_size")
    ]
    if _rescales_by_length(config):
        limits.append(getattr(config, "original_max_position_embeddings", None))
        limits += [rope.get("original_max_position_embeddings") for rope in _rope_settings(config)]
    return min((n for n in limits if isinstance(n, int) and n > 0), default=sys.maxsize)
