// A finished study's figures. All comparing of curves is `compare`'s.
import { groupBy, mean } from "../arrays.js";
import { type CompareResult, type Comparison, compareStrategies } from "../compare/compare.js";
import { gainOf } from "../compare/curve.js";
import {
  type Interval,
  pairedBootstrap,
  pooledBootstrap,
  pooledInterval,
  tInterval,
  type Verdict,
  verdictGiven,
} from "../compare/intervals.js";
import { tuningRegret } from "../compare/selection.js";
import { PACKAGE } from "../package.js";
import type { Workload } from "./design.js";
import { type Freeze, type Selection, type Study, scoreOf, winnerOf } from "./folder.js";
import { confirmRuns } from "./job.js";
import { isFairlyTimed, type Outcome, readCurves, readOutcome, readTest, type TestResult } from "./outcome.js";
import { type Edge, edgesOf, type Tuned } from "./search.js";

export const MEASURES = ["data", "time", "validation", "test"] as const;

export interface Gain {
  gain: number | null;
  /** One for each matched seed, or when pooled for each workload. */
  gains: number[];
  interval: Interval | null;
  bootstrap: Interval | null;
  verdict: Verdict;
}

/** `validation` and `test` are gains in the loss of the models as they would be shipped. */
export type StudyComparison = Comparison & Record<"validation" | "test", Gain>;
export type Pooled = { reference: string; alternative: string } & Record<(typeof MEASURES)[number], Gain | null>;
export type StudyRun = Outcome & { auc?: number | null; test?: TestResult };

export interface CellResult {
  strategy: string;
  control?: string;
  candidates: number;
  /** Null if every candidate diverged. */
  selected: { id: string; tuned: Tuned; edges: Edge[] } | null;
  /** With 1, 2, … candidates. Infinite, which JSON writes as null, while all could have diverged. */
  regret: number[];
  optimizerShare: number | null;
  /** Means over the seeds that did not diverge. */
  trainSeconds: number | null;
  test: Partial<TestResult>;
}

export interface WorkloadResult {
  name: string;
  options: Workload["options"];
  dataHash: string;
  strategies: CellResult[];
  /** Each strategy against the first. */
  comparisons: StudyComparison[];
  /** Each BMuon against its narrow control. */
  controls: StudyComparison[];
  notes: string[];
}

export interface Results {
  muonkit: string;
  study: string;
  freeze: string;
  seeds: number[];
  develop: Study["design"]["develop"];
  workloads: WorkloadResult[];
  pooled: Pooled[];
  /** The ids of the runs that diverged. */
  failures: string[];
  runs: StudyRun[];
}

export interface Analysis {
  results: Results;
  /** Each workload's curves, for drawing. Undefined if it has nothing to compare. */
  compared: (CompareResult | undefined)[];
}

export async function analyse(study: Study, freeze: Freeze): Promise<Analysis> {
  const { folder, design } = study;
  const runs: StudyRun[] = freeze.selection.flatMap(({ ranking }) =>
    ranking.toSorted((a, b) => a.id.localeCompare(b.id, "en", { numeric: true })),
  );
  const [workloads, compared]: [WorkloadResult[], Analysis["compared"]] = [[], []];
  for (const workload of design.workloads) {
    const confirmed = design.seeds
      .flatMap((seed) => confirmRuns(design, workload, seed))
      .flatMap((run): StudyRun[] => {
        const outcome = readOutcome(folder, run, freeze.hash);
        return outcome ? [{ ...outcome, test: readTest(folder, run) }] : [];
      });
    const own = await analyseWorkload(study, workload, freeze, confirmed);
    runs.push(...confirmed);
    workloads.push(own.result);
    compared.push(own.compared);
  }
  const failures = runs.filter(({ status }) => status === "diverged").map(({ id }) => id);
  const heading = {
    muonkit: PACKAGE.version,
    study: study.hash,
    freeze: freeze.hash,
    seeds: design.seeds,
    develop: design.develop,
  };
  return { results: { ...heading, workloads, pooled: pool(workloads), failures, runs }, compared };
}

