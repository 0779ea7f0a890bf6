// A piece of a study, as it is handed to a process: plain data that names runs of a stored design.
import * as z from "zod";
import { positive, seedField, whole } from "../fields.js";
import { PACKAGE } from "../package.js";
import type { RunOptions } from "../train/options.js";
import { UNSTATED_SCHEDULE } from "../train/settings.js";
import { nameSchema, TUNABLE } from "./config.js";
import type { Cell, Design, Workload } from "./design.js";
import type { Tuned } from "./search.js";

/** Enough for an AUC to rank by. More would take as long as the training. */
const DEVELOP_VALIDATIONS = 10;

export const tunedSchema = z.partialRecord(z.enum(TUNABLE), positive());
const hash = z.string().regex(/^[\da-f]{64}$/);

const taskSchema = z.discriminatedUnion("stage", [
  z.strictObject({
    stage: z.literal("develop"),
    strategy: nameSchema,
    candidate: whole(1, 10_000),
    tuned: tunedSchema,
  }),
  // All strategies of a seed go together, so that one machine times them.
  z.strictObject({ stage: z.enum(["confirm", "test"]), seed: seedField, freeze: hash }),
]);

export const jobSchema = z.strictObject({
  muonkit: z.string().max(100),
  folder: z.string().max(4096),
  study: hash,
  workload: nameSchema,
  threads: whole(1, 256),
  /** It must have its worker to itself. */
  alone: z.boolean(),
  bytes: z.number().nonnegative(),
  task: taskSchema,
});

export type Job = z.output<typeof jobSchema>;
export type Task = Job["task"];

export interface Executor {
  /** Resolves once the job's results are in the study's folder. */
  run(job: Job): Promise<void>;
  close(): Promise<void>;
}

export interface PlannedRun {
  /** Also its folder, within the study's. */
  id: string;
  stage: "develop" | "confirm";
  workload: string;
  strategy: string;
  seed: number;
  steps: number;
}

export function jobFor(study: { folder: string; hash: string; design: Design }, workload: Workload, task: Task): Job {
  const { device, threads } = study.design;
  const isTimed = task.stage === "confirm";
  return {
    muonkit: PACKAGE.version,
    folder: study.folder,
    study: study.hash,
    workload: workload.name,
    threads: isTimed ? threads : 1,
    alone: isTimed || device === "webgpu" || device === "cuda",
    bytes: workload.bytes,
    task,
  };
}

export function developRun(
  { develop }: Design,
  { name, options }: Workload,
  strategy: string,
  candidate: number,
): PlannedRun {
  const id = `develop/${name}/${strategy}/${String(candidate).padStart(2, "0")}`;
  const steps = Math.max(1, Math.round(develop.horizon * options.steps));
  return { id, stage: "develop", workload: name, strategy, seed: develop.seed, steps };
}

/** Each seed starts one strategy later, so that none always finds the machine cool or warm. */
export function confirmRuns({ seeds, workloads }: Design, workload: Workload, seed: number): PlannedRun[] {
  const { name, options, cells } = workload;
  const first = workloads.indexOf(workload) * seeds.length + seeds.indexOf(seed);
  return cells.map((_, place) => {
    const { strategy } = cells[(first + place) % cells.length];
    const id = `confirm/${name}/${strategy}/seed-${seed}`;
    return { id, stage: "confirm", workload: name, strategy, seed, steps: options.steps };
  });
}

export function allRuns(design: Design): PlannedRun[] {
  const { grid, extend, audit } = design.develop;
  const developing = design.workloads.flatMap((workload) =>
    workload.cells.flatMap(({ strategy }) =>
      Array.from({ length: grid + extend + audit }, (_, index) => developRun(design, workload, strategy, index + 1)),
    ),
  );
  const confirming = design.workloads.flatMap((workload) =>
    design.seeds.flatMap((seed) => confirmRuns(design, workload, seed)),
  );
  return [...developing, ...confirming];
}

export function optionsOf(
  { stage, strategy, seed, steps }: PlannedRun,
  workload: Workload,
  tuned: Tuned = {},
): RunOptions {
  const { options } = workload.cells.find((cell) => cell.strategy === strategy) as Cell;
  const validating = stage === "develop" && { evalEvery: Math.ceil(steps / DEVELOP_VALIDATIONS) };
  const stated = { ...workload.options, ...options, ...tuned, seed, steps, ...validating };
  // A version 1 study goes on with the defaults that it began with.
  return stated.schedule ? stated : { schedule: UNSTATED_SCHEDULE, mlpWeightDecay: stated.weightDecay, ...stated };
}
