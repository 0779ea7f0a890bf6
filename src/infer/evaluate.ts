import { type Named, type NdArray, sum } from "../arrays.js";
import { evaluationWindows, toBatch } from "../data/batches.js";
import { type GptConfig, gpt } from "../models/gpt.js";
import { lossGraph } from "../models/loss.js";
import type { Device } from "../runtime/device.js";
import { compile } from "../runtime/program.js";

const TOKENS_PER_BATCH = 1024;

export interface Evaluation {
  /** Mean cross-entropy, in nats a token. */
  loss: number;
  /** How many were predicted. */
  tokens: number;
}

export interface Evaluator {
  evaluate(params: Named<NdArray>, passages: Uint8Array[]): Promise<Evaluation>;
  dispose(): Promise<void>;
}

export async function createEvaluator(device: Device, config: GptConfig): Promise<Evaluator> {
  const { context } = config;
  const shape = { batch: Math.max(1, Math.floor(TOKENS_PER_BATCH / context)), context };
  const { inputs, losses } = lossGraph(gpt(config), shape.batch, context);
  const program = await compile(device, inputs, { each: { losses } });
  return {
    async evaluate(params, passages) {
      let [total, tokens] = [0, 0];
      for (const windows of evaluationWindows(passages, shape)) {
        const { each } = await program.run({ params, batch: toBatch(windows, shape) });
        windows.forEach(({ length }, row) => {
          total += sum(each.losses.data.subarray(row * context, row * context + length - 1));
          tokens += length - 1;
        });
      }
      return { loss: total / tokens, tokens };
    },
    dispose: program.dispose,
  };
}

export async function evaluate(
  device: Device,
  { config, params }: { config: GptConfig; params: Named<NdArray> },
  passages: Uint8Array[],
): Promise<Evaluation> {
  const evaluator = await createEvaluator(device, config);
  return evaluator.evaluate(params, passages).finally(evaluator.dispose);
}
