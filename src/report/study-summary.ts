// A study in words and tables, which the terminal and the page both show.
import { groupBy } from "../arrays.js";
import {
  type Gain,
  MEASURES,
  type Pooled,
  type Results,
  type StudyComparison,
  type WorkloadResult,
} from "../study/results.js";
import type { Tuned } from "../study/search.js";
import { amount, counted, grouped, listed } from "../words.js";
import { accuracyInWords } from "./run-summary.js";
import { NONE, percent, range, share, standing, type TextTable } from "./summary.js";

const MEASURE_NAMES = {
  data: "AUC at equal data",
  time: "AUC at equal time",
  validation: "final validation loss",
  test: "test loss",
};

const orNone = (value: number | null | undefined, inWords: (value: number) => string): string =>
  Number.isFinite(value) ? inWords(value as number) : NONE;
const tunedInWords = (tuned: Tuned): string =>
  Object.entries(tuned)
    .map(([name, value]) => `${name} ${value}`)
    .join(", ");

/** Every comparison in one row. A page is too narrow for a space as the `gap` before each interval. */
export function gainsTable({ workloads, pooled }: Results, gap = " "): TextTable {
  const withInterval = (gain: Gain | null): string =>
    gain?.interval ? `${percent(gain.gain)}${gap}(${range(gain.interval)})` : percent(gain?.gain ?? null);
  const row = (workload: string, each: Pooled | StudyComparison): string[] => [
    workload,
    each.alternative,
    each.reference,
    ...[each.data, each.time, each.test].map(withInterval),
  ];
  // Where BMuon is the reference, its control against it only mirrors it against its control.
  const controls = workloads.flatMap((workload) => workload.controls);
  const isNews = ({ reference, alternative }: Pooled | StudyComparison): boolean =>
    !controls.some((control) => control.reference === alternative && control.alternative === reference);
  return {
    title: "Gains, with 95% t intervals over seeds. Above 0 is better.",
    head: ["Workload", "Strategy", "Against", MEASURE_NAMES.data, MEASURE_NAMES.time, "Test loss"],
    rows: [
      ...workloads.flatMap(({ name, comparisons, controls }) =>
        [...comparisons, ...controls].filter(isNews).map((each) => row(name, each)),
      ),
      ...pooled.filter(isNews).map((each) => row("(pooled)", each)),
    ],
  };
}

export function detailTable(
  title: string,
  comparisons: (Pooled | StudyComparison)[],
  measures: readonly (typeof MEASURES)[number][] = MEASURES,
): TextTable {
  return {
    title,
    head: ["Strategy", "Against", "In", "Gain", "95% t interval", "Bootstrap", "Verdict"],
    rows: comparisons.flatMap((each) =>
      measures.flatMap((measure) => {
        const own = each[measure];
        return own
          ? [
              [
                each.alternative,
                each.reference,
                MEASURE_NAMES[measure],
                percent(own.gain),
                range(own.interval),
                range(own.bootstrap),
                own.verdict,
              ],
            ]
          : [];
      }),
    ),
  };
}

export function testTable({ name, strategies }: WorkloadResult): TextTable {
  const accuracies = (
    [
      ["accuracy", "Accuracy"],
      ["tailAccuracy", "Tail classes"],
      ["worstClassAccuracy", "Worst class"],
    ] as const
  ).filter(([figure]) => strategies.some(({ test }) => figure in test));
  return {
    title: `${name}: the final models, as means over seeds`,
    head: [
      "Strategy",
      "Parameters",
      "Training, s",
      "Optimizer's share",
      "Test loss",
      ...accuracies.map(([, head]) => head),
    ],
    rows: strategies.map(({ strategy, test, trainSeconds, optimizerShare }) => [
      strategy,
      orNone(test.parameters, grouped),
      orNone(trainSeconds, amount),
      share(optimizerShare),
      orNone(test.loss, (loss) => loss.toFixed(4)),
      ...accuracies.map(([figure]) => orNone(test[figure], accuracyInWords)),
    ]),
  };
}

