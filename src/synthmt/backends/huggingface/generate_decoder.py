"""Decoding with transformers' `generate`, for models that CTranslate2 does not implement."""

from typing import Any

import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

from synthmt.backends.huggingface.checkpoint import ModelRecord
from synthmt.backends.subword_translator import Hypothesis, get_length_limit, iter_length_batches
from synthmt.backends.torch.devices import activate_device, select_dtype
from synthmt.backends.translator import TranslatorOptions
from synthmt.text.vocabulary import Ids

# Source tokens times beam width.
BATCH_TOKENS = {"cpu": 2048, "cuda": 8192}


class GenerateDecoder:
    def __init__(self, model: Any, record: ModelRecord, options: TranslatorOptions) -> None:
        self._record, self._search = record, options.search
        self._device = activate_device(options.device)
        dtype = torch.float32
        if self._device.type == "cuda" and options.precision == "auto":
            dtype = select_dtype(self._device)
        self._model = model.to(self._device, dtype)
        # Its own defaults, such as a repetition penalty, would change the study's search.
        self._model.generation_config = transformers.GenerationConfig()
        torch.manual_seed(self._search.seed)

    @torch.inference_mode()
    def decode(self, sources: list[Ids]) -> list[Hypothesis]:
        """Return one hypothesis for each of `sources`, without the decoder's prompt."""
        sources = [[*ids, *self._record.token_format.source_suffix] for ids in sources]
        max_tokens = BATCH_TOKENS[self._device.type] // self._search.beam
        hypotheses: dict[int, Hypothesis] = {}
        for indices in iter_length_batches(list(map(len, sources)), max_tokens):
            batch = [sources[index] for index in indices]
            hypotheses.update(zip(indices, self._decode_batch(batch), strict=True))
        return [hypotheses[index] for index in range(len(sources))]

    def _decode_batch(self, batch: list[Ids]) -> list[Hypothesis]:
        token_format, search = self._record.token_format, self._search
        rows = [torch.tensor(ids, device=self._device) for ids in batch]
        inputs = {
            "input_ids": pad_sequence(rows, batch_first=True, padding_value=token_format.pad_id),
            "attention_mask": pad_sequence(list(map(torch.ones_like, rows)), batch_first=True),
        }
        prompt_length = len(token_format.decoder_prompt)
        prompts = torch.tensor([token_format.decoder_prompt] * len(batch), device=self._device)
        sampling = {"do_sample": True, "top_k": search.sample_from}
        sequences = self._model.generate(
            **inputs,
            decoder_input_ids=prompts,
            generation_config=transformers.GenerationConfig(
                num_beams=search.beam,
                min_new_tokens=1,
                max_length=prompt_length + self._record.limit_length(get_length_limit(batch[-1])),
                decoder_start_token_id=token_format.decoder_prompt[0],
                eos_token_id=token_format.eos_id,
                pad_token_id=token_format.pad_id,
                suppress_tokens=token_format.suppressed_ids or None,
                **({} if search.sample_from is None else sampling),
            ),
        )  # [sentences, length]

        # `generate` gives no score for greedy search, and only a truncated one for top-k.
        logits = self._model(**inputs, decoder_input_ids=sequences[:, :-1], use_cache=False).logits
        logits[:, :, token_format.suppressed_ids] = -torch.inf
        logits[:, prompt_length - 1, token_format.eos_id] = -torch.inf
        hypotheses = []
        for sentence_logits, labels in zip(
            logits[:, prompt_length - 1 :], sequences[:, prompt_length:], strict=True
        ):
            ids = labels.tolist()
            length = ids.index(token_format.eos_id) if token_format.eos_id in ids else len(ids)
            loss = torch.nn.functional.cross_entropy(
                sentence_logits[: length + 1].float(), labels[: length + 1]
            )
            hypotheses.append(Hypothesis(ids[:length], -float(loss)))
        return hypotheses
