import { mean } from "../arrays.js";
import { auc, type Curve, checkFinite, gainOf, horizonOf } from "./curve.js";
import type { Point } from "./run.js";

/** What a run had spent at its last point. */
interface Spent {
  data: number;
  seconds: number;
}

/** The alternative's mean data a second over the reference's. */
export function throughputRatio(reference: readonly Spent[], alternative: readonly Spent[]): number {
  const [slow, fast] = [reference, alternative].map((runs) => runs.map(({ data, seconds }) => data / seconds));
  checkFinite([...slow, ...fast], "throughputs");
  return mean(fast) / mean(slow);
}

/** The optimizer's mean share of the clock, from each run's last point. Null unless every run logs both. */
export function optimizerShare(lastPoints: readonly Pick<Point, "seconds" | "optimizerSeconds">[]): number | null {
  const share = mean(lastPoints.map(({ seconds, optimizerSeconds }) => (optimizerSeconds ?? NaN) / (seconds ?? NaN)));
  return Number.isFinite(share) ? share : null;
}

/** Runs that are set against each other over one horizon: a matched pair, or all the unpaired runs. */
export type Matched = { reference: Curve[]; alternative: Curve[] };

const MAX_SPEEDUP = 1024;

/** How many times faster the alternative would have to run for its mean gain on these time curves to reach 0. */
export function breakEvenSpeedup(groups: readonly Matched[]): number | null {
  const gainAt = (speedup: number): number =>
    mean(
      groups.map(({ reference, alternative }) => {
        const horizon = Math.min(horizonOf(reference), horizonOf(alternative) / speedup);
        const ownHorizon = Math.min(horizon * speedup, horizonOf(alternative));
        const theirs = mean(reference.map((curve) => auc(curve, horizon)));
        return gainOf(theirs, mean(alternative.map((curve) => auc(curve, ownHorizon))));
      }),
    );
  if (gainAt(1) >= 0) return 1;
  let high = 2;
  for (; gainAt(high) < 0; high *= 2) if (high >= MAX_SPEEDUP) return null;
  let low = high / 2;
  while (high - low > 1e-6 * high) {
    const middle = (low + high) / 2;
    if (gainAt(middle) < 0) low = middle;
    else high = middle;
  }
  return high;
}
