import type { Named } from "../arrays.js";
import { crossEntropy } from "../graph/ops/cross-entropy.js";
import { placeholder, type Tensor } from "../graph/tensor.js";
import { placeholdersLike } from "../runtime/program.js";
import type { Model } from "./model.js";

export type LossInputs = { params: Named<Tensor>; batch: Named<Tensor> };

/** The graph from parameters and a batch to the loss at each position, `[batch·context, 1]`. */
export function lossGraph(model: Model, batch: number, context: number): { inputs: LossInputs; losses: Tensor } {
  const params = placeholdersLike(model.parameters);
  const [inputs, targets] = [placeholder([batch, context], "int32"), placeholder([batch, context], "int32")];
  return {
    inputs: { params, batch: { inputs, targets } },
    losses: crossEntropy(model.logits(params, inputs), targets),
  };
}
