// Polar(UΣVᵀ) = UVᵀ by Newton–Schulz iteration: X ← aX + (bA + cA²)X, with A = XXᵀ.
import { matmul } from "../graph/ops/matmul.js";
import { atLeast, sumOfMagnitudes, sumOfSquares } from "../graph/ops/norms.js";
import { emit, integers, scalar, type Tensor } from "../graph/tensor.js";

export const POLAR_METHODS = ["fast", "classic", "exact"] as const;
export type PolarMethod = (typeof POLAR_METHODS)[number];

type Coefficients = readonly [a: number, b: number, c: number];

/** Muon's polynomial: lifts small singular values quickly, and leaves them near 1 without converging. */
const LIFT: Coefficients = [3.4445, -4.775, 2.0315];
/** Converges to 1 at third order. */
const SETTLE: Coefficients = [15 / 8, -10 / 8, 3 / 8];

const CLASSIC: Coefficients[] = Array(5).fill(LIFT);
/** Converges for singular values down to about 1e-5 of the Frobenius norm. */
const EXACT: Coefficients[] = [...Array(9).fill(LIFT), ...Array(4).fill(SETTLE)];

/** The ratio of sides above which the Gram form needs fewer multiplications. */
const GRAM_ASPECT = 1.5;
/** Keeps a zero matrix from dividing by zero, and is below any norm that float32 holds accurately. */
const TINY = 1e-37;

export function polar(matrix: Tensor, method: PolarMethod): Tensor {
  const steps = method === "exact" ? EXACT : CLASSIC;
  const aspect = Math.max(...matrix.shape) / Math.min(...matrix.shape);
  // Rounding error grows while the Gram matrix is carried along, so it is rebuilt from X after step two.
  const stretches =
    method !== "exact" && aspect > GRAM_ASPECT ? [steps.slice(0, 2), steps.slice(2)] : steps.map((step) => [step]);
  return stretches.reduce(iterate, normalised(matrix));
}

/** Unit Frobenius norm. The first division brings any scale to where squares neither vanish nor overflow. */
function normalised(matrix: Tensor): Tensor {
  const tamed = matrix.div(atLeast(sumOfMagnitudes(matrix), TINY));
  return tamed.div(atLeast(sumOfSquares(tamed).sqrt(), TINY));
}

/** Several steps on the short side's Gram matrix R alone: Z = aI + bR + cR², Q ← ZQ, R ← ZRZ, and last QX. */
function iterate(x: Tensor, steps: Coefficients[]): Tensor {
  const tall = x.shape[0] > x.shape[1];
  let gram = matmul(x, x, { transposeA: tall, transposeB: !tall });
  const factors = steps.map(([a, b, c]) => {
    const z = plusIdentity(matmul(gram, gram, { scale: c, plus: gram, plusScale: b }), a);
    gram = matmul(matmul(z, gram), z);
    return z;
  });
  const q = factors.reduce((product, z) => matmul(z, product));
  return tall ? matmul(x, q, { transposeB: true }) : matmul(q, x);
}

function plusIdentity(square: Tensor, multiple: number): Tensor {
  const [side] = square.shape;
  const diagonal = integers(Array.from({ length: side }, (_, index) => index)).reshape([side, 1]);
  const inputs = [square, diagonal, scalar(multiple).expand([side, 1])];
  return emit("ScatterElements", inputs, square.shape, { axis: 1, reduction: "add" });
}
