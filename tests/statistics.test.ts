import tQuantile from "@stdlib/stats-base-dists-t-quantile";
import fc from "fast-check";
import { expect, test } from "vitest";
import { mean } from "../src/arrays.js";
import { compareStrategies } from "../src/compare/compare.js";
import { meanCurve } from "../src/compare/curve.js";
import { criticalT } from "../src/compare/student.js";
import {
  auc,
  aucGain,
  breakEvenSpeedup,
  firstCrossing,
  InputError,
  lossAt,
  lossGain,
  pairedBootstrap,
  pooledBootstrap,
  rankCandidates,
  stableCrossover,
  tInterval,
  tuningRegret,
  verdictOf,
  welchInterval,
} from "../src/index.js";
import { randomStream } from "../src/random.js";
import { largestGap } from "./numbers.js";

const curve = (budgets, loss) => ({ budgets, losses: Array.isArray(loss) ? loss : budgets.map(loss) });
const expectExact = (actual, expected) => expect(largestGap([actual].flat(), [expected].flat())).toBeLessThan(1e-12);
const anyCurve = fc
  .array(fc.tuple(fc.integer({ min: 1, max: 50 }), fc.integer({ min: 1, max: 900 })), { minLength: 1, maxLength: 12 })
  .map((steps) =>
    curve(
      steps.map((_, at) => steps.slice(0, at + 1).reduce((total, [gap]) => total + gap, 0)),
      steps.map(([, loss]) => loss / 100),
    ),
  );

test("AUC, gains and crossings of analytic curves are exact", () => {
  const reference = curve([0, 1, 2.5, 7, 10], (x) => 4 - 0.2 * x);
  const alternative = curve([0, 3, 8, 12], (x) => 4 - 0.3 * x);
  expectExact([auc(reference), auc(reference, 4), lossAt(alternative, 5)], [3, 3.6, 2.5]);
  expectExact([aucGain(reference, alternative), lossGain(reference, alternative)], [1 - 2.5 / 3, 0.5]);
  expectExact([firstCrossing(reference, 3), firstCrossing(alternative, 3)], [5, 10 / 3]);
  // The trapezoid rule overestimates x² by h²/6.
  expectExact(
    auc(
      curve(
        Array.from({ length: 101 }, (_, index) => index / 100),
        (x) => x * x,
      ),
    ),
    1 / 3 + 1e-4 / 6,
  );
  // The first loss is carried back to 0.
  expectExact(auc(curve([2, 4], [3, 1])), 2.5);
});

test("the target is reached at its first crossing, or never", () => {
  const dipping = curve([10, 20, 30, 40], [3, 1, 3, 0.5]);
  expect([2, 5, 0.1].map((target) => firstCrossing(dipping, target))).toEqual([15, 10, null]);
});

test("a crossover is the first point of either run from which a 1% lead holds to the common horizon", () => {
  const flat = curve([0, 25, 40], [100, 100, 100]);
  expect(stableCrossover(flat, curve([0, 10, 20, 30, 50, 60], [100, 90, 99.5, 90, 90, 200]))).toBe(25);
  expect(stableCrossover(flat, curve([0, 10, 40], [100, 99, 99]))).toBe(10);
  expect(stableCrossover(flat, curve([0, 10, 40], [100, 50, 99.1]))).toBe(null);
});

test("logging more often changes no AUC, and the mean curve's AUC is the mean AUC", () => {
  fc.assert(
    fc.property(fc.array(anyCurve, { minLength: 1, maxLength: 7 }), (curves) => {
      const average = meanCurve(curves);
      const horizon = average.budgets.at(-1);
      expectExact(auc(average), mean(curves.map((each) => auc(each, horizon))));
      const denser = curve(
        Array.from({ length: horizon + 1 }, (_, x) => x),
        (x) => lossAt(curves[0], x),
      );
      expectExact(aucGain(curves[0], denser), 0);
    }),
  );
});

test.each([
  () => auc(curve([0, 1], [1, NaN])),
  () => auc(curve([0, 1, 1], [3, 2, 1])),
  () => auc(curve([2, 1], [2, 1])),
  () => auc(curve([0, 1], [2, 1]), 1.5),
  () => auc(curve([], [])),
  () => lossAt(curve([0, 1], [2, 1]), NaN),
  () => aucGain(curve([0, 1], [2, 1]), curve([0, 2], [2, 1]), 2),
  () => stableCrossover(curve([0, 1], [2, 1]), curve([0, 0], [2, 1])),
  () => tInterval([0.1, NaN]),
  () => pairedBootstrap([Infinity, 1]),
  () => tuningRegret([1, NaN]),
  () => rankCandidates([{ id: "a", curve: null }]),
  () => rankCandidates(["a", "a"].map((id) => ({ id, curve: curve([1], [1]) }))),
])("the statistics reject what they cannot answer (%#)", (attempt) => {
  expect(attempt).toThrow(InputError);
});