async function analyseWorkload(
  { folder, design }: Study,
  { name, options, dataHash, cells }: Workload,
  freeze: Freeze,
  confirmed: StudyRun[],
): Promise<{ result: WorkloadResult; compared?: CompareResult }> {
  const runsOf = groupBy(confirmed, ({ strategy }) => strategy);
  const curves = await Promise.all(confirmed.map((run) => readCurves(folder, run)));
  const compare = (names: string[]): CompareResult | undefined => {
    const present = names.filter((each) => runsOf.has(each));
    if (present.length < 2 || present[0] !== names[0]) return undefined;
    return compareStrategies(
      present.map((each) => ({ name: each, runs: curves.filter((_, index) => confirmed[index].strategy === each) })),
    );
  };
  const withShipped = (result?: CompareResult): StudyComparison[] =>
    (result?.comparisons ?? []).map((comparison) => ({
      ...comparison,
      validation: shippedGain(comparison, runsOf, "valLoss"),
      test: shippedGain(comparison, runsOf, "loss"),
    }));

  const compared = compare(cells.map(({ strategy }) => strategy));
  const againstControls = cells.map(({ strategy, control }) => (control ? compare([control, strategy]) : undefined));
  const strategies = cells.map(({ strategy, control }): CellResult => {
    const { ranking } = freeze.selection.find(
      (cell) => cell.workload === name && cell.strategy === strategy,
    ) as Selection;
    const winner = winnerOf(freeze, { workload: name, strategy });
    const survivors = (runsOf.get(strategy) ?? []).filter(({ test }) => test);
    const regret = winner ? tuningRegret(ranking.map((candidate) => scoreOf(design.develop, candidate))) : [];
    const summary = compared?.strategies.find((each) => each.name === strategy);
    if (summary) summary.tuning = { studies: [], regret };
    return {
      strategy,
      control,
      candidates: ranking.length,
      selected: winner
        ? {
            id: winner.id,
            tuned: winner.tuned,
            edges: edgesOf(
              winner.tuned,
              ranking.map(({ tuned }) => tuned),
            ),
          }
        : null,
      regret,
      optimizerShare: summary?.optimizerShare ?? null,
      trainSeconds: survivors.length > 0 ? mean(survivors.map(({ trainSeconds }) => trainSeconds)) : null,
      test: meansOf(survivors.map(({ test }) => test as TestResult)),
    };
  });

  const notes = [
    ...strategies
      .filter(({ selected }) => !selected)
      .map(({ strategy }) => `Every candidate of ${strategy} diverged, so it was not confirmed.`),
    ...confirmed
      .filter((run) => !isFairlyTimed(run))
      .map(
        ({ threads, machine }) =>
          `${machine.name} ran ${threads} threads on fewer cores, so its times are not compared.`,
      ),
    ...[compared, ...againstControls].flatMap((each) => each?.notes ?? []),
  ];
  const [comparisons, controls] = [withShipped(compared), againstControls.flatMap(withShipped)];
  return {
    result: { name, options, dataHash, strategies, comparisons, controls, notes: [...new Set(notes)] },
    compared,
  };
}

function meansOf(tests: TestResult[]): Partial<TestResult> {
  const figures = Object.keys(tests[0] ?? {}) as (keyof TestResult)[];
  return Object.fromEntries(figures.map((figure) => [figure, mean(tests.map((test) => test[figure] ?? NaN))]));
}

function shippedGain(
  { reference, alternative, seeds, diverged }: Comparison,
  runsOf: Map<string, StudyRun[]>,
  figure: "valLoss" | "loss",
): Gain {
  const lossOf = (strategy: string, seed: unknown): number =>
    runsOf.get(strategy)?.find((run) => run.seed === seed)?.test?.[figure] ?? NaN;
  const gains = seeds.map((seed) =>
    lossOf(reference, seed) === 0 ? NaN : gainOf(lossOf(reference, seed), lossOf(alternative, seed)),
  );
  if (gains.length === 0 || !gains.every(Number.isFinite))
    return { gain: null, gains: [], interval: null, bootstrap: null, verdict: "inconclusive" };
  const interval = tInterval(gains);
  return {
    gain: mean(gains),
    gains,
    interval,
    bootstrap: pairedBootstrap(gains),
    verdict: verdictGiven(interval, diverged),
  };
}

/** Every workload weighs the same, so a measure that one of them lacks is not pooled. */
function pool(workloads: WorkloadResult[]): Pooled[] {
  const all = workloads.flatMap(({ comparisons, controls }) => [...comparisons, ...controls]);
  const pairs = [...groupBy(all, ({ reference, alternative }) => `${reference}/${alternative}`).values()];
  return pairs
    .filter(({ length }) => length === workloads.length && length > 1)
    .map((comparisons) => {
      const failed = (side: "reference" | "alternative"): number =>
        Math.max(...comparisons.map(({ diverged }) => diverged[side]));
      const over = (measure: (typeof MEASURES)[number]): Gain | null => {
        const perSeed = comparisons.map((comparison) => comparison[measure]?.gains ?? []);
        if (perSeed.some(({ length }) => length === 0)) return null;
        const [gains, interval] = [perSeed.map(mean), pooledInterval(perSeed)];
        const verdict = verdictGiven(interval, { reference: failed("reference"), alternative: failed("alternative") });
        return { gain: mean(gains), gains, interval, bootstrap: pooledBootstrap(perSeed), verdict };
      };
      const [{ reference, alternative }] = comparisons;
      return {
        reference,
        alternative,
        data: over("data"),
        time: over("time"),
        validation: over("validation"),
        test: over("test"),
      };
    });
}
