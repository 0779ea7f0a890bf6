import { existsSync } from "node:fs";
import { constants } from "node:os";
import { join, parse, resolve } from "node:path";
import type { Command } from "commander";
import { sum } from "../arrays.js";
import { SAMPLE_TEXT } from "../data/text.js";
import { InputError } from "../errors.js";
import { generate } from "../infer/generate.js";
import { gpt } from "../models/gpt.js";
import { parameterCount } from "../models/model.js";
import { loadModel, RUN_FILES } from "../store/model-folder.js";
import { type PreparedRun, type TrainedRun, train, trainOptionsSchema } from "../train/train.js";
import { duration, grouped } from "../words.js";
import { readConfigFile } from "./config-file.js";
import { addFlags, readFlags } from "./flags.js";
import { note, write, writeJson } from "./output.js";
import { progressBar } from "./progress.js";

const DIVERGED = 1;

interface Flags {
  out?: string;
  resume?: boolean;
  config?: string;
  json?: boolean;
}

export function define(command: Command): void {
  command
    .description("train a model on text and save it at the size you choose")
    .argument("[data]", "a UTF-8 text file or a folder of them (default: the bundled speeches)")
    .option("--out <dir>", "the run's folder (default: a new one under runs/)")
    .option("--resume", "carry on the run in --out from its last checkpoint")
    .option("--config <file>", "settings in YAML or JSON, which flags override");
  addFlags(command, trainOptionsSchema)
    .addHelpText("after", "\nExample:\n  muonkit train my.txt --out run --keep 0.25 --steps 2000")
    .action(run);
}

async function run(dataArgument: string | undefined, flags: Flags, command: Command): Promise<void> {
  const data = dataArgument ?? SAMPLE_TEXT;
  if (flags.resume && !flags.out) throw new InputError("--resume needs --out, the folder of the run to carry on.");
  const out = flags.out || unusedFolder(join("runs", parse(resolve(data)).name));
  const fromFile = flags.config === undefined ? {} : await readConfigFile(flags.config, trainOptionsSchema);
  const options = { ...fromFile, ...readFlags(command, trainOptionsSchema) };

  const interruption = new AbortController();
  const bar = progressBar();
  const onStart = (prepared: PreparedRun, step: number): void => {
    // `on`, not `once`: npm forwards a Ctrl-C that the terminal has already sent.
    for (const signal of ["SIGINT", "SIGTERM"] as const) {
      process.on(signal, () => interruption.abort(128 + constants.signals[signal]));
    }
    note(describeStart(prepared, step, out));
  };
  const job = { data, out, options, resume: flags.resume, signal: interruption.signal };
  const trained = await train({ ...job, onStart, onStep: bar.update, onNote: note }).finally(bar.stop);

  const { status, result, device, threads, settings } = trained.record;
  if (status === "diverged") {
    const checkpoint = join(out, RUN_FILES.checkpoint);
    note(
      `error: training diverged at step ${result.step}: the loss or its gradient is no longer finite. ` +
        `${existsSync(checkpoint) ? `The last good checkpoint is kept in ${checkpoint}.` : "There was no checkpoint yet."} ` +
        `Try a lower learning rate, such as --lr ${suggestedRate(trained)}, in a new --out.`,
    );
    process.exitCode = DIVERGED;
  } else if (status === "stopped") {
    note(`Stopped at step ${result.step} of ${settings.steps}, and saved. Add --resume --out ${out} to carry on.`);
    process.exitCode = interruption.signal.reason ?? 0;
  } else if ((result.valLoss ?? 0) > Math.log(trained.plan.config.vocabulary)) {
    note(
      `This model is worse than guessing. Try more --steps, or a lower rate such as --lr ${suggestedRate(trained)}.`,
    );
  }
  if (flags.json) writeJson({ status, out, ...result, device, threads, resumedFromStep: trained.resumedFromStep });
  else if (status !== "diverged") {
    write(describeResult(trained, out));
    if (!interruption.signal.aborted) await writeSample(trained, out);
  }
}

function unusedFolder(base: string): string {
  let folder = base;
  for (let number = 2; existsSync(folder); number++) folder = `${base}-${number}`;
  return folder;
}

function suggestedRate({ record: { settings } }: TrainedRun): number {
  return Number(Math.min(settings.lr / 4, settings.optimizer === "adamw" ? 0.002 : 0.01).toPrecision(2));
}

function describeStart({ record, plan }: PreparedRun, step: number, out: string): string {
  const { settings, data, device, threads } = record;
  return (
    `Training ${settings.model} (${grouped(parameterCount(gpt(plan.config).parameters))} parameters) with ` +
    `${settings.optimizer} on ${data.name} (${grouped(data.bytes)} bytes), into ${out}\n` +
    `${step > 0 ? `Resuming at step ${step} of ` : ""}${settings.steps} steps on ${device}, threads: ${threads}`
  );
}

function describeResult({ record: { result, settings }, plan }: TrainedRun, out: string): string {
  const shrunk = (now: number, before: number): string => grouped(now) + (now < before ? ` of ${grouped(before)}` : "");
  const megabytes = ((4 * result.parameters) / 1e6).toFixed(2);
  return [
    `\nSaved ${out}`,
    `  Parameters       ${shrunk(result.parameters, parameterCount(gpt(plan.config).parameters))} (${megabytes} MB)`,
    `  MLP channels     ${shrunk(sum(result.hiddenWidths), sum(plan.config.hiddenWidths))} (${result.hiddenWidths.join(", ")})`,
    `  Validation loss  ${result.valLoss?.toFixed(4)} nats a byte, with the weights of step ${result.savedStep} of ${settings.steps}`,
    `  Training time    ${duration(result.trainSeconds)}, of which the optimizer took ${duration(result.optimizerSeconds)}\n`,
  ].join("\n");
}

/** Continues a few words that the model never trained on. */
async function writeSample({ device, split, record }: TrainedRun, out: string): Promise<void> {
  const heldOut = new TextDecoder().decode(split.validation[0]).replaceAll("\ufffd", "");
  const prompt = /(?<=[.!?]\s+|\n)\S.{10,30}(?=\s)/u.exec(heldOut)?.[0] ?? [...heldOut].slice(0, 16).join("");
  write(`\nSample\n${prompt}`);
  const sampling = { tokens: 300, temperature: 0.7, seed: record.settings.seed };
  for await (const text of generate(device, loadModel(out), prompt, sampling)) write(text);
  write("\n");
}
