import * as z from "zod";
import { parseInput } from "../errors.js";

/** The learning rate at each step, counted from 0. */
export type Schedule = (step: number) => number;

const scheduleOptions = z.strictObject({
  /** The peak rate. */
  lr: z.number().nonnegative(),
  steps: z.int().positive(),
  /** The share of the steps over which the rate rises to its peak. */
  warmup: z.number().min(0).max(1).default(0.05),
  /** The last rate, as a share of the peak. At 1 the rate holds. */
  floor: z.number().min(0).max(1).default(0.1),
});

type ScheduleOptions = z.input<typeof scheduleOptions>;

/** Of the steps after warm-up. */
const HELD_SHARE = 0.25;

/** Linear warm-up, the peak rate for a quarter of the other steps, then linear decay. */
export function warmupHold(options: ScheduleOptions): Schedule {
  return afterWarmup("warmupHold", options, (progress) => Math.min(1, (1 - progress) / (1 - HELD_SHARE)));
}

/** Linear warm-up, then cosine decay. */
export function warmupCosine(options: ScheduleOptions): Schedule {
  return afterWarmup("warmupCosine", options, (progress) => (1 + Math.cos(Math.PI * progress)) / 2);
}

/** `height` falls from 1 to 0 as `progress` goes from 0 to 1. */
function afterWarmup(name: string, options: ScheduleOptions, height: (progress: number) => number): Schedule {
  const { lr, steps, warmup, floor } = parseInput(scheduleOptions, options, (field) => `${name}(${field})`);
  const warmupSteps = Math.round(warmup * steps);
  return (step) => {
    if (step < warmupSteps) return (lr * (step + 1)) / warmupSteps;
    const progress = Math.min(1, (step - warmupSteps) / Math.max(1, steps - 1 - warmupSteps));
    return lr * (floor + (1 - floor) * height(progress));
  };
}

export function rateAt(lr: number | Schedule, step: number): number {
  return typeof lr === "number" ? lr : lr(step);
}

/** Over the run, a channel with no updates shrinks to e⁻⁵: under 1% of where it began. */
export const EMPTYING_TOTAL_DECAY = 5;
/** On very short runs that would wipe the weights at each step. */
const MAX_DECAY_PER_STEP = 0.1;

/** The weight decay whose product with the sum of the run's rates is `totalDecay`. */
export function decayForRun(lr: number | Schedule, steps: number, totalDecay: number): number {
  let [total, peak] = [0, 0];
  for (let step = 0; step < steps; step++) {
    const rate = rateAt(lr, step);
    total += rate;
    peak = Math.max(peak, rate);
  }
  return peak > 0 ? Math.min(totalDecay / total, MAX_DECAY_PER_STEP / peak) : 0;
}
