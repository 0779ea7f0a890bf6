// A study's config file.
import * as z from "zod";
import { oneOf, positive, seedField, whole } from "../fields.js";
import { deviceSchema } from "../runtime/device.js";
import { runOptionsSchema } from "../train/options.js";
import { settingsSchema } from "../train/settings.js";

const MOST = { names: 32, seeds: 100, candidates: 500 };

/** A strategy sets these, and a workload cannot. */
const OF_OPTIMIZER = {
  optimizer: true,
  keep: true,
  retire: true,
  lr: true,
  auxiliaryLr: true,
  weightDecay: true,
  mlpWeightDecay: true,
  polar: true,
  polarSteps: true,
  muonOn: true,
  switchAt: true,
} as const;

/** Names become folders, and keep their order only if they are not numbers. */
export const nameSchema = z.string().regex(/^[a-z][\w-]{0,39}$/i);

function byName<Item extends z.ZodType>(item: Item): z.ZodRecord<z.ZodString, Item> {
  const names = (record: object): string[] => Object.keys(record);
  return z
    .record(nameSchema, item, {
      error: ({ code }) =>
        code === "invalid_key"
          ? "a name is a letter and then up to 39 letters, digits, - or _"
          : 'must give each one by name, as in "name: { … }"',
    })
    .refine((record) => names(record).length > 0 && names(record).length <= MOST.names, `needs 1 to ${MOST.names}`)
    .refine(
      (record) => new Set(names(record).map((name) => name.toLowerCase())).size === names(record).length,
      "two names differ only in case",
    );
}

/** `name:` with nothing after it is null in YAML. */
const orEmpty = (value: unknown): unknown => value ?? {};

export const workloadOptionsSchema = runOptionsSchema.omit({
  ...OF_OPTIMIZER,
  seed: true,
  init: true,
  device: true,
  threads: true,
  tokenizer: true,
});

/** Relative to the config file. No `data` is the bundled text. */
export const sourceSchema = z.strictObject({
  data: z.string().min(1).optional(),
  test: z.string().min(1).optional(),
  tokenizer: runOptionsSchema.shape.tokenizer,
});

export const strategyOptionsSchema = settingsSchema
  .pick({ ...OF_OPTIMIZER, hidden: true, schedule: true, warmup: true, finalLr: true, clip: true })
  .partial();

const RANGE = "must be [low, high], both above 0";
const range = z
  .array(z.number({ error: RANGE }).positive(), { error: RANGE })
  .refine((ends) => ends.length === 2 && ends[0] < ends[1], RANGE);

export const TUNABLE = ["lr", "auxiliaryLr", "weightDecay", "mlpWeightDecay"] as const;
export const searchSchema = z
  .strictObject({ lr: range, auxiliaryLr: range, weightDecay: range, mlpWeightDecay: range })
  .partial();

const strategySchema = strategyOptionsSchema.extend({ search: searchSchema.optional() });

export const developSchema = z.strictObject({
  grid: whole(1, MOST.candidates).default(12),
  extend: whole(0, MOST.candidates).default(6),
  audit: whole(0, MOST.candidates).default(5),
  /** A share of the workload's steps. */
  // A shorter one can pick rates that are too high, and so decide a close result.
  horizon: positive(1).default(1),
  seed: seedField.default(1),
  /** What the winner has least of. Absent is `auc`, so that a study from before the setting keeps its hash. */
  select: oneOf(["auc", "loss"]).optional(),
});

export const studySchema = z
  .strictObject({
    workloads: byName(z.preprocess(orEmpty, sourceSchema.extend(workloadOptionsSchema.shape))),
    /** The first is the reference. A list of optimizers stands for each with no options. */
    strategies: z
      .preprocess(
        (value) => (Array.isArray(value) ? Object.fromEntries(value.map((name) => [name, {}])) : value),
        byName(z.preprocess(orEmpty, strategySchema)),
      )
      .prefault(["adamw", "muon", "bmuon"]),
    develop: developSchema.prefault({}),
    seeds: z
      .array(seedField, { error: "must be a list, such as [101, 102, 103]" })
      .refine((seeds) => seeds.length > 0 && seeds.length <= MOST.seeds, `needs 1 to ${MOST.seeds}`)
      .refine((seeds) => new Set(seeds).size === seeds.length, "has a seed twice")
      .default([101, 102, 103, 104, 105]),
    ...deviceSchema.shape,
  })
  .refine(({ seeds, develop }) => !seeds.includes(develop.seed), {
    path: ["seeds"],
    error: "must leave out develop's seed, on which the candidates are chosen",
  });

export type StudyConfig = z.output<typeof studySchema>;
export type Source = z.output<typeof sourceSchema>;
export type Search = z.output<typeof searchSchema>;
export type Tunable = (typeof TUNABLE)[number];
