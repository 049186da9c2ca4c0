"""Cases for scripts/sequence and the losses made of them, from torchmetrics."""

import numpy as np
import torch
from derived import LossCases
from torchmetrics.functional import audio, text

ROWS = 7


def add_waves(cases: LossCases) -> None:
    y = cases.normal(ROWS, 2, 5) + 1
    y, p = y.round(3), (0.7 * y + cases.normal(ROWS, 2, 5, scale=0.4)).round(3)
    weight = cases.weights(ROWS)
    for metric, score, settings in (
        ("snr", audio.signal_noise_ratio, {}),
        ("snr(zero_mean=true)", audio.signal_noise_ratio, {"zero_mean": True}),
        ("si_sdr", audio.scale_invariant_signal_distortion_ratio, {}),
        ("si_sdr(zero_mean=true)", audio.scale_invariant_signal_noise_ratio, {}),
    ):
        each = score(torch.tensor(p), torch.tensor(y), **settings).mean(1)
        dtype = np.float32 if "zero_mean" in metric else np.float64
        inputs = {"y_true": y.astype(dtype), "y_pred": p.astype(dtype), "sample_weight": weight}
        cases.add(
            metric, f"torchmetrics {score.__name__}", np.average(each, weights=weight), **inputs
        )
    cases.derive(
        "si_sdr_loss(zero_mean=true)",
        "minus torchmetrics scale_invariant_signal_noise_ratio",
        lambda y, p: -audio.scale_invariant_signal_noise_ratio(p, y),
        y_true=y[:, 0],
        y_pred=p[:, 0],
    )


def add_perplexity(cases: LossCases) -> None:
    tokens, chances = cases.ids(4, ROWS, 3), cases.distributions(ROWS, 3, 5)
    weight = cases.weights(ROWS)
    y, p = (torch.tensor(x.repeat(weight.astype(int), 0)) for x in (tokens, np.log(chances)))
    for metric, scores, ignored in (
        ("perplexity", chances, None),
        ("perplexity(from_logits=true, ignore_index=0)", np.log(chances).astype(np.float32), 0),
        ("perplexity(log_input=true, axis=1)", np.log(chances).swapaxes(1, 2), None),
    ):
        inputs = {"y_true": tokens, "y_pred": scores, "sample_weight": weight}
        cases.add(metric, "torchmetrics perplexity", text.perplexity(p, y, ignored), **inputs)


def add_error_rates(cases: LossCases) -> None:
    for widths, dtype in (((5, 8), np.int64), ((70, 66), np.float32), ((1, 3), np.uint8)):
        y, p = (cases.ids(4, ROWS, width) for width in widths)
        y[0], p[1], y[2:4] = 0, 0, 1
        weight = cases.weights(ROWS)
        truth, guess = (
            [
                "".join(str(token) for token in row if token)
                for row in x.repeat(weight.astype(int), 0)
            ]
            for x in (y, p)
        )
        inputs = {"y_true": y.astype(dtype), "y_pred": p.astype(dtype), "sample_weight": weight}
        rate, source = (text.char_error_rate(guess, truth), "torchmetrics char_error_rate")
        cases.add("token_error_rate(pad=0)", source, rate, tolerance=1e-6, **inputs)


def generate(seed: int) -> LossCases:
    cases = LossCases("sequence", seed)
    for add in (add_waves, add_perplexity, add_error_rates):
        add(cases)
    return cases


if __name__ == "__main__":
    generate(1).write()
