"""An encoder with low-rank changes (LoRA; Hu et al. 2022) and a head, written to train quickly on
one processor core: sentences lie end to end with no padding, and frozen weights are 8-bit."""

import warnings

import torch
from torch.nn.functional import gelu, layer_norm, scaled_dot_product_attention

from sayable._raters.predictor.head import LEAST_ENERGY, POOLINGS, Head, packed

BATCH = 18
# The mean of two runs has twice their rank, which would make the package too large.
RANK, MEAN_RANK = 16, 20
MEMBERS, DETECTORS, DROPOUT = 4, 32, 0.2
# They bring the poolings, and the outputs, to where one learning rate suits them all.
POOLING_SCALES, OUTPUT_SCALES = torch.tensor([2, 0.5, 1]), torch.tensor([1.0, 1, 4])
# AVX2 adds pairs of 8-bit products in 16 bits, so weights must stay within 7.
LARGEST_WEIGHT = 63


class Integers:
    """Multiplies by a matrix in integers, at twice the speed. Each row has a scale of its own."""

    def __init__(self, weight):
        steps = weight.abs().amax(1).clamp(min=1e-8) / LARGEST_WEIGHT
        zeros = torch.zeros(len(steps), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):
            rounded = torch.quantize_per_channel(weight.contiguous(), steps, zeros, 0, torch.qint8)
        self._packed = torch.ops.quantized.linear_prepack(rounded, None)

    def __call__(self, rows):
        largest = torch.maximum(rows.amax(1, True), -rows.amin(1, True)).clamp_(min=1e-20)
        return torch.ops.quantized.linear_dynamic(rows / largest, self._packed, False).mul_(largest)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context, inputs, down, up, linear):
        standard = torch.addcmul(linear.shift, inputs, linear.scale)
        narrow = standard @ down.T
        context.save_for_backward(standard, narrow, down, up)
        context.linear = linear
        return linear.forwards(standard).add_(linear.offset).addmm_(narrow, up.T)

    @staticmethod
    def backward(context, gradient):
        (standard, narrow, down, up), linear = context.saved_tensors, context.linear
        narrow_gradient, passed = gradient @ up, None
        if context.needs_input_grad[0]:
            passed = linear.backwards(gradient).addmm_(narrow_gradient, down * linear.scale)
        return passed, narrow_gradient.T @ standard, gradient.T @ narrow, None


class Linear(torch.nn.Module):
    """Its first call is exact, and measures the inputs. A few of RoBERTa's are so large that they
    would leave no bits for the rest, so later calls centre and scale them first."""

    def __init__(self, layer, names, trained):
        super().__init__()
        self._names, parts = names, [layer.get_submodule(name) for name in names]
        self.weight = torch.cat([part.weight.data for part in parts])
        self.bias = torch.cat([part.bias.data for part in parts])
        self.trained, self.forwards = trained, None
        if trained:
            outputs, inputs = self.weight.shape
            self.down = torch.nn.Parameter(torch.randn(RANK, inputs) / inputs**0.5)
            self.up = torch.nn.Parameter(torch.zeros(outputs, RANK))

    def forward(self, inputs):
        if self.forwards is None:
            self._measure(inputs)
            return torch.addmm(self.bias, inputs, self.weight.T)
        if self.trained:
            return _Product.apply(inputs, self.down, self.up, self)
        return self.forwards(torch.addcmul(self.shift, inputs, self.scale)).add_(self.offset)

    def _measure(self, inputs):
        mean = inputs.mean(0)
        reach = (inputs - mean).abs().amax(0)
        spread = (reach / reach.median()).clamp(min=1).sqrt()
        self.scale = 1 / (spread * ((inputs - mean) / spread).std())
        self.shift, self.offset = -mean * self.scale, self.bias + self.weight @ mean
        self.forwards = Integers(self.weight / self.scale)
        if self.trained:
            self.backwards = Integers(self.weight.T)

    @torch.no_grad()
    def changes(self):
        """As the package merges them into each part, which takes its inputs as they come."""
        down = (self.down * self.scale).half()
        for name, up in zip(self._names, self.up.half().chunk(len(self._names)), strict=True):
            bias = up.float() @ down.float() @ (self.shift / self.scale)
            yield from {f"{name}.up": up, f"{name}.down": down, f"{name}.bias": bias}.items()


class Layer(torch.nn.Module):
    def __init__(self, layer, heads, trained):
        super().__init__()
        three = [f"attention.self.{name}" for name in ("query", "key", "value")]
        self.attend = Linear(layer, three, trained)
        self.mix = Linear(layer, ["attention.output.dense"], trained)
        self.widen = Linear(layer, ["intermediate.dense"], trained)
        self.narrow = Linear(layer, ["output.dense"], trained)
        self._heads = heads
        self._norms = [
            (norm.normalized_shape, norm.weight.data, norm.bias.data, norm.eps)
            for norm in (layer.attention.output.LayerNorm, layer.output.LayerNorm)
        ]

    def forward(self, states, runs):
        """``runs`` has the size and the attention mask of each run of whole sentences."""
        parts = self.attend(states).split([len(visible) for visible in runs])
        attended = []
        for part, visible in zip(parts, runs, strict=True):
            queries_keys_values = part.view(1, len(part), 3, self._heads, -1).permute(2, 0, 3, 1, 4)
            found = scaled_dot_product_attention(*queries_keys_values, attn_mask=visible)
            attended.append(found[0].transpose(0, 1).flatten(1))
        states = layer_norm(states + self.mix(torch.cat(attended)), *self._norms[0])
        return layer_norm(states + self.narrow(gelu(self.widen(states))), *self._norms[1])


