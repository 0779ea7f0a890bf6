// Puts every run on one data axis, and on its clock.
import { mean } from "../arrays.js";
import { InputError } from "../errors.js";
import { amount, listed } from "../words.js";
import type { Curve } from "./curve.js";
import type { Run } from "./run.js";

export interface Strategy {
  name: string;
  runs: Run[];
  /** Tokens or samples in a step. Overrides what the logs count. */
  dataPerStep?: number;
}

/** A run with its curves. One that diverged has none. */
export interface Measured {
  run: Run;
  /** What it is paired by. */
  seed: Run["seed"];
  data: Curve | null;
  time: Curve | null;
}

export function onCommonAxis(strategies: Strategy[], notes: string[]): { unit: string; measured: Measured[][] } {
  const unit = commonUnit(strategies, notes);
  const measured = strategies.map(({ runs, dataPerStep }) =>
    runs.map((run): Measured => {
      if (run.status === "diverged") return { run, seed: run.seed, data: null, time: null };
      const counts = !dataPerStep && run.dataUnit !== null && (unit === run.dataUnit || unit === GIVEN_UNIT);
      if (!counts && run.stepUnit === null) {
        throw new InputError(
          `${run.name} logs every loss at one step, so it has no data axis. If its rows are evenly spaced, add --step row.`,
        );
      }
      const data = curveOf(run, ({ step, data }) => (counts ? data : step * (dataPerStep ?? 1)));
      if (!data)
        throw new InputError(`${run.name} has no validation loss after its start. Wait for one, or leave the run out.`);
      return { run, seed: run.seed, data, time: run.clock && curveOf(run, ({ seconds }) => seconds) };
    }),
  );
  return { unit, measured };
}

const GIVEN_UNIT = "units of data";

function commonUnit(strategies: Strategy[], notes: string[]): string {
  const survivorsOf = ({ runs }: Strategy): Run[] => runs.filter(({ status }) => status === "ok");
  const survivors = strategies.flatMap(survivorsOf);
  if (strategies.some(({ dataPerStep }) => dataPerStep)) {
    const unknown = strategies.find((each) => !each.dataPerStep && survivorsOf(each).some(({ dataUnit }) => !dataUnit));
    if (!unknown) return GIVEN_UNIT;
    throw new InputError(`${unknown.name} logs no count of data. Add --data-per-step ${unknown.name}=N for it too.`);
  }
  const dataUnits = new Set(survivors.map(({ dataUnit }) => dataUnit));
  const [onlyUnit] = dataUnits;
  if (dataUnits.size === 1 && onlyUnit) return onlyUnit;

  const remedy =
    "Give each side's tokens or samples in a step with --data-per-step NAME=N, or name a count with --data.";
  const stepUnits = [...new Set(survivors.flatMap(({ stepUnit }) => stepUnit ?? []))];
  if (stepUnits.length > 1)
    throw new InputError(`Some runs count ${stepUnits[0]} and others ${stepUnits[1]}. ${remedy}`);
  const signs: [string, (run: Run) => number | null][] = [
    ["batch size", (run) => run.batchSize],
    ["steps an epoch", (run) => run.stepsPerEpoch],
    [
      "data a step",
      ({ dataUnit, points }) => (dataUnit ? (points.at(-1)?.data ?? 0) / (points.at(-1)?.step ?? 0) : null),
    ],
  ];
  for (const [sign, measure] of stepUnits[0] === "steps" ? signs : []) {
    const known = survivors.map((run) => ({ run, value: measure(run) ?? NaN })).filter(({ value }) => value > 0);
    const odd = known.find(({ value }) => Math.abs(value - known[0].value) > 0.1 * mean([value, known[0].value]));
    if (!odd) continue;
    const values = listed([known[0], odd].map(({ run, value }) => `${amount(value)} in ${run.name}`));
    throw new InputError(`Equal steps are not equal data here: the ${sign} is ${values}. ${remedy}`);
  }
  const unit = stepUnits[0] ?? "steps";
  notes.push(
    `Data is counted in ${unit}, which takes each to be equally large in every run. If not, add --data-per-step.`,
  );
  return unit;
}

/** Of points at one budget, as a coarse clock gives, the last stands. Null if nothing lies past budget 0. */
function curveOf({ points }: Run, budgetOf: (point: Run["points"][number]) => number | null): Curve | null {
  const [budgets, losses]: number[][] = [[], []];
  for (const point of points) {
    const budget = budgetOf(point) ?? NaN;
    if (budget !== budgets[budgets.length - 1]) budgets.push(budget);
    losses[budgets.length - 1] = point.loss;
  }
  return budgets[budgets.length - 1] > 0
    ? { budgets: new Float64Array(budgets), losses: new Float64Array(losses) }
    : null;
}
