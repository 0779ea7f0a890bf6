// Develop, freeze, confirm, test.
import { onCommonAxis } from "../compare/axes.js";
import { rankCandidates } from "../compare/selection.js";
import { InputError } from "../errors.js";
import type { Cell, Workload } from "./design.js";
import { type Candidate, type Freeze, readFreeze, type Selection, type Study, scoreOf, writeFreeze } from "./folder.js";
import { developRun, type Executor, jobFor, type Task } from "./job.js";
import { type Outcome, readCurves, readOutcome } from "./outcome.js";
import { leftToDo } from "./remaining.js";
import { audit, extension, grid, type Tuned } from "./search.js";

export type Stage = Task["stage"];

export async function runProtocol(study: Study, executor: Executor, onStage: (stage: Stage) => void): Promise<Freeze> {
  const { workloads, seeds } = study.design;
  let freeze = readFreeze(study);
  const perform = async (workload: Workload, task: Task): Promise<void> => {
    if (leftToDo(study, freeze, workload, task).length > 0) await executor.run(jobFor(study, workload, task));
  };

  if (!freeze) {
    onStage("develop");
    const developing = workloads.flatMap((workload) =>
      workload.cells.map((cell) => develop(study, workload, cell, perform)),
    );
    freeze = await writeFreeze(study, await Promise.all(developing));
  }
  const { hash } = freeze;
  for (const stage of ["confirm", "test"] as const) {
    onStage(stage);
    await Promise.all(
      workloads.flatMap((workload) => seeds.map((seed) => perform(workload, { stage, seed, freeze: hash }))),
    );
  }
  return freeze;
}

async function develop(
  { folder, design, hash }: Study,
  workload: Workload,
  { strategy, search }: Cell,
  perform: (workload: Workload, task: Task) => Promise<void>,
): Promise<Selection> {
  const counts = design.develop;
  const outcomes: Outcome[] = [];
  async function tryAll(candidates: Tuned[]): Promise<Candidate[]> {
    const tries = candidates.map(async (tuned, index) => {
      const candidate = outcomes.length + index + 1;
      await perform(workload, { stage: "develop", strategy, candidate, tuned });
      const run = developRun(design, workload, strategy, candidate);
      const outcome = readOutcome(folder, run, hash);
      if (outcome) return outcome;
      throw new InputError(`${run.id} is gone from ${folder}. Repeat the command to run it again.`);
    });
    outcomes.push(...(await Promise.all(tries)));
    const score = (candidate: Candidate): number => scoreOf(counts, candidate);
    return (await byAuc(folder, outcomes)).sort((a, b) => score(a) - score(b) || 0);
  }

  const [ofGrid] = await tryAll(grid(search, counts.grid));
  const [soFar] = await tryAll(extension(search, counts.grid, ofGrid.tuned, counts.extend));
  return {
    workload: workload.name,
    strategy,
    ranking: await tryAll(audit(search, counts.grid, soFar.tuned, counts.audit)),
  };
}

/** If all diverged they keep their order, which starts with the lowest rates. */
async function byAuc(folder: string, outcomes: Outcome[]): Promise<Candidate[]> {
  if (outcomes.every(({ status }) => status === "diverged"))
    return outcomes.map((outcome) => ({ ...outcome, auc: null }));
  const runs = await Promise.all(outcomes.map((outcome) => readCurves(folder, outcome)));
  const [measured] = onCommonAxis([{ name: "candidates", runs }], []).measured;
  const byId = new Map(outcomes.map((outcome) => [outcome.id, outcome]));
  return rankCandidates(measured.map(({ run, data }) => ({ id: run.name, curve: data }))).map(({ id, auc }) => ({
    ...(byId.get(id) as Outcome),
    auc: Number.isFinite(auc) ? auc : null,
  }));
}
