// The console output of nanoGPT and modded-nanogpt.
import { type Cell, cutOffNote, type Table, tableOfRecords } from "../../data/table.js";

// Each needs digits for its step, so the script's source at the top of a log never matches.
const MODDED = /(?:^|\s)step: ?(\d+)\/\d+\s/i;
const LOSS = /\b(\w+_loss): ?(\S+)/gi;
const EVALUATION = /(?:^|\s)step\s(\d+):\s+train\sloss\s([^\s,]+),\s+val\sloss\s([^\s,]+)/i;
// Its `time` is one iteration's, and no clock.
const ITERATION = /(?:^|\s)iter\s(\d+):\s+loss\s([^\s,]+),/i;

/** modded-nanogpt zeroes its clock within these steps to leave out compiling. That is no restart to make up for. */
const WARM_UP_STEPS = 40;

function parseLine(line: string): Map<string, Cell> | undefined {
  const modded = MODDED.exec(line);
  if (modded) {
    const record = new Map<string, Cell>([["step", modded[1]]]);
    for (let loss = LOSS.exec(line); loss; loss = LOSS.exec(line)) record.set(loss[1], loss[2]);
    const clock = /train_time: ?([\d.]+)(ms|s)\b/i.exec(line);
    const warmingUp = Number(modded[1]) <= WARM_UP_STEPS && !/val_loss/i.test(line);
    return clock && !warmingUp
      ? record.set("train_time", Number(clock[1]) / (clock[2].length === 2 ? 1000 : 1))
      : record;
  }
  const [, step, train, validation] = EVALUATION.exec(line) ?? ITERATION.exec(line) ?? [];
  if (!step) return undefined;
  const record = new Map<string, Cell>([
    ["step", step],
    ["train loss", train],
  ]);
  return validation ? record.set("val loss", validation) : record;
}

/** Undefined if no line is one of theirs. */
export function readNanogpt(text: string, source: string, notes: string[]): Table | undefined {
  if (!/(step|iter)(: ?\d+\/|\s\d+:)/i.test(text)) return undefined;
  const lines = text.split("\n");
  const last = lines[lines.length - 1].trim();
  const complete = /train_time: ?[\d.]+m?s\b|val\sloss\s(\d+\.\d{4}|nan|inf)|loss \S+, time/i.test(last);
  if (!complete && /^(step|iter)/i.test(last)) {
    notes.push(cutOffNote(source));
    lines.pop();
  }
  const found = lines
    .map((line, index) => ({ record: parseLine(line), line: index + 1 }))
    .filter(({ record }) => record);
  const records = found.map(({ record }) => record as Map<string, Cell>);
  return found.length > 0
    ? tableOfRecords(
        source,
        records,
        found.map(({ line }) => line),
      )
    : undefined;
}
