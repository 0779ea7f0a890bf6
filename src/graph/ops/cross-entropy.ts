import { emit, scalar, type Tensor } from "../tensor.js";

/** The loss in nats `[n, 1]` of each row of `logits` `[n, classes]`, given its class in `targets` `[n]`. */
export function crossEntropy(logits: Tensor, targets: Tensor): Tensor {
  const column = targets.reshape([targets.size, 1]);
  const logProbabilities = emit("LogSoftmax", [logits], logits.shape);
  const losses = emit("GatherElements", [logProbabilities, column], column.shape, { axis: 1 }).mul(-1);
  return losses.derive([logits], (gradient) => {
    // Probabilities less one at each target, without building the one-hot matrix.
    const inputs = [emit("Exp", [logProbabilities], logits.shape), column, scalar(-1).expand(column.shape)];
    return [emit("ScatterElements", inputs, logits.shape, { axis: 1, reduction: "add" }).mul(gradient)];
  });
}
