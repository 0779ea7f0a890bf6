// AdamW (Loshchilov and Hutter, 2019).
import type { Tensor } from "../graph/tensor.js";

type Betas = readonly [number, number];

export interface Moments {
  mean: Tensor;
  square: Tensor;
}

export function nextMoments(gradient: Tensor, { mean, square }: Moments, [beta1, beta2]: Betas): Moments {
  return {
    mean: mean.mul(beta1).add(gradient.mul(1 - beta1)),
    square: square.mul(beta2).add(gradient.mul(1 - beta2).mul(gradient)),
  };
}

export function adamDirection({ mean, square }: Moments, eps: Tensor): Tensor {
  return mean.div(square.sqrt().add(eps));
}

/** Both bias corrections at `step` (from 0), moved onto two numbers so that they cost no pass over the tensors. */
export function biasCorrected(lr: number, eps: number, [beta1, beta2]: Betas, step: number): [lr: number, eps: number] {
  const root = Math.sqrt(1 - beta2 ** (step + 1));
  return [(lr * root) / (1 - beta1 ** (step + 1)), eps * root];
}
