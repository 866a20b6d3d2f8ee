"""An executor for vLLM that computes with transformers, on a CPU.

vLLM's own wheels hold only CUDA kernels. With this in place of its GPU worker, all the rest is
real: its arguments, validation, engine process, scheduler, prefix cache and outputs. As on a GPU,
only the rows that the scheduler has computed can be scored.
"""

from concurrent.futures import Future

import numpy as np
import torch
import transformers
from vllm.platforms.cpu import CpuPlatform
from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager
from vllm.v1.executor.abstract import Executor
from vllm.v1.kv_cache_interface import AttentionSpec
from vllm.v1.outputs import LogprobsLists, LogprobsTensors, ModelRunnerOutput

# This would prepare vLLM's CPU kernels, which are not used.
CpuPlatform.check_and_update_config = classmethod(lambda cls, config: None)


class TransformersExecutor(Executor):
    def _init_executor(self):
        config = self.model_config
        self.model = transformers.AutoModelForCausalLM.from_pretrained(
            config.model, revision=config.revision, dtype=config.dtype
        )
        self.requests = {}

    def collective_rpc(self, method, timeout=None, args=(), kwargs=None, non_block=False):
        spec = AttentionSpec(
            block_size=self.cache_config.block_size, num_kv_heads=1, head_size=8, dtype=torch.half
        )
        answers = {
            "get_kv_cache_layer_configs": [{"layer": FullAttentionManager.layer_config(spec)}],
            "get_supported_kv_cache_layouts": [["LBNHC"]],
            "determine_available_memory": [2**23],
            "get_supported_tasks": [("generate",)],
            "compile_or_warm_up_model": [],
        }
        return answers.get(method, [None])

    def check_health(self):
        pass

    def execute_model(self, scheduled, non_block=False):
        for request in scheduled.scheduled_new_reqs:
            self.requests[request.req_id] = (request, list(request.prefill_token_ids))
        cached = scheduled.scheduled_cached_reqs
        computed = dict(zip(cached.req_ids, cached.num_computed_tokens, strict=True))
        output = ModelRunnerOutput(req_ids=list(scheduled.num_scheduled_tokens))
        # A row holds the sampled token, then those asked for, then padding.
        shape = (len(output.req_ids), 257)
        output.logprobs = LogprobsLists(
            np.zeros(shape, np.int32), np.full(shape, -np.inf, np.float32), np.ones(shape[0], int)
        )
        for row, (name, count) in enumerate(scheduled.num_scheduled_tokens.items()):
            request, tokens = self.requests[name]
            if computed.get(name, request.num_computed_tokens) + count < len(tokens):
                output.sampled_token_ids.append([])
            else:
                self._sample(request, tokens, output, row)
        future = Future()
        future.set_result(output)
        return future if non_block else output

    @torch.inference_mode()
    def _sample(self, request, tokens, output, row):
        params = request.sampling_params
        assert params.temperature == 0 and params.repetition_penalty == 1
        start, keep = params.prompt_logprob_start or 0, 1
        scores_prompt = params.prompt_logprobs is not None and tokens == request.prompt_token_ids
        if scores_prompt:
            keep = len(tokens) - max(start, request.num_computed_tokens)
        logits = self.model(torch.tensor([tokens]), logits_to_keep=keep).logits[0]
        logprobs = logits.float().log_softmax(-1)
        if scores_prompt and keep > 1:
            following = torch.tensor(tokens[1 - keep :])[:, None]
            output.prompt_logprobs_dict[request.req_id] = LogprobsTensors(
                following, logprobs[:-1].gather(1, following), torch.ones(keep - 1, dtype=torch.int)
            )
        wanted = [int(logprobs[-1].argmax()), *(params.logprob_token_ids or ())]
        output.logprobs.logprob_token_ids[row, : len(wanted)] = wanted
        output.logprobs.logprobs[row, : len(wanted)] = logprobs[-1, wanted].numpy()
        output.sampled_token_ids.append(wanted[:1])
        tokens.append(wanted[0])
