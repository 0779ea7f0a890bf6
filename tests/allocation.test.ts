import fc from "fast-check";
import { expect, test } from "vitest";
import { sum } from "../src/arrays.js";
import { ALLOCATION_FLOOR, allocate, budgetAt } from "../src/optim/allocation.js";
import "./numbers.js";

const between = (min, max) => fc.double({ min, max, noNaN: true });
const score = fc.oneof(
  between(-1, 5),
  fc.constant(0),
  fc.integer({ min: -38, max: 38 }).map((power) => 10 ** power),
);
const problem = fc
  .tuple(fc.array(score, { minLength: 1, maxLength: 60, size: "max" }), fc.integer({ min: 1, max: 1000 }))
  .map(([scores, thousandths]) => ({ scores, budget: (scores.length * thousandths) / 1000 }));
const objective = (scores, shares) => sum(scores.map((each, index) => Math.max(0, each) * Math.sqrt(shares[index])));

test("the allocation sums to the budget, within its bounds", () => {
  fc.assert(
    fc.property(problem, ({ scores, budget }) => {
      const shares = allocate(scores, budget);
      expect(sum(shares)).toBeCloseTo(budget, 9);
      expect(shares.every((share) => share >= ALLOCATION_FLOOR && share <= 1)).toBe(true);
    }),
    { numRuns: 500 },
  );
});

test("it never lowers the objective of an earlier allocation, and no transfer between channels raises it", () => {
  fc.assert(
    fc.property(problem, fc.infiniteStream(score), fc.nat(), fc.nat(), ({ scores, budget }, stream, first, second) => {
      const shares = allocate(scores, budget);
      const earlier = allocate([...stream.take(scores.length)], budget);
      const [from, to] = [first % scores.length, second % scores.length];
      const amount = Math.min(shares[from] - ALLOCATION_FLOOR, 1 - shares[to]) / 20;
      const moved = shares.map((share, index) => share + amount * ((index === to) - (index === from)));
      for (const rival of [earlier, moved, scores.map(() => budget / scores.length)]) {
        expect(objective(scores, shares)).toBeGreaterThanOrEqual(objective(scores, rival) * (1 - 1e-9));
      }
    }),
    { numRuns: 500 },
  );
});

test("the budget falls in a line and then holds", () => {
  expect([0, 4, 8, 20].map((step) => budgetAt(step, 100, 0.25, 8))).toEqual([100, 62.5, 25, 25]);
  expect(budgetAt(0, 100, 0.25, 0)).toBe(25);
});
