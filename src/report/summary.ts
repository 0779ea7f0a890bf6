// A comparison in words and tables, which the terminal, Markdown and HTML all show.
import type { AxisResult } from "../compare/axis.js";
import type { CompareResult, Comparison, StrategySummary } from "../compare/compare.js";
import type { Interval } from "../compare/intervals.js";
import { amount, counted } from "../words.js";

export interface TextTable {
  title: string;
  head: string[];
  rows: string[][];
}

export interface Summary {
  tables: TextTable[];
  notes: string[];
  /** One for each comparison. */
  sentences: string[];
}

export const NONE = "–";

export function percent(fraction: number | null): string {
  return fraction === null ? NONE : `${fraction < 0 ? "-" : "+"}${Math.abs(100 * fraction).toFixed(2)}%`;
}

export const range = (interval: Interval | null): string => (interval ? interval.map(percent).join(" to ") : NONE);
const orNone = (value: number | null, unit = ""): string => (value === null ? NONE : amount(value) + unit);
export const share = (fraction: number | null): string =>
  fraction === null ? NONE : `${(100 * fraction).toFixed(0)}%`;

export function timeName({ time }: Comparison): string {
  return time?.clock === "wall" ? "wall-clock time" : "training time";
}

export function summarise({ comparisons, strategies, dataUnit, notes }: CompareResult): Summary {
  const axes = comparisons.flatMap((comparison) => {
    const { alternative, data, time } = comparison;
    const onData = { comparison, names: [alternative, "data"], axis: data, unit: ` ${dataUnit}` };
    return time
      ? [onData, { comparison, names: [alternative, timeName(comparison)], axis: time, unit: " s" }]
      : [onData];
  });
  const reference = strategies[0].name;
  const tables: TextTable[] = [
    {
      title: `Gain in mean validation loss (AUC) over ${reference}`,
      head: ["Strategy", "At equal", "Gain", "95% t interval", "Bootstrap", "Verdict"],
      rows: axes.map(({ names, axis }) => [
        ...names,
        percent(axis.gain),
        range(axis.interval),
        range(axis.bootstrap),
        axis.verdict,
      ]),
    },
    {
      title: "Along the way",
      head: [
        "Strategy",
        "At equal",
        "Horizon",
        "Gain there",
        "1% ahead from",
        "Target loss",
        `Reached at (${reference})`,
      ],
      rows: axes.map(({ comparison, names, axis, unit }) => [
        ...names,
        orNone(axis.horizon, unit),
        percent(axis.finalLossGain),
        orNone(axis.crossover),
        orNone(comparison.targetLoss),
        `${orNone(axis.toTarget.alternative)} (${orNone(axis.toTarget.reference)})`,
      ]),
    },
    {
      title: "Runs",
      head: ["Strategy", "Runs", "Diverged", "Throughput", "Optimizer's share of time"],
      rows: strategies.map(({ name, runs, diverged, optimizerShare }, index) => {
        const ratio =
          index === 0
            ? comparisons.some(({ time }) => time)
              ? 1
              : undefined
            : comparisons[index - 1].time?.throughputRatio;
        return [name, `${runs}`, `${diverged.length}`, ratio ? `${ratio.toFixed(2)}×` : NONE, share(optimizerShare)];
      }),
    },
  ];
  if (strategies[0].tuning) tables.push(regretTable(strategies));
  return { tables, notes, sentences: comparisons.map(sentence) };
}

function regretTable(strategies: StrategySummary[]): TextTable {
  const most = Math.max(...strategies.map(({ tuning }) => tuning?.regret.length ?? 0));
  const budgets = [1, 2, 3, 4, 5, 10, 20, 50, 100].filter((trials) => trials <= most);
  const cell = (regret?: number): string =>
    regret === undefined ? NONE : regret === Infinity ? "may fail" : percent(regret).slice(1);
  return {
    title: "Tuning regret: how far above the best trial fewer trials would end",
    head: ["Strategy", ...budgets.map((trials) => counted(trials, "trial"))],
    rows: strategies.map(({ name, tuning }) => [name, ...budgets.map((trials) => cell(tuning?.regret[trials - 1]))]),
  };
}

export function standing({ verdict, gain }: Pick<AxisResult, "verdict" | "gain">): string {
  const size = percent(gain).slice(1);
  if (verdict !== "inconclusive") return `${verdict === "better" ? "wins" : "loses"} by ${size}`;
  return size === "0.00%" ? "is level" : `is ${size} ${(gain as number) > 0 ? "ahead" : "behind"}`;
}

export function sentence(comparison: Comparison): string {
  const { reference, alternative, data, time, diverged } = comparison;
  const failures = [[alternative, diverged.alternative] as const, [reference, diverged.reference] as const]
    .filter(([, count]) => count > 0)
    .map(([name, count]) => `${counted(count, "run")} of ${name}`)
    .join(" and ");
  if (data.gain === null)
    return `${alternative} cannot be measured against ${reference}, because ${failures} diverged.`;

  const clauses = [`Against ${reference}, ${alternative} ${standing(data)} at equal data`];
  if (time)
    clauses[0] += ` ${data.gain * (time.gain as number) < 0 ? "but" : "and"} ${standing(time)} at equal ${timeName(comparison)}`;
  else clauses.push("time cannot be compared");
  if (time?.breakEvenThroughput) {
    const [now, needed] = [time.throughputRatio, time.breakEvenThroughput].map((ratio) => `${ratio.toFixed(2)}×`);
    clauses.push(`it runs at ${now} the throughput and would break even at ${needed}`);
  }
  if (failures) clauses.push(`that counts survivors only, as ${failures} diverged`);
  const open = [data.verdict === "inconclusive" && "data", time?.verdict === "inconclusive" && "time"].filter(Boolean);
  if (!data.interval) clauses.push("with a single run on a side, this is inconclusive");
  else if (open.length > 0) clauses.push(`on ${open.join(" and ")} this is inconclusive`);
  return `${clauses.join("; ")}.`;
}
