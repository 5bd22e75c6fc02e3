"""Tokens a second at size small: `xylograph pretrain` beside the stock Trainer, on one model and text.

Usage: pretrain_speed.py [CORPUS [LANGUAGE]]. Only tokens of text count, and only time spent in steps.
"""

import sys
import time
from itertools import chain, islice
from tempfile import TemporaryDirectory

import torch
import transformers as hf

import xylograph
from xylograph.core.corpus import Corpus
from xylograph.models.device import best_device, has_bf16

STEPS, ROWS, LENGTH = 30, 64, 64
BF16 = has_bf16(best_device().type)


class Stopwatch(hf.TrainerCallback):
    def on_train_begin(self, *arguments, **keys):
        self.began = time.perf_counter()

    def on_step_end(self, *arguments, **keys):
        self.seconds = time.perf_counter() - self.began


def stock_speed(folder, tokenizer, rows):
    """One epoch over exactly STEPS batches, with the Trainer's and BERT's defaults."""
    rows = list(islice(rows, STEPS * ROWS))
    framed = [{"input_ids": [tokenizer.cls_token_id, *row, tokenizer.sep_token_id]} for row in rows]
    arguments = hf.TrainingArguments(
        f"{folder}/stock",
        num_train_epochs=1,
        per_device_train_batch_size=ROWS,
        bf16=BF16,
        use_cpu=not torch.cuda.is_available(),
        save_strategy="no",
        disable_tqdm=True,
        report_to="none",
    )
    model, watch = hf.BertForMaskedLM(hf.AutoConfig.from_pretrained(f"{folder}/model")), Stopwatch()
    collator = hf.DataCollatorForLanguageModeling(tokenizer)
    hf.Trainer(model, arguments, collator, framed, callbacks=[watch]).train()
    return sum(map(len, rows)) / watch.seconds


def main(corpus="runs/bo/crawl", language="bo"):
    width = LENGTH - 2
    with TemporaryDirectory() as folder:
        settings = {"size": "small", "steps": STEPS, "batch": ROWS, "length": LENGTH}
        ours = xylograph.pretrain(language=language, corpus=corpus, out=folder, **settings)[
            "tokens_per_second"
        ]
        tokenizer = hf.AutoTokenizer.from_pretrained(f"{folder}/model")

        def lines():
            for text in Corpus([corpus]).texts():
                yield from filter(
                    None, tokenizer(text.split("\n"), add_special_tokens=False, verbose=False).input_ids
                )

        tokens = chain.from_iterable(lines())
        stock = {
            "texts packed into full rows": stock_speed(
                folder, tokenizer, iter(lambda: list(islice(tokens, width)), [])
            ),
            "a line a row, padded": stock_speed(folder, tokenizer, (line[:width] for line in lines())),
        }
    print(f"{best_device()}, {'bf16' if BF16 else 'fp32'}, {torch.get_num_threads()} threads")
    print(f"xylograph: {ours:,.0f} tokens/s")
    for way, speed in stock.items():
        print(f"Trainer, {way}: {speed:,.0f} tokens/s; xylograph is {ours / speed:.1f} times as fast")


if __name__ == "__main__":
    main(*sys.argv[1:])