class Heads(torch.nn.Module):
    """Several heads that learn side by side. Their mean is one wider head."""

    def __init__(self, width):
        super().__init__()
        detectors = torch.randn(width, MEMBERS, DETECTORS) * 0.3 / width**0.5
        self.detectors = torch.nn.Parameter(detectors)
        self.thresholds = torch.nn.Parameter(torch.zeros(MEMBERS * DETECTORS))
        self.weights = torch.nn.Parameter(torch.randn(POOLINGS, MEMBERS, DETECTORS, 3) * 0.02)
        self.intercepts = torch.nn.Parameter(torch.zeros(MEMBERS, 3))
        self.mean = self.sd = None

    def standard(self, states):
        if self.mean is None:
            self.mean, self.sd = states.mean(0), states.std(0)
        return (states - self.mean) / self.sd

    def forward(self, states, lengths):
        detectors = self.detectors
        if self.training:
            detectors = detectors * (torch.rand(*detectors.shape[:2], 1) > DROPOUT) / (1 - DROPOUT)
        fired = (self.standard(states) @ detectors.flatten(1) + self.thresholds).relu()
        owners = torch.repeat_interleave(lengths)
        zeros, counts = torch.zeros(len(lengths), fired.shape[1]), lengths[:, None]
        energy = (zeros.index_add(0, owners, fired**2) + LEAST_ENERGY).sqrt()
        pooled = [zeros.index_add(0, owners, fired) / counts, energy, energy / counts.sqrt()]
        pooled = (torch.stack(pooled, 1) * POOLING_SCALES[:, None]).unflatten(2, (MEMBERS, -1))
        sums = torch.einsum("spmd,pmdo->smo", pooled, self.weights) + self.intercepts
        return (sums * OUTPUT_SCALES).unbind(-1)

    @torch.no_grad()
    def head(self):
        detectors = (self.detectors.flatten(1) / self.sd[:, None]).half().float()
        weights = self.weights * POOLING_SCALES[:, None, None, None] * OUTPUT_SCALES / MEMBERS
        return Head(
            width=len(detectors),
            detectors=packed(detectors.numpy(), "<f2"),
            thresholds=packed((self.thresholds - self.mean @ detectors).numpy()),
            weights=packed(weights.numpy()),
            intercepts=(self.intercepts.mean(0) * OUTPUT_SCALES).tolist(),
        )


class Tuned(torch.nn.Module):
    def __init__(self, body, groups, first_trained):
        super().__init__()
        self._embed, self._groups = body.embeddings.requires_grad_(False).forward, groups
        self._frozen = first_trained - 1
        # RoBERTa counts positions from after its padding token, and BERT from 0.
        self._first_position = getattr(body.embeddings, "padding_idx", -1) + 1
        self.layers = torch.nn.ModuleList(
            Layer(layer, body.config.num_attention_heads, n >= first_trained)
            for n, layer in enumerate(body.encoder.layer[: max(map(max, groups))], 1)
        )
        self.heads = Heads(body.config.hidden_size * len(groups))

    def average(self, runs):
        """Become the mean of these state dicts. A change is the product of its two matrices, so
        the products are averaged, and then factored again."""
        mean = {name: torch.stack([one[name] for one in runs]).mean(0) for name in runs[0]}
        self.load_state_dict(mean)
        for name, linear in self.named_modules():
            if isinstance(linear, Linear) and linear.trained:
                up = torch.cat([one[f"{name}.up"] for one in runs], dim=1) / len(runs)
                basis, weights = torch.linalg.qr(up)
                down = weights @ torch.cat([one[f"{name}.down"] for one in runs])
                left, sizes, right = torch.linalg.svd(down, full_matrices=False)
                # Fused AdamW steps through memory in order, and would scramble a strided view.
                linear.up.data = (basis @ left * sizes)[:, :MEAN_RANK].contiguous()
                linear.down.data = right[:MEAN_RANK].contiguous()

    def changes(self):
        return {
            f"encoder.layer.{n}.{name}": tensor.contiguous().numpy()
            for n, layer in enumerate(self.layers)
            for linear in layer.children()
            if linear.trained
            for name, tensor in linear.changes()
        }

    def lower(self, sentences):
        """The tokens' states below the trained layers, and the sentences' lengths."""
        lengths = torch.tensor([len(tokens) for tokens in sentences])
        tokens = torch.tensor([[token for one in sentences for token in one]])
        positions = torch.cat([torch.arange(n) for n in lengths])[None] + self._first_position
        states, runs = self._embed(tokens, torch.zeros_like(tokens), positions)[0], _runs(lengths)
        for layer in self.layers[: self._frozen]:
            states = layer(states, runs)
        return states, lengths

    def pooled(self, states, lengths):
        """From those, each token's mean state in each group of layers."""
        after, runs = {self._frozen: states}, _runs(lengths)
        for n in range(self._frozen, len(self.layers)):
            after[n + 1] = self.layers[n](after[n], runs)
        return torch.cat([sum(after[n] for n in one) / len(one) for one in self._groups], dim=1)

    def forward(self, states, lengths):
        return self.heads(self.pooled(states, lengths), lengths)


def in_batches(rows):
    return (rows[start : start + BATCH] for start in range(0, len(rows), BATCH))


def _runs(lengths):
    """Attention costs the square of a run's length."""
    owners = [torch.repeat_interleave(some) for some in lengths.split(6)]
    return [one[:, None] == one for one in owners]
