import { emit, scalar, type Tensor } from "../tensor.js";
import { matmul } from "./matmul.js";

/**
 * `residual + GELU(x·upᵀ)·downᵀ` with the exact GELU. One op, so that GELU's constants ride on the matrix products:
 * with u = h/√2, GELU(h) = u·(1 + erf u)/√2.
 */
export function geluMlp(x: Tensor, up: Tensor, down: Tensor, residual: Tensor): Tensor {
  const scale = Math.SQRT1_2;
  const u = matmul(x, up, { transposeB: true, scale });
  const gate = emit("Erf", [u], u.shape).add(1);
  const activation = u.mul(gate).derive([u], (gradient) => {
    // erf′(u) = (2/√π)·exp(−u²), with the factor moved into the exponent.
    const slope = emit("Exp", [scalar(Math.log(2 / Math.sqrt(Math.PI))).sub(u.mul(u))], u.shape);
    return [slope.mul(u).add(gate).mul(gradient)];
  });
  return matmul(activation, down, { transposeB: true, scale, plus: residual });
}
