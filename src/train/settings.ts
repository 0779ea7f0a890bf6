// One schema for the flags, the config file and the settings that a run stores.
import * as z from "zod";
import { AUGMENTATIONS } from "../data/example-batches.js";
import { tokenizerSchema } from "../data/tokenizer.js";
import { nonNegative, oneOf, positive, seedField, whole } from "../fields.js";
import { MODEL_LIMITS, MODEL_TYPES } from "../models/config.js";
import { MAX_POLAR_STEPS, POLAR_METHODS } from "../optim/polar.js";

const MAX_STEPS = 10_000_000;

// A name such as 2024 is a number in YAML.
const columnName = z.union([z.string(), z.number()], { error: "must be a column's name" }).transform(String);

/** How a text is read. `eval` and `prune` take these too. */
export const readingSchema = z.object({
  textColumn: columnName.optional().describe("text: the column of JSON Lines or Parquet files (default: text)"),
  plain: z
    .boolean({ error: "must be true or false" })
    .optional()
    .describe("read every file as plain text: no tables, JSON Lines, Parquet or named splits"),
});

/** All that decides a run's result, given its data and device. A setting that does not apply is absent. */
export const settingsSchema = z.strictObject({
  model: oneOf(MODEL_TYPES).describe("the architecture (default: gpt for text, vit for images, mlp for a table)"),
  optimizer: oneOf(["bmuon", "muon", "adamw", "variance-muon", "switch"]).describe("the optimizer (default: bmuon)"),
  keep: positive(1).describe("BMuon's share of MLP channels; the saved model has no more (default: 0.25)"),
  retire: z.boolean({ error: "must be true or false" }).describe("the paper's BMuon: train and save at full width"),
  steps: whole(1, MAX_STEPS).describe("optimizer steps (default: 1500, 3000 for images; fewer on little data)"),
  batch: whole(1, 65_536).describe(
    "windows of text or examples in a batch (default: 16, or 8 past 16,384 ids; 128 examples)",
  ),
  accumulate: whole(1, 4096).describe("batches averaged in a step (default: 1)"),

  tokenizer: tokenizerSchema.shape.type.optional(),
  context: whole(1, MODEL_LIMITS.context).optional().describe("text: tokens in a window (default: 64)"),
  textColumn: readingSchema.shape.textColumn,
  imageSize: whole(1, 512).optional().describe("images: the side to resize to (default: their own up to 64, else 32)"),
  augment: oneOf(AUGMENTATIONS).optional().describe("images: random changes (default: crop past 10 epochs, else none)"),
  longTail: z
    .number({ error: "must be a number of at least 1" })
    .min(1)
    .optional()
    .describe("images: thin the classes to this ratio of largest to smallest"),
  target: columnName.optional().describe("table: the column to predict"),
  task: oneOf(["classes", "number"]).optional().describe("table: what the target holds (default: from its cells)"),

  width: whole(1, MODEL_LIMITS.width).describe("the model's width (default: 128 for text, else 64)"),
  layers: whole(1, MODEL_LIMITS.layers).describe("blocks (default: 4; for mlp, 3)"),
  heads: whole(1, MODEL_LIMITS.width).optional().describe("attention heads, which must divide the width (default: 4)"),
  kvHeads: whole(1, MODEL_LIMITS.width).optional().describe("llama: key-value heads (default: --heads)"),
  patch: whole(1, 1024).optional().describe("vit: the side of a patch (default: a quarter of the image's)"),
  hidden: whole(1, MODEL_LIMITS.hidden).describe("the MLP width at the start (default: 4 × width)"),

  lr: positive().describe(
    "the peak learning rate (default: 0.02 for text, less past 500 steps; else 0.01; lower for adamw, variance-muon and --init)",
  ),
  auxiliaryLr: positive().describe(
    "AdamW's peak rate for all that Muon does not take (default: lr / 2, or adamw's rate if that includes hidden matrices)",
  ),
  weightDecay: nonNegative().describe("weight decay of the hidden matrices (default: 0.1)"),
  mlpWeightDecay: nonNegative()
    .optional()
    .describe(
      "BMuon's decay of the MLPs (default: --weight-decay if given or when retiring on images, else from the run's length)",
    ),
  schedule: oneOf(["hold", "cosine"]).describe(
    "after warm-up, hold the rate for a quarter of the steps and then fall in a line, or fall along a cosine (default: hold)",
  ),
  warmup: nonNegative(1).describe("the share of the steps in which the rate rises (default: 0.05)"),
  finalLr: nonNegative(1).describe("the last rate over the peak; 1 holds the rate (default: 0.01)"),
  clip: nonNegative().describe("the largest gradient norm; 0 turns clipping off (default: 1)"),
  polar: oneOf(POLAR_METHODS).describe("how Muon orthogonalises (default: fast)"),
  polarSteps: whole(1, MAX_POLAR_STEPS).optional().describe("the steps of the classic polar method (default: 5)"),
  muonOn: oneOf(["all", "attention", "mlp"]).optional().describe("the hidden matrices that take Muon (default: all)"),
  switchAt: nonNegative(1).optional().describe("switch: the share of the steps that AdamW takes first (default: 0.25)"),
  holdTest: z
    .boolean({ error: "must be true or false" })
    .optional()
    .describe("leave half of the validation split unseen, for a study's test"),
  evalSize: whole(1, 2 ** 31)
    .optional()
    .describe("validate on about this many tokens or examples (default: the whole split)"),
  evalEvery: whole(1, MAX_STEPS).describe("steps between validations (default: about 20 in a run)"),
  seed: seedField.describe("decides the initial weights and the order of the data (default: 1)"),
});

export type Settings = z.output<typeof settingsSchema>;

/** That of a stored run or study from before `schedule` was a setting. */
export const UNSTATED_SCHEDULE = "cosine";

/** Tokens, or examples. */
export function dataPerStep({
  batch,
  accumulate,
  context = 1,
}: Pick<Settings, "batch" | "accumulate" | "context">): number {
  return batch * accumulate * context;
}
