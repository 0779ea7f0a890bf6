// Measures of size for optimizers, which never differentiate them.
import { emit, scalar, type Tensor } from "../tensor.js";

export function sumOfMagnitudes(x: Tensor): Tensor {
  return emit("ReduceL1", [x], [], { keepdims: 0 });
}

export function sumOfSquares(x: Tensor): Tensor {
  return emit("ReduceSumSquare", [x], [], { keepdims: 0 });
}

export function atLeast(x: Tensor, floor: number): Tensor {
  return emit("Max", [x, scalar(floor)], x.shape);
}
