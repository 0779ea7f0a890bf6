// BMuon's one budget, shared by the hidden channels of all MLPs.

/** The least that a channel can hold. */
export const ALLOCATION_FLOOR = 1e-6;
/** The budget is shared out anew at every step that is a multiple of this. */
export const ALLOCATION_INTERVAL = 5;

/** K at `step`: falls linearly from every channel to the share `keep`. */
export function budgetAt(step: number, channels: number, keep: number, annealSteps: number): number {
  return step >= annealSteps ? channels * keep : channels * (1 - (1 - keep) * (step / annealSteps));
}

/** The μ in [floor, 1] with Σμ = budget that maximises Σ score·√μ. Negative scores count as zero. */
export function allocate(scores: readonly number[], budget: number): number[] {
  if (budget >= scores.length) return scores.map(() => 1);
  const positive = scores.filter((score) => score > 0).length;
  const shareOfRest = (budget - positive) / (scores.length - positive);
  if (shareOfRest >= ALLOCATION_FLOOR) return scores.map((score) => (score > 0 ? 1 : shareOfRest));

  // μ = clip(level·score²) with one level for all, found by bisection in log space.
  const highest = scores.reduce((a, b) => Math.max(a, b), 0);
  const demands = Float64Array.from(scores, (score) => (score > 0 ? Math.max((score / highest) ** 2, 1e-300) : 0));
  const share = (demand: number, level: number): number => Math.min(1, Math.max(ALLOCATION_FLOOR, level * demand));
  let [low, high] = [Math.log(ALLOCATION_FLOOR), Math.log(1e300)];
  for (let round = 0; round < 60; round++) {
    const middle = (low + high) / 2;
    const level = Math.exp(middle);
    let spent = 0;
    for (let index = 0; index < demands.length; index++) spent += share(demands[index], level);
    if (spent > budget) high = middle;
    else low = middle;
  }
  const level = Math.exp(low);
  return Array.from(demands, (demand) => share(demand, level));
}
