import { type Named, type NdArray, sum } from "../arrays.js";
import { placeholder } from "../graph/tensor.js";
import { type GptConfig, gpt } from "../models/gpt.js";
import { randomStream } from "../random.js";
import type { Device } from "../runtime/device.js";
import { compile, placeholdersLike } from "../runtime/program.js";

export interface Sampling {
  tokens: number;
  /** 0 always takes the likeliest token. */
  temperature: number;
  /** Draws among this many of the likeliest. Default: all. */
  topK?: number;
  seed: number;
}

/** Continues `prompt`, yielding text as each character is completed. No prompt means the start of a line. */
export async function* generate(
  device: Device,
  { config, params }: { config: GptConfig; params: Named<NdArray> },
  prompt: string,
  sampling: Sampling,
): AsyncGenerator<string> {
  const { context, vocabulary } = config;
  const inputs = { params: placeholdersLike(params), text: { window: placeholder([1, context], "int32") } };
  const program = await compile(device, inputs, {
    next: { logits: gpt(config).logits(inputs.params, inputs.text.window) },
  });
  const random = randomStream(sampling.seed, "generate");
  const decoder = new TextDecoder();
  const recent = [...new TextEncoder().encode(prompt || "\n").subarray(-context)];
  const window = { shape: [1, context], data: new Int32Array(context) };
  try {
    for (let count = 0; count < sampling.tokens; count++) {
      window.data.set(recent);
      const { next } = await program.run({ params, text: { window } });
      const logits = next.logits.data.subarray((recent.length - 1) * vocabulary, recent.length * vocabulary);
      const token = sample(logits, sampling, random.uniform());
      if (recent.push(token) > context) recent.shift();
      yield decoder.decode(Uint8Array.of(token), { stream: true });
    }
  } finally {
    await program.dispose();
  }
}

/** The token at `quantile`, in [0, 1), of the distribution that the logits give. */
export function sample(logits: Float32Array, { temperature, topK }: Sampling, quantile: number): number {
  const ranked = [...logits.keys()].sort((a, b) => logits[b] - logits[a]).slice(0, topK);
  if (temperature === 0) return ranked[0];
  const weights = ranked.map((token) => Math.exp((logits[token] - logits[ranked[0]]) / temperature));
  let remaining = quantile * sum(weights);
  for (const [rank, weight] of weights.entries()) {
    remaining -= weight;
    if (remaining < 0) return ranked[rank];
  }
  return ranked[0];
}
