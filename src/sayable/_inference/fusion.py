"""Swapping a model's layers for ones that pass over the activations fewer times.

Between matrix products, a CPU spends its time moving memory. A swap is made only after the first
layer of its class has given the same output both ways.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn.functional import silu

# Each of these spells the tanh approximation out in eight passes.
_UNFUSED_GELUS = ("NewGELUActivation", "FastGELUActivation")


class _RMSNorm(nn.Module):
    def __init__(self, norm: Any) -> None:
        super().__init__()
        self.weight, self._epsilon = norm.weight, norm.variance_epsilon
        self.width = len(norm.weight)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        squares = torch.linalg.vector_norm(hidden, dim=-1, keepdim=True).square_()
        return (hidden * squares.div_(self.width).add_(self._epsilon).rsqrt_()).mul_(self.weight)


class _GatedMLP(nn.Module):
    def __init__(self, mlp: Any) -> None:
        super().__init__()
        self.gate_proj, self.up_proj, self.down_proj = mlp.gate_proj, mlp.up_proj, mlp.down_proj
        self.width = mlp.gate_proj.in_features

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return self.down_proj(silu(self.gate_proj(hidden), inplace=True).mul_(self.up_proj(hidden)))


class _LinearGELU(nn.Module):
    """oneDNN applies the GELU to each tile of the product while that is still in registers."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.T.contiguous(), 1024)
        self.bias = layer.bias

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(
            hidden, self._packed, self.bias, "gelu", [], "tanh"
        )


class _GPT2MLP(nn.Module):
    def __init__(self, mlp: Any) -> None:
        super().__init__()
        self.c_fc, self.c_proj = _LinearGELU(mlp.c_fc), mlp.c_proj
        self.width = len(mlp.c_fc.weight)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return self.c_proj(self.c_fc(hidden))


_FAMILIES = ("Llama", "Mistral", "Qwen2", "Qwen3", "SmolLM3", "Granite")
_ON_CPU: dict[str, Callable[[Any], Any]] = {
    "GPT2MLP": _GPT2MLP,
    **{f"{family}RMSNorm": _RMSNorm for family in _FAMILIES},
    **{f"{family}MLP": _GatedMLP for family in _FAMILIES},
}


def fuse(model: Any) -> None:
    on_cpu = model.device.type == "cpu" and model.dtype == torch.float32
    exact: dict[str, bool] = {}
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            kind = type(child).__name__
            if kind in _UNFUSED_GELUS:
                setattr(parent, name, nn.GELU(approximate="tanh"))
            elif on_cpu and kind in _ON_CPU:
                if kind not in exact:
                    exact[kind] = _is_exact(_ON_CPU[kind], child)
                if exact[kind]:
                    setattr(parent, name, _ON_CPU[kind](child))
    # Freeing one large block makes glibc keep blocks up to that size for reuse. Otherwise every
    # activation is mapped afresh, and faulting its pages in takes a tenth of the time.
    torch.empty(31 << 20, dtype=torch.uint8)


@torch.inference_mode()
def _is_exact(swap: Callable[[Any], Any], layer: nn.Module) -> bool:
    try:
        fused = swap(layer)
        hidden = torch.randn(1, 4, fused.width, generator=torch.Generator().manual_seed(0))
        return torch.allclose(fused(hidden), layer(hidden), rtol=1e-4, atol=1e-4)
    # This build of torch has no oneDNN, or the layer is not laid out as expected.
    except (AttributeError, RuntimeError):
        return False
