// Stacks of matrices, for coarse ops and optimizers. Nothing differentiates through these.
import { sum } from "../../arrays.js";
import { emit, emitAll, type Tensor } from "../tensor.js";

export function concat(parts: Tensor[], axis: number): Tensor {
  if (parts.length === 1) return parts[0];
  return emit("Concat", parts, parts[0].shape.with(axis, sum(parts.map(({ shape }) => shape[axis]))), { axis });
}

/** Into `count` equal parts. */
export function split(whole: Tensor, axis: number, count: number): Tensor[] {
  if (count === 1) return [whole];
  const shapes = Array(count).fill(whole.shape.with(axis, whole.shape[axis] / count));
  return emitAll("Split", [whole], shapes, { axis, num_outputs: count });
}

/** Transposes each matrix. */
export function flip(stack: Tensor): Tensor {
  const rank = stack.shape.length;
  return stack.transpose([...Array(rank - 2).keys(), rank - 1, rank - 2]);
}

/** Matrix by matrix. The runtime folds a `flip` before this, and a constant factor after it, into the product. */
export function stackedMatmul(a: Tensor, b: Tensor): Tensor {
  return emit("MatMul", [a, b], a.shape.with(-1, b.shape[b.shape.length - 1]));
}