export function selectionTable({ name, strategies }: WorkloadResult, { runs }: Results): TextTable {
  return {
    title: "What was selected",
    head: ["Strategy", "Candidates", "Diverged", "Selected", "On the edge of what was tried"],
    rows: strategies.map(({ strategy, candidates, selected }) => [
      strategy,
      `${candidates}`,
      `${runs.filter((run) => run.workload === name && run.strategy === strategy && run.auc === null).length}`,
      selected ? tunedInWords(selected.tuned) : NONE,
      selected?.edges.map(({ setting, end }) => `${end} ${setting}`).join(", ") || NONE,
    ]),
  };
}

export function machinesTable({ runs }: Results): TextTable {
  const places = groupBy(runs, ({ stage, machine, device, threads }) =>
    JSON.stringify([stage, machine, device, threads]),
  );
  return {
    title: "Where the runs ran",
    head: ["Stage", "Machine", "Processor", "Cores", "Device", "Threads", "Runs"],
    rows: [...places.values()].map((own) => {
      const [{ stage, machine, device, threads }] = own;
      return [stage, machine.name, machine.processor, `${machine.cores}`, device, `${threads}`, `${own.length}`];
    }),
  };
}

/** The test loss decides, since an AUC also credits BMuon for the width that it starts with. */
export function controlSentences({ workloads }: Results): string[] {
  return workloads.flatMap(({ name, controls }) =>
    controls.map(({ reference, alternative, test, time }) => {
      if (test.gain === null)
        return `On ${name}, ${alternative} and its control ${reference} have no test losses to compare.`;
      const winner = {
        better: `${alternative} beat its control ${reference}`,
        worse: `the control ${reference} beat ${alternative}`,
        inconclusive: `neither ${alternative} nor its control ${reference} won`,
      };
      const onTime = time ? `, and ${standing(time)} in AUC at equal time` : "";
      return `On ${name}, ${winner[test.verdict]}: ${alternative} ${standing(test)} in test loss${onTime}.`;
    }),
  );
}

/** What a reviewer should know before trusting the figures. */
export function cautions({ workloads, failures, runs, develop }: Results): string[] {
  const edges = workloads.flatMap(({ name, strategies }) =>
    strategies.flatMap(({ strategy, selected }) =>
      (selected?.edges ?? []).map(
        ({ setting, end }) => `On ${name}, the winner for ${strategy} has the ${end} ${setting} that was tried.`,
      ),
    ),
  );
  const diverged =
    failures.length > 0 ? [`${failures.length} of ${counted(runs.length, "run")} diverged: ${listed(failures)}.`] : [];
  const shortHorizon =
    develop.horizon < 1
      ? [
          `Settings were chosen on ${share(develop.horizon)} of the steps, which can favour rates that are too high for a full run. ` +
            "Before you trust a gain of a percent or two, confirm it with horizon: 1.",
        ]
      : [];
  return [
    ...diverged,
    ...edges,
    ...shortHorizon,
    ...workloads.flatMap(({ name, notes }) => notes.map((note) => `${name}: ${note}`)),
  ];
}

export function methodOf({ develop, seeds, study, freeze, muonkit }: Results): string[] {
  const { grid, extend, audit, horizon, seed, select } = develop;
  const criterion =
    select === "loss" ? "validation loss of the saved model" : "mean validation loss over the data (AUC)";
  return [
    `Each workload and strategy had ${counted(grid + extend + audit, "candidate")}: ${grid} on a grid, ${extend} extending it and ${audit} auditing the best, ` +
      `on seed ${seed} for ${share(horizon)} of the steps. The lowest ${criterion} won.`,
    `The winners were frozen, then run in full on seeds ${seeds.join(", ")}. A seed gives every strategy the same initial weights and order of data.`,
    "Time is training time: no validation, logging or saving. A seed's strategies took turns on one machine, in rotating order.",
    "Each run's model, from its best validation at its final size, was tested once, after all training had ended.",
    "Verdicts come from 95% t intervals, one at a time: they are not corrected for the number of comparisons.",
    `muonkit ${muonkit}. Hash of the config and data: ${study}. With the selection: ${freeze}.`,
  ];
}
