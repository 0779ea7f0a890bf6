// Ours and PyTorch take turns in short bursts, so that a noisy machine slows both alike.
import { setTimeout as sleep } from "node:timers/promises";
import { sum } from "../src/arrays.js";
import { trainingBatches } from "../src/data/batches.js";
import { type Split, splitText } from "../src/data/split.js";
import { readText, SAMPLE_TEXT } from "../src/data/text.js";
import { openDevice } from "../src/runtime/device.js";
import { freshState, runLoop } from "../src/train/loop.js";
import { type Plan, planRun } from "../src/train/plan.js";
import { resolveSettings, type Settings } from "../src/train/settings.js";
import { createTrainer } from "../src/train/trainer.js";
import { median, type Row } from "./figures.js";
import { startPeer } from "./peer.js";

/** Lets one side's threads stop spinning before the other side starts. */
const SETTLE_MS = 50;
const [ROUNDS, BURST] = [16, 6];

const text = readText(SAMPLE_TEXT);
const device = await openDevice({ device: "cpu" });

function prepare(given: Partial<Settings>): [Plan, Split] {
  const settings = resolveSettings(given, text.length);
  return [planRun(settings, text.length), splitText(text, settings.context)];
}

function shapeOf({ settings: { layers, width, batch, context } }: Plan): string {
  return `${layers} × ${width}, ${batch} × ${context} tokens`;
}

export async function wholeStep(given: Partial<Settings>): Promise<Row> {
  const [plan, split] = prepare({ ...given, steps: ROUNDS * BURST });
  const peer = await startPeer(plan, split, device.threads);
  const trainer = await createTrainer(device, plan, freshState(plan).optimizer);
  const batchAt = trainingBatches(split.train, plan.settings, plan.settings.seed);
  const [ours, theirs]: number[][] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    // The first step of a burst finds cold caches, and is left out on both sides.
    await trainer.step(batchAt);
    for (let step = 1; step < BURST; step++) {
      const started = performance.now();
      await trainer.step(batchAt);
      ours.push(performance.now() - started);
    }
    theirs.push(...(await peer.steps(BURST)).slice(1).map(({ seconds }) => 1000 * seconds));
    await sleep(SETTLE_MS);
  }
  await Promise.all([trainer.dispose(), peer.close()]);
  return {
    optimizer: plan.settings.optimizer,
    model: shapeOf(plan),
    peer: peer.build,
    "ours, ms": median(ours).toFixed(1),
    "PyTorch, ms": median(theirs).toFixed(1),
    ratio: (median(theirs) / median(ours)).toFixed(2),
  };
}

/** Our default BMuon, against the paper's in PyTorch cut to the same size at the end. Both on the training clock. */
export async function wholeRun(given: Partial<Settings> & { steps: number }): Promise<Row> {
  const [plan, split] = prepare({ ...given, evalEvery: Math.ceil(given.steps / 10) });
  const [paperPlan] = prepare({ ...given, retire: false });
  const peer = await startPeer(paperPlan, split, device.threads);
  let [peerStep, peerSeconds] = [0, 0];
  const outcome = await runLoop(device, plan, split, freshState(plan), {
    async onMetrics({ step }) {
      peerSeconds += sum((await peer.steps(step - peerStep)).map(({ seconds }) => seconds));
      peerStep = step;
      await sleep(SETTLE_MS);
    },
  });
  const { cut } = await peer.finish();
  await peer.close();
  if (outcome.status === "diverged") throw new Error(`The run diverged at step ${outcome.step}.`);
  return {
    model: shapeOf(plan),
    steps: given.steps,
    peer: peer.build,
    "ours, s": outcome.tally.trainSeconds.toFixed(1),
    "PyTorch, s": peerSeconds.toFixed(1),
    ratio: (peerSeconds / outcome.tally.trainSeconds).toFixed(2),
    "our loss": outcome.model.valLoss.toFixed(4),
    "PyTorch's loss": cut.toFixed(4),
  };
}
