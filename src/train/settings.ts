// One schema for the flags, the config file and the settings that a run stores.
import * as z from "zod";
import { InputError } from "../errors.js";
import { nonNegative, oneOf, positive, seedField, whole } from "../fields.js";
import { GPT_LIMITS } from "../models/gpt.js";
import { POLAR_METHODS } from "../optim/polar.js";
import { channelTarget, fewestChannels } from "../prune/select.js";

const MAX_STEPS = 10_000_000;

/** All that decides a run's result, given its data and device. */
export const settingsSchema = z.strictObject({
  model: oneOf(["gpt"]).describe("the architecture (default: gpt)"),
  tokenizer: oneOf(["bytes"]).describe("how text becomes tokens (default: bytes)"),
  optimizer: oneOf(["bmuon", "muon", "adamw"]).describe("the optimizer (default: bmuon)"),
  keep: positive(1).describe("BMuon's share of MLP channels; the saved model has no more (default: 0.25)"),
  retire: z.boolean({ error: "must be true or false" }).describe("the paper's BMuon: train and save at full width"),
  steps: whole(1, MAX_STEPS).describe("optimizer steps (default: 1500, or fewer on a short text)"),
  batch: whole(1, 65_536).describe("windows of text in a batch (default: 16)"),
  accumulate: whole(1, 4096).describe("batches averaged in a step (default: 1)"),
  context: whole(1, GPT_LIMITS.context).describe("tokens in a window (default: 64)"),
  width: whole(1, GPT_LIMITS.width).describe("the model's width (default: 128)"),
  layers: whole(1, GPT_LIMITS.layers).describe("transformer blocks (default: 4)"),
  heads: whole(1, GPT_LIMITS.width).describe("attention heads, which must divide the width (default: 4)"),
  hidden: whole(1, GPT_LIMITS.hidden).describe("the MLP width at the start (default: 4 × width)"),
  lr: positive().describe("the peak learning rate (default: 0.02; for adamw, 0.005 × 128 / width)"),
  auxiliaryLr: positive().describe("AdamW's peak rate for embeddings and norms under Muon (default: lr / 2)"),
  weightDecay: nonNegative().describe("weight decay of the hidden matrices (default: 0.1)"),
  mlpWeightDecay: nonNegative()
    .optional()
    .describe("BMuon's decay of the MLPs (default: --weight-decay if given, else from the run's length)"),
  warmup: nonNegative(1).describe("the share of the steps in which the rate rises (default: 0.05)"),
  finalLr: nonNegative(1).describe("where cosine decay ends, as a share of the peak; 1 holds the rate (default: 0.1)"),
  clip: nonNegative().describe("the largest gradient norm; 0 turns clipping off (default: 1)"),
  polar: oneOf(POLAR_METHODS).describe("how Muon orthogonalises (default: fast, which today is classic)"),
  evalEvery: whole(1, MAX_STEPS).describe("steps between validations (default: about 20 in a run)"),
  seed: seedField.describe("decides the initial weights and the order of the data (default: 1)"),
});

export type Settings = z.output<typeof settingsSchema>;

const DEFAULT_STEPS = 1500;
/** Past this many passes over a text, a small model learns it by heart. */
const USEFUL_EPOCHS = 15;
const MIN_USEFUL_STEPS = 20;

export function tokensPerStep({
  batch,
  accumulate,
  context,
}: Pick<Settings, "batch" | "accumulate" | "context">): number {
  return batch * accumulate * context;
}

/** The steps of a run that the text can feed before the model overfits. */
export function usefulSteps(steps: number, stepTokens: number, textTokens: number): number {
  return Math.min(steps, Math.max(MIN_USEFUL_STEPS, Math.ceil((USEFUL_EPOCHS * textTokens) / stepTokens)));
}

/** Fills in the defaults, some of which follow the length of the text, and refuses impossible combinations. */
export function resolveSettings(given: Partial<Settings>, textTokens: number): Settings {
  const { optimizer = "bmuon", batch = 16, accumulate = 1, context = 64, width = 128 } = given;
  const stepTokens = tokensPerStep({ batch, accumulate, context });
  const steps = given.steps ?? usefulSteps(DEFAULT_STEPS, stepTokens, textTokens);
  const lr = given.lr ?? (optimizer === "adamw" ? (0.005 * 128) / width : 0.02);
  const settings: Settings = {
    model: "gpt",
    tokenizer: "bytes",
    optimizer,
    keep: 0.25,
    retire: true,
    steps,
    batch,
    accumulate,
    context,
    width,
    layers: 4,
    heads: 4,
    hidden: 4 * width,
    lr,
    auxiliaryLr: lr / 2,
    weightDecay: 0.1,
    mlpWeightDecay: given.weightDecay,
    warmup: 0.05,
    finalLr: 0.1,
    clip: 1,
    polar: "fast",
    evalEvery: Math.max(5, Math.round(usefulSteps(steps, stepTokens, textTokens) / 20)),
    seed: 1,
    ...given,
  };
  checkCombination(settings);
  return settings;
}

function checkCombination({ optimizer, retire, keep, width, heads, layers, hidden }: Settings): void {
  if (width % heads !== 0) {
    let fitting = Math.min(heads, width);
    while (width % fitting !== 0) fitting--;
    throw new InputError(
      `--width ${width} is not divisible by --heads ${heads}. Change the width, or use --heads ${fitting}.`,
    );
  }
  const [target, fewest] = [channelTarget(layers * hidden, keep), fewestChannels(Array(layers).fill(hidden))];
  if (optimizer === "bmuon" && retire && target < fewest) {
    const least = Math.ceil((1e4 * fewest) / (layers * hidden)) / 1e4;
    throw new InputError(
      `--keep ${keep} leaves ${target} channels, and ${layers} layers need ${fewest}. Use --keep ${least} or more.`,
    );
  }
}
