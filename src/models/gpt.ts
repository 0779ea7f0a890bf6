// A pre-norm transformer with learned positions, fused QKV, GELU MLPs and a head tied to the embedding.
import * as z from "zod";
import type { Named } from "../arrays.js";
import { attention, causalMask } from "../graph/ops/attention.js";
import { embedding } from "../graph/ops/embedding.js";
import { geluMlp } from "../graph/ops/gelu-mlp.js";
import { layerNorm } from "../graph/ops/layer-norm.js";
import { linear } from "../graph/ops/matmul.js";
import type { Tensor } from "../graph/tensor.js";
import type { Model, Parameter } from "./model.js";

export const GPT_LIMITS = { context: 16_384, width: 16_384, hidden: 131_072, layers: 256 };

// Large embeddings keep AdamW from stalling early. A small last gain keeps the tied head's first logits near zero.
const EMBEDDING_GAIN = 2;
const FINAL_NORM_GAIN = 0.25;

const size = z.int().positive();

export const gptSchema = z
  .object({
    type: z.literal("gpt"),
    vocabulary: size,
    context: size.max(GPT_LIMITS.context),
    width: size.max(GPT_LIMITS.width),
    heads: size,
    /** The MLP width of each layer. */
    hiddenWidths: z.array(size.max(GPT_LIMITS.hidden)).min(1).max(GPT_LIMITS.layers),
  })
  .refine(({ width, heads }) => width % heads === 0, { path: ["heads"], error: "must divide the width" });

export type GptConfig = z.output<typeof gptSchema>;

export function gpt(config: GptConfig): Model {
  const { vocabulary, context, width, heads, hiddenWidths } = config;
  const blocks = hiddenWidths.map((_, layer) => `blocks.${layer}`);
  const norm = (name: string, gain = 1): Named<Parameter> => ({
    [`${name}.gain`]: { shape: [width], role: "norm", init: { value: gain } },
    [`${name}.bias`]: { shape: [width], role: "norm", init: { value: 0 } },
  });
  const matrix = (role: Parameter["role"], rows: number, columns: number, gain: number): Parameter => ({
    shape: [rows, columns],
    role,
    init: { deviation: gain / Math.sqrt(columns) },
  });
  // What writes to the residual stream starts smaller, so that depth does not swamp the embeddings.
  const residualGain = 1 / Math.sqrt(2 * blocks.length);

  const parameters: Named<Parameter> = {
    tokens: matrix("embedding", vocabulary, width, EMBEDDING_GAIN),
    positions: matrix("embedding", context, width, EMBEDDING_GAIN),
    ...norm("norm", FINAL_NORM_GAIN),
  };
  blocks.forEach((block, layer) => {
    Object.assign(parameters, norm(`${block}.attention.norm`), norm(`${block}.mlp.norm`), {
      [`${block}.attention.qkv`]: matrix("attention", 3 * width, width, 1),
      [`${block}.attention.out`]: matrix("attention", width, width, residualGain),
      [`${block}.mlp.up`]: matrix("mlp", hiddenWidths[layer], width, 1),
      [`${block}.mlp.down`]: matrix("mlp", width, hiddenWidths[layer], residualGain),
    });
  });

  return {
    parameters,
    mlps: blocks.map((block) => ({ rows: [`${block}.mlp.up`], columns: [`${block}.mlp.down`], biases: [] })),
    logits(params, tokens) {
      const [batch, length] = tokens.shape;
      const normalised = (x: Tensor, name: string): Tensor =>
        layerNorm(x, params[`${name}.gain`], params[`${name}.bias`]);
      const mask = causalMask(length);
      const embedded = embedding(params.tokens, tokens.reshape([tokens.size])).reshape([batch, length, width]);
      let x = embedded.add(params.positions).reshape([tokens.size, width]);
      for (const block of blocks) {
        const qkv = linear(normalised(x, `${block}.attention.norm`), params[`${block}.attention.qkv`]);
        x = linear(attention(qkv, heads, mask), params[`${block}.attention.out`], x);
        x = geluMlp(normalised(x, `${block}.mlp.norm`), params[`${block}.mlp.up`], params[`${block}.mlp.down`], x);
      }
      return linear(normalised(x, "norm"), params.tokens);
    },
  };
}
