// Formats that log each metric by itself, with its own steps, joined into rows.
import { groupBy } from "../arrays.js";
import { type Cell, tableOfRecords } from "../data/table.js";
import { InputError } from "../errors.js";
import { chooseMetric, type Log, type LogOptions } from "./log.js";
import { hasRole, isTrainingLoss, isValidationLoss, plain } from "./names.js";

const MAX_POINTS = 2_000_000;
const MAX_NAMES = 100_000;
/** A counter and a loss of one step are logged within this many values of each other. */
const RECENT_VALUES = 50_000;
const WALL_TIME = "wall time";

interface Series {
  isMetric: boolean;
  /** How many of its values have been through thinning. */
  settled: number;
  steps: number[];
  values: number[];
  /** Seconds, as Unix time. NaN where not logged. */
  times: number[];
}

export interface SeriesCollector {
  /** Only the few series that can matter are kept, so a file's size does not decide the memory. */
  add(name: string, step: number, value: number, time: number): void;
  wants(name: string): boolean;
  /** `starts` are the times at which the job started and restarted, in order. */
  toLog(starts: number[]): Log;
}

/** If values arrive `inOrder` of logging, counters are thinned to the steps of the losses as they go. */
export function collectSeries(source: string, options: LogOptions, inOrder = false): SeriesCollector {
  const asked = [options.step, options.data, options.time].flatMap((name) => (name ? plain(name) : []));
  const all = new Map<string, Series | "training loss" | "unused">();
  const metricSteps = new Set<number>();
  let lastTrainingLoss: { name: string; step: number; value: number } | undefined;

  function slotOf(name: string): Series | "training loss" | "unused" {
    let slot = all.get(name);
    if (slot) return slot;
    if (all.size >= MAX_NAMES) throw new InputError(`${source} has over ${MAX_NAMES} metrics, which is the limit.`);
    const isMetric = options.metric === undefined ? isValidationLoss(name) : plain(name) === plain(options.metric);
    const kept =
      isMetric || asked.includes(plain(name)) || hasRole(name, "tokens", "samples", "trainingClock", "optimizerClock");
    slot = kept
      ? { isMetric, settled: 0, steps: [], values: [], times: [] }
      : isTrainingLoss(name)
        ? "training loss"
        : "unused";
    all.set(name, slot);
    return slot;
  }

  return {
    wants: (name) => slotOf(name) !== "unused",
    add(name, step, value, time) {
      const slot = slotOf(name);
      if (slot === "training loss") lastTrainingLoss = { name, step, value };
      if (typeof slot === "string") return;
      slot.steps.push(step);
      slot.values.push(value);
      slot.times.push(time);
      if (!slot.isMetric) {
        if (inOrder && slot.steps.length - slot.settled > 2 * RECENT_VALUES) thin(slot, metricSteps);
      } else if (slot.steps.length <= MAX_POINTS) metricSteps.add(step);
      else throw new InputError(`${source} has over ${MAX_POINTS} values of "${name}", which is the limit.`);
    },
    toLog(starts) {
      const names = [...all.keys()];
      const blownUp = Number.isFinite(lastTrainingLoss?.value) ? undefined : lastTrainingLoss;
      if (blownUp && options.metric === undefined && !names.some(isValidationLoss)) {
        return {
          table: tableOfRecords(
            source,
            [
              new Map([
                ["step", blownUp.step],
                [blownUp.name, NaN],
              ]),
            ],
            [1],
          ),
        };
      }
      const metric = chooseMetric(names, source, options.metric);
      const { steps, values, times } = all.get(metric) as Series;
      const sessions = times.map((time) => starts.findLastIndex((start) => start <= time));
      const columns = new Map<string, Cell[]>([
        ["step", steps],
        [metric, values],
      ]);
      if (times.every(Number.isFinite))
        columns.set(
          WALL_TIME,
          times.map((time, row) => time - (starts[sessions[row]] ?? 0)),
        );
      for (const [name, other] of all) {
        if (typeof other !== "string" && name !== metric)
          columns.set(name, atSameSteps(other, steps, times, metricSteps));
      }
      const lines = steps.map((_, row) => row + 1);
      if (blownUp) {
        // One more row, for a run whose training loss ended as NaN after its last validation.
        steps.push(Math.max(blownUp.step, (steps.at(-1) ?? 0) + 1));
        columns.set(blownUp.name, lines.map((): Cell => undefined).concat(NaN));
        lines.push(lines.length + 1);
      }
      const restarts = [...sessions.keys()].filter((row) => row > 0 && sessions[row] !== sessions[row - 1]);
      const cells = (column: string): Cell[] => lines.map((_, row) => columns.get(column)?.[row]);
      return {
        table: { source, columns: [...columns.keys()], lines, cells },
        metric,
        clockRestarts: new Set(restarts),
      };
    },
  };
}

function thin(series: Series, wanted: Set<number>): void {
  const lists = [series.steps, series.values, series.times];
  const end = series.settled + RECENT_VALUES;
  for (let index = series.settled; index < end; index++) {
    if (!wanted.has(series.steps[index])) continue;
    for (const list of lists) list[series.settled] = list[index];
    series.settled++;
  }
  for (const list of lists) list.splice(series.settled, end - series.settled);
}

/** Of several values at one step, as a resume leaves, takes the one logged nearest in time. */
function atSameSteps(other: Series, steps: number[], times: number[], wanted: Set<number>): Cell[] {
  const byStep = groupBy(
    other.steps.flatMap((step, index) => (wanted.has(step) ? index : [])),
    (index) => other.steps[index],
  );
  return steps.map((step, row) => {
    const distance = (index: number): number => Math.abs(other.times[index] - times[row]);
    const nearest = byStep.get(step)?.reduce((best, index) => (distance(best) < distance(index) ? best : index));
    return nearest === undefined ? undefined : other.values[nearest];
  });
}
