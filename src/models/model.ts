// What a model declares. Routing, BMuon and cutting read this, and know no model by name.
import { filled, mapNamed, type Named, type NdArray, type Shape, sizeOf, sum } from "../arrays.js";
import type { Tensor } from "../graph/tensor.js";
import type { Mlp } from "../optim/options.js";
import { randomStream } from "../random.js";

export interface Parameter {
  shape: Shape;
  role: "embedding" | "attention" | "mlp" | "norm";
  init: { value: number } | { deviation: number };
}

export interface Model {
  /** A tied tensor is declared once. */
  parameters: Named<Parameter>;
  mlps: Mlp[];
  /** From tokens `[batch, length]` to the next token's logits `[batch·length, vocabulary]`. */
  logits(params: Named<Tensor>, tokens: Tensor): Tensor;
}

export function parameterCount(params: Named<{ shape: Shape }>): number {
  return sum(Object.values(params).map(({ shape }) => sizeOf(shape)));
}

/** Each tensor's values depend on the seed and its own name and shape, and on nothing else. */
export function initialParams(model: Model, seed: number): Named<NdArray> {
  return mapNamed(model.parameters, ({ shape, init }, name) => {
    if ("value" in init) return filled(shape, init.value);
    const random = randomStream(seed, `init/${name}`);
    const range = init.deviation * Math.sqrt(12);
    const array = filled(shape, 0);
    for (let index = 0; index < array.data.length; index++) array.data[index] = (random.uniform() - 0.5) * range;
    return array;
  });
}
