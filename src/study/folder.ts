// study.json and freeze.json: what a study is, and what it chose. Each carries a hash that later files repeat.
import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { InputError } from "../errors.js";
import { readStored, writeStored } from "../store/json-file.js";
import { FORMATS } from "../store/version.js";
import { listed } from "../words.js";
import { nameSchema, type StudyConfig, sourceSchema } from "./config.js";
import { type Design, designSchema } from "./design.js";
import { type Outcome, outcomeSchema } from "./outcome.js";

export const STUDY_FILES = {
  study: "study.json",
  freeze: "freeze.json",
  results: "results.json",
  report: "report.html",
};

const studyFileSchema = z.object({
  hash: z.string(),
  /** As given, less its paths: data may move, and is known by its hash. */
  config: z.json(),
  design: designSchema,
  sources: z.record(nameSchema, sourceSchema),
});

const freezeSchema = z.object({
  hash: z.string(),
  /** Each cell's candidates, best first. One that diverged has no AUC. */
  selection: z.array(
    z.object({
      workload: nameSchema,
      strategy: nameSchema,
      ranking: z.array(outcomeSchema.extend({ auc: z.number().nullable() })),
    }),
  ),
});

export type Study = z.output<typeof studyFileSchema> & { folder: string };
export type Freeze = z.output<typeof freezeSchema>;
export type Selection = Freeze["selection"][number];
export type Candidate = Selection["ranking"][number];

const plain = (value: unknown): z.core.util.JSONType => JSON.parse(JSON.stringify(value));

export function hashOf(...values: unknown[]): string {
  const inOrder = (_: string, value: unknown): unknown =>
    value && typeof value === "object" && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return createHash("sha256").update(JSON.stringify(values, inOrder)).digest("hex");
}

const edited = (path: string): InputError =>
  new InputError(`${path} was changed since the study wrote it. Restore it, or start again in another --out.`);

export function readStudy(folder: string): Study | undefined {
  const path = join(folder, STUDY_FILES.study);
  const stored = readStored(path, FORMATS.study, studyFileSchema);
  if (stored && stored.hash !== hashOf(stored.config, stored.design)) throw edited(path);
  return stored && { ...stored, folder };
}

/** The study in `folder` if it is this one, and otherwise a new one in an empty folder. */
export async function openStudy(folder: string, given: StudyConfig, fresh: Design): Promise<Study> {
  const entries = Object.entries(given.workloads);
  const sources = Object.fromEntries(
    entries.map(([name, { data, test, tokenizer }]) => [name, { data, test, tokenizer }]),
  );
  const workloads = Object.fromEntries(
    entries.map(([name, { data: _, test: __, tokenizer: ___, ...options }]) => [name, options]),
  );
  const config = plain({ ...given, workloads, reference: Object.keys(given.strategies)[0] });

  const stored = readStudy(folder);
  if (stored) checkUnchanged(stored, config, fresh);
  else if (readdirSync(folder).some((name) => !name.startsWith("."))) {
    throw new InputError(`--out ${folder} already holds files, and no study. Choose a new folder.`);
  }
  const design = stored?.design ?? fresh;
  const study = { hash: hashOf(config, design), config, design, sources };
  await writeStored(join(folder, STUDY_FILES.study), FORMATS.study, study);
  return { ...study, folder };
}

function checkUnchanged({ folder, config: before, design }: Study, config: unknown, fresh: Design): void {
  const hashBefore = new Map(design.workloads.map(({ name, dataHash }) => [name, dataHash]));
  const changes = [
    ...differences(before, config, []),
    ...fresh.workloads
      .filter(({ name, dataHash }) => (hashBefore.get(name) ?? dataHash) !== dataHash)
      .map(({ name }) => `the data of ${name}`),
  ];
  if (changes.length === 0) return;
  throw new InputError(
    `--out ${folder} holds a study that differs in ${listed(changes)}. A study cannot change once it has begun: undo that, or choose another --out.`,
  );
}

function differences(a: unknown, b: unknown, path: string[]): string[] {
  if (isDeepStrictEqual(a, b)) return [];
  if (![a, b].every((each) => each && typeof each === "object" && !Array.isArray(each))) return [path.join(".")];
  const [left, right] = [a, b] as Record<string, unknown>[];
  return Object.keys({ ...left, ...right }).flatMap((key) => differences(left[key], right[key], [...path, key]));
}

export function readFreeze(study: Study): Freeze | undefined {
  const path = join(study.folder, STUDY_FILES.freeze);
  const freeze = readStored(path, FORMATS.freeze, freezeSchema);
  if (freeze && freeze.hash !== hashOf(study.hash, freeze.selection)) throw edited(path);
  if (freeze || !["confirm", STUDY_FILES.results].some((name) => existsSync(join(study.folder, name)))) return freeze;
  throw new InputError(
    `${path} is missing, and nothing may be chosen once later results exist. Restore it, or start again in another --out.`,
  );
}

export async function writeFreeze(study: Study, selection: Selection[]): Promise<Freeze> {
  const freeze = { hash: hashOf(study.hash, selection), selection };
  await writeStored(join(study.folder, STUDY_FILES.freeze), FORMATS.freeze, freeze);
  return freeze;
}

/** The lowest wins. */
export function scoreOf({ select }: Design["develop"], { auc, valLoss }: Candidate): number {
  return (select === "loss" ? valLoss : auc) ?? Infinity;
}

/** Undefined if every candidate diverged. */
export function winnerOf(
  { selection }: Freeze,
  { workload, strategy }: Pick<Outcome, "workload" | "strategy">,
): Candidate | undefined {
  const best = selection.find((cell) => cell.workload === workload && cell.strategy === strategy)?.ranking[0];
  return best?.auc === null ? undefined : best;
}
