// Student's t. Libraries that are as exact take longer to load than a whole comparison takes to run.

/** The hypergeometric series ₂F₁(top, 1; bottom; x), whose terms are all positive. */
function series(top: number, bottom: number, x: number): number {
  let total = 1;
  for (let term = 1, index = 0; term > total * 1e-17; index++) {
    term *= (x * (top + index)) / (bottom + index);
    total += term;
  }
  return total;
}

/** P(|T| > t): an incomplete beta function. Its two tails share a factor, which cancels with the gamma functions. */
function twoSidedTail(t: number, freedom: number): number {
  const [a, b] = [freedom / 2, 1 / 2];
  const outside = series(a + b, a + 1, freedom / (freedom + t * t)) / a;
  const inside = series(a + b, b + 1, (t * t) / (freedom + t * t)) / b;
  return outside / (outside + inside);
}

/** The t that 5% of |T| exceed, for 1 or more degrees of freedom, whole or not. */
export function criticalT(freedom: number): number {
  let [low, high] = [1.9, 13];
  for (let round = 0; round < 52; round++) {
    const middle = (low + high) / 2;
    if (twoSidedTail(middle, freedom) > 0.05) low = middle;
    else high = middle;
  }
  return (low + high) / 2;
}