test.each([1, 1.3, 2, 4, 7.77, 30, 999, 20_000])(
  "Student's t with %d degrees of freedom agrees with stdlib's",
  (freedom) => {
    expect(criticalT(freedom)).toBeCloseTo(tQuantile(0.975, freedom), 9);
  },
);

test("the intervals follow their definitions", () => {
  const reach = (tQuantile(0.975, 2) * 0.01) / Math.sqrt(3);
  expectExact(tInterval([0.01, 0.02, 0.03]), [0.02 - reach, 0.02 + reach]);
  // Variances of the means are 1/3 and 1, so Welch's degrees of freedom are (16/9) / (1/18 + 1).
  const welch = (tQuantile(0.975, 32 / 19) * Math.sqrt(4 / 3)) / 10;
  expect(largestGap(welchInterval([9, 10, 11], [7, 9]), [0.2 - welch, 0.2 + welch])).toBeLessThan(1e-10);
  expect([tInterval([0.5]), welchInterval([1, 2], [1]), pairedBootstrap([0.5])]).toEqual([null, null, null]);
  // Of 27 equally likely resamples, one is all lowest and one all highest: 3.7% each.
  expect(pairedBootstrap([1, 2, 6])).toEqual([1, 6]);
  // Each workload counts once, however many seeds it has.
  expect(pooledBootstrap([Array(9).fill(1), [3, 5]])).toEqual([2, 3]);
});

test.each([
  [3, 0.25],
  [5, 0.17],
  [10, 0.1],
])("on equal optimizers with %i seeds, a verdict is false 5% of the time", (seeds, bootstrapRate) => {
  const random = randomStream(seeds, "equal");
  const normal = () => Math.sqrt(-2 * Math.log(1 - random.uniform())) * Math.cos(2 * Math.PI * random.uniform());
  const runs = () =>
    Array.from({ length: seeds }, () => curve([0, 50, 100], [4, 3 + 0.02 * normal(), 2 + 0.02 * normal()]));
  const gains = () => runs().map((reference) => aucGain(reference, runs()[0]));
  const expectRate = (trials, expected, interval) => {
    const rate = mean(Array.from({ length: trials }, () => Number(verdictOf(interval()) !== "inconclusive")));
    expect(Math.abs(rate - expected)).toBeLessThan(3 * Math.sqrt((expected * (1 - expected)) / trials));
  };
  expectRate(8000, 0.05, () => tInterval(gains()));
  expectRate(400, bootstrapRate, () => pairedBootstrap(gains()));

  // And through the whole comparison.
  const side = (name) => ({
    name,
    runs: runs().map(({ budgets, losses }, seed) => ({
      name,
      seed,
      status: "ok",
      clock: null,
      stepUnit: "steps",
      dataUnit: null,
      points: budgets.map((step, index) => ({ step, loss: losses[index] })),
    })),
  });
  expectRate(400, 0.05, () => compareStrategies([side("a"), side("b")]).comparisons[0].data.interval);
});

test("regret is the mean over every order of the candidates", () => {
  expectExact(tuningRegret([3, 2.1, 4, 2, 2.5]), [0.36, 0.115, 0.04, 0.01, 0]);
  const orders = (pool) =>
    pool.length < 2
      ? [pool]
      : pool.flatMap((first, at) => orders(pool.toSpliced(at, 1)).map((rest) => [first, ...rest]));
  fc.assert(
    fc.property(fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1, maxLength: 6 }), (pool) => {
      const best = Math.min(...pool);
      expectExact(
        tuningRegret(pool),
        pool.map((_, index) => mean(orders(pool).map((order) => Math.min(...order.slice(0, index + 1)) / best - 1))),
      );
    }),
  );
  expect(tuningRegret([Infinity, 2, 3]).map((regret) => +regret.toFixed(6))).toEqual([Infinity, 0.166667, 0]);
});

test("candidates rank by AUC, then final loss, then id, and a short or failed one cannot win", () => {
  const ranking = rankCandidates([
    { id: "failed", curve: null },
    { id: "short", curve: curve([0, 1], [0.1, 0.1]) },
    { id: "flat", curve: curve([0, 2], [2, 2]) },
    { id: "b", curve: curve([0, 2], [3, 1]) },
    { id: "a", curve: curve([0, 2], [3, 1]) },
    { id: "best", curve: curve([0, 2], [1.9, 1.9]) },
  ]);
  expect(ranking.map(({ id }) => id)).toEqual(["best", "a", "b", "flat", "failed", "short"]);
});

test("a run that is the reference at a third of the speed breaks even at three times its own", () => {
  const [reference, slow] = [1, 3].map((pace) => [curve([0, 10 * pace, 20 * pace], [4, 2, 1.5])]);
  expect(breakEvenSpeedup([{ reference, alternative: slow }])).toBeCloseTo(3, 5);
  expect(breakEvenSpeedup([{ reference, alternative: [curve([0, 20], [9, 8])] }])).toBe(null);
});
