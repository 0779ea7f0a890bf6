// What a column's name says it holds.
import type { Clock } from "../compare/run.js";

/** `valLoss`, `Val Loss` and `val/loss` are all `val_loss`. */
export function plain(name: string): string {
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .toLowerCase()
    .split(/[^\p{L}\p{N}]+/u);
  return words.filter(Boolean).join("_");
}

const anyWord = (words: string): RegExp => new RegExp(`(^|_)(${words})(_|$)`);
const VALIDATION = anyWord("(val|valid|validation|eval|evaluation|dev)(loss)?");
const LOSS = anyWord("(val|valid|validation|eval|train|test)?loss|nll|xent|ce|cross_?entropy");
const SUMMARY = anyWord("best|min|max|std|scale|weight");
const NOT_TRAINING = anyWord("test|testloss");
const HIGHER_IS_BETTER = anyWord("acc|accuracy|top_?[15]|f1|precision|recall|auc|auroc|map|iou|bleu|rouge.*|reward");

export const isAboutValidation = (name: string): boolean => VALIDATION.test(plain(name));
export const isLoss = (name: string): boolean => LOSS.test(plain(name)) && !SUMMARY.test(plain(name));
export const isValidationLoss = (name: string): boolean => isLoss(name) && isAboutValidation(name);
export const isTrainingLoss = (name: string): boolean =>
  isLoss(name) && !isAboutValidation(name) && !NOT_TRAINING.test(plain(name));
export const higherIsBetter = (name: string): boolean =>
  HIGHER_IS_BETTER.test(plain(name)) && !isLoss(name) && !/err/i.test(name);

const whole = (pattern: string): RegExp => new RegExp(`^(trainer_|train_|training_)?(${pattern})$`);
const TIME_UNIT = "(_(s|secs?|seconds|ms|millis|milliseconds|mins?|minutes|h|hours))?";
const countOf = (things: string): RegExp =>
  whole(
    `((num|n|total|cum|cumulative|consumed|seen|global)_)*(input_|train_)?(${things})(_(seen|processed|consumed|trained|total|count))?`,
  );

/** For each role, the names that fill it, in order of preference. */
const ROLES = {
  step: [
    whole("global_?step"),
    whole("iter|iters|iteration|iterations|iter_num|num_updates|updates?"),
    whole("steps?"),
    whole("batch|batches|it"),
  ],
  epoch: [whole("epochs?")],
  tokens: [countOf("tokens?")],
  samples: [countOf("samples|examples|images")],
  trainingClock: [
    /^accumulated_submission_time$/,
    new RegExp(`^((total|cum|cumulative|elapsed)_)?train(ing)?_(time|seconds|secs|ms)${TIME_UNIT}$`),
  ],
  wallClock: [
    new RegExp(
      `^(total_duration|runtime|relative_time(_process|_wall)?|(time_|total_)?elapsed(_time)?|total_time|seconds|secs)${TIME_UNIT}$`,
    ),
    new RegExp(`^(wall(_?clock)?(_?time)?|time|timestamp|datetime)${TIME_UNIT}$`),
  ],
  optimizerClock: [
    new RegExp(`^((total|cum|cumulative)_)?(optimizer|optimiser|optim|opt)_(time|seconds|secs|ms)${TIME_UNIT}$`),
  ],
  seed: [/^((random|rng|config|run)_)?seed$/],
  run: [
    /^(run|run_name|name|experiment)$/,
    /^(run_id|run_uuid)$/,
    /^(optimizer|optimiser|strategy|method)$/,
    /^study$/,
    /^trial(_id)?$/,
  ],
  batchSize: [/^(global_|total_)batch_size$/, /^(train_)?batch_size$/],
  metricName: [/^(metric|metric_name|tag|key)$/, /^name$/],
  value: [/^value$/],
  split: [/^(split|phase|mode|stage|set)$/],
  diverged: [/^diverged$/],
};

export type Role = keyof typeof ROLES;

export function columnsFor(role: Role, columns: readonly string[]): string[] {
  const names = columns.map(plain);
  // A W&B `_step` counts calls to the logger, so a `step` of the user's own comes first.
  const matches = (pattern: RegExp): string[] =>
    columns.filter((_, index) => pattern.test(names[index])).sort((a, b) => +a.startsWith("_") - +b.startsWith("_"));
  return ROLES[role].flatMap(matches);
}

export function hasRole(name: string, ...roles: Role[]): boolean {
  return roles.some((role) => columnsFor(role, [name]).length > 0);
}

export function clockKind(name: string): Clock {
  return hasRole(name, "trainingClock") ? "training" : "wall";
}

export function secondsPerUnit(name: string): number {
  const unit = plain(name).split("_").at(-1) ?? "";
  if (/^(ms|milli.*)$/.test(unit)) return 1e-3;
  return /^min/.test(unit) ? 60 : /^(h|hours)$/.test(unit) ? 3600 : 1;
}

/** The column that the user means by `name`. */
export function findColumn(columns: readonly string[], name: string): string | undefined {
  return columns.includes(name) ? name : columns.find((column) => plain(column) === plain(name));
}
