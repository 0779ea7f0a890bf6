// Loss against a budget: linear between points, the first loss carried back to 0, and nothing past the last point.
import { InputError } from "../errors.js";

type Numbers = readonly number[] | Float64Array;

export interface Curve {
  /** Data or seconds spent, rising strictly from 0 or above. */
  budgets: Numbers;
  losses: Numbers;
}

/** An alternative must be this far below the reference to have crossed over. */
const CROSSOVER_MARGIN = 0.01;

export function checkFinite(values: Numbers, what: string): void {
  if (values.length === 0) throw new InputError(`There are no ${what}.`);
  for (let index = 0; index < values.length; index++) {
    if (!Number.isFinite(values[index]))
      throw new InputError(`The ${what} must be finite numbers, but number ${index} is ${values[index]}.`);
  }
}

function checkCurve({ budgets, losses }: Curve): void {
  if (budgets.length !== losses.length) throw new InputError("A curve needs as many losses as budgets.");
  checkFinite(budgets, "budgets");
  checkFinite(losses, "losses");
  for (let index = 0; index < budgets.length; index++) {
    if (index === 0 ? budgets[0] >= 0 : budgets[index] > budgets[index - 1]) continue;
    throw new InputError(`Budgets must rise strictly from 0 or above, but ${budgets[index]} does not.`);
  }
}

function checkMeasured(curve: Curve, budget: number): void {
  checkCurve(curve);
  if (budget >= 0 && budget <= horizonOf([curve])) return;
  throw new InputError(`Budget ${budget} is outside what was measured, which ends at ${horizonOf([curve])}.`);
}

/** The largest budget that all the curves reach. */
export function horizonOf(curves: readonly Curve[]): number {
  return curves.reduce((least, { budgets }) => Math.min(least, budgets[budgets.length - 1]), Infinity);
}

/** The loss at `budget`, where `next` is the first point that is not before it. */
function between(budgets: Numbers, losses: Numbers, next: number, budget: number): number {
  if (next === 0 || budgets[next] === budget) return losses[next];
  const share = (budget - budgets[next - 1]) / (budgets[next] - budgets[next - 1]);
  return losses[next - 1] + share * (losses[next] - losses[next - 1]);
}

export function lossAt(curve: Curve, budget: number): number {
  checkMeasured(curve, budget);
  return between(
    curve.budgets,
    curve.losses,
    curve.budgets.findIndex((each) => each >= budget),
    budget,
  );
}

/** The mean loss from budget 0 to `horizon`, which by default is the curve's last point. */
export function auc(curve: Curve, horizon: number = horizonOf([curve])): number {
  const last = lossAt(curve, horizon);
  if (horizon === 0) throw new InputError("An AUC needs a horizon above 0.");
  const { budgets, losses } = curve;
  let [area, budget, loss] = [0, 0, losses[0]];
  for (let index = 0; budgets[index] < horizon; index++) {
    area += ((budgets[index] - budget) * (loss + losses[index])) / 2;
    budget = budgets[index];
    loss = losses[index];
  }
  return (area + ((horizon - budget) * (loss + last)) / 2) / horizon;
}

/** 1 − alternative/reference, written so that lower still wins where losses are negative. */
export function gainOf(reference: number, alternative: number): number {
  if (reference === 0) throw new InputError("A gain is a share of the reference's loss, which here is 0.");
  return (reference - alternative) / Math.abs(reference);
}

/** The gain in AUC over `horizon`, by default the shorter curve's. Above 0, the alternative is better. */
export function aucGain(
  reference: Curve,
  alternative: Curve,
  horizon: number = horizonOf([reference, alternative]),
): number {
  return gainOf(auc(reference, horizon), auc(alternative, horizon));
}

/** The gain in loss at `horizon`, by default the shorter curve's. */
export function lossGain(
  reference: Curve,
  alternative: Curve,
  horizon: number = horizonOf([reference, alternative]),
): number {
  return gainOf(lossAt(reference, horizon), lossAt(alternative, horizon));
}

/** A weighted sum of two curves at every point that either recorded, up to the shorter one's horizon. */
function mix(a: Curve, weightOfA: number, b: Curve, weightOfB: number): Curve {
  const horizon = horizonOf([a, b]);
  const [budgets, losses] = [0, 1].map(() => new Float64Array(a.budgets.length + b.budgets.length));
  let length = 0;
  for (let inA = 0, inB = 0, budget = -1; budget < horizon; length++) {
    budget = Math.min(a.budgets[inA], b.budgets[inB]);
    budgets[length] = budget;
    losses[length] =
      weightOfA * between(a.budgets, a.losses, inA, budget) + weightOfB * between(b.budgets, b.losses, inB, budget);
    if (a.budgets[inA] === budget) inA++;
    if (b.budgets[inB] === budget) inB++;
  }
  return { budgets: budgets.subarray(0, length), losses: losses.subarray(0, length) };
}

/** Exact at every recorded point. By halves, since reading each curve at every other's points is quadratic. */
export function meanCurve(curves: readonly Curve[]): Curve {
  if (curves.length === 1) return curves[0];
  const half = curves.length >> 1;
  const weight = half / curves.length;
  return mix(meanCurve(curves.slice(0, half)), weight, meanCurve(curves.slice(half)), 1 - weight);
}

/** The first recorded budget from which the alternative stays at least 1% below the reference, or null. */
export function stableCrossover(reference: Curve, alternative: Curve): number | null {
  checkCurve(reference);
  checkCurve(alternative);
  const { budgets, losses: leads } = mix(reference, 1, alternative, -1);
  const { losses } = mix(reference, 1, alternative, 0);
  // The slack keeps a lead of exactly 1% from failing on rounding.
  const lastBehind = leads.findLastIndex(
    (lead, at) => lead <= 0 || lead < (CROSSOVER_MARGIN - 1e-12) * Math.abs(losses[at]),
  );
  return budgets[lastBehind + 1] ?? null;
}

/** The budget at which the loss first falls to `target`, or null if it never does. */
export function firstCrossing(curve: Curve, target: number): number | null {
  checkCurve(curve);
  checkFinite([target], "target losses");
  const { budgets, losses } = curve;
  const index = losses.findIndex((loss) => loss <= target);
  // Before its first point a run was not seen to be there, so that point counts as the crossing.
  if (index <= 0) return index === 0 ? budgets[0] : null;
  const share = (target - losses[index]) / (losses[index - 1] - losses[index]);
  return budgets[index] - share * (budgets[index] - budgets[index - 1]);
}
