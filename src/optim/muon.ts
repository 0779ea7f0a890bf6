// Muon (Jordan et al., 2024): W ← (1 − lr·decay)·W − lr·s·Polar(M).
import { type Shape, sizeOf } from "../arrays.js";
import type { Tensor } from "../graph/tensor.js";
import type { MuonSpec } from "./options.js";

/** `[out, in]`: a convolution kernel counts as the matrix that it flattens to. */
export function matrixShape([rows, ...rest]: Shape): [number, number] {
  return [rows, sizeOf(rest)];
}

export function shapeScale(rule: MuonSpec["shapeScale"], shape: Shape): number {
  const [rows, columns] = matrixShape(shape);
  if (rule === "aspect") return Math.sqrt(Math.max(1, rows / columns));
  return rule === "rms" ? 0.2 * Math.sqrt(Math.max(rows, columns)) : 1;
}

/** Nesterov momentum: B ← βB + G and M = G + βB. The state is βB, which saves a pass over each matrix. */
export function nesterov(gradient: Tensor, carried: Tensor, beta: number): { momentum: Tensor; carried: Tensor } {
  const next = carried.add(gradient).mul(beta);
  return { momentum: gradient.add(next).reshape(matrixShape(gradient.shape)), carried: next };
}
