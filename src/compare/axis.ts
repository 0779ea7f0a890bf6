// One comparison on one axis, data or time.
import { mean } from "../arrays.js";
import { auc, type Curve, firstCrossing, gainOf, horizonOf, lossAt, meanCurve, stableCrossover } from "./curve.js";
import {
  type Interval,
  pairedBootstrap,
  tInterval,
  unpairedBootstrap,
  type Verdict,
  verdictOf,
  welchInterval,
} from "./intervals.js";
import type { Matched } from "./throughput.js";

export interface AxisResult {
  /** The mean gain in AUC, as a fraction. Null if no runs survived to be compared. */
  gain: number | null;
  /** One for each matched seed. */
  gains: number[];
  /** The t interval, which decides the verdict. */
  interval: Interval | null;
  bootstrap: Interval | null;
  /** Of the two mean curves. */
  crossover: number | null;
  verdict: Verdict;
  /** The shortest of the pairs' horizons. */
  horizon: number | null;
  /** The mean gain in loss at each pair's horizon. Null if a reference's loss is 0 there. */
  finalLossGain: number | null;
  /** The mean budget at which each side first reached the target loss. Null unless all its runs did. */
  toTarget: { reference: number | null; alternative: number | null };
}

export const NOTHING_SURVIVED: AxisResult = {
  gain: null,
  gains: [],
  interval: null,
  bootstrap: null,
  crossover: null,
  verdict: "inconclusive",
  horizon: null,
  finalLossGain: null,
  toTarget: { reference: null, alternative: null },
};

export function compareOnAxis(groups: Matched[], paired: boolean, target: number): AxisResult {
  const measureAll = (measure: (curve: Curve, horizon: number) => number): number[][][] =>
    groups.map(({ reference, alternative }) => {
      const horizon = horizonOf([...reference, ...alternative]);
      return [reference, alternative].map((curves) => curves.map((curve) => measure(curve, horizon)));
    });
  const gainsOf = (values: number[][][]): number[] => values.map(([theirs, ours]) => gainOf(mean(theirs), mean(ours)));
  const [aucs, finalLosses] = [measureAll(auc), measureAll(lossAt)];
  const gains = gainsOf(aucs);
  const interval = paired ? tInterval(gains) : welchInterval(aucs[0][0], aucs[0][1]);

  const [reference, alternative] = [
    groups.flatMap((each) => each.reference),
    groups.flatMap((each) => each.alternative),
  ];
  const toTarget = (curves: Curve[]): number | null => {
    const budget = mean(curves.map((curve) => firstCrossing(curve, target) ?? NaN));
    return Number.isNaN(budget) ? null : budget;
  };
  return {
    gain: mean(gains),
    gains: paired ? gains : [],
    interval,
    bootstrap: paired ? pairedBootstrap(gains) : unpairedBootstrap(aucs[0][0], aucs[0][1]),
    crossover: stableCrossover(meanCurve(reference), meanCurve(alternative)),
    verdict: verdictOf(interval),
    horizon: horizonOf([...reference, ...alternative]),
    finalLossGain: finalLosses.some(([theirs]) => mean(theirs) === 0) ? null : mean(gainsOf(finalLosses)),
    toTarget: { reference: toTarget(reference), alternative: toTarget(alternative) },
  };
}
