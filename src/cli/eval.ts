import type { Command } from "commander";
import { readText } from "../data/text.js";
import { InputError } from "../errors.js";
import { evaluate } from "../infer/evaluate.js";
import { deviceSchema, openDevice } from "../runtime/device.js";
import { holdsRun, loadModel } from "../store/model-folder.js";
import { grouped } from "../words.js";
import { addFlags, readFlags } from "./flags.js";
import { note, write, writeJson } from "./output.js";

export function define(command: Command): void {
  command
    .description("measure a saved model's loss on all of a text")
    .argument("<model>", "a run folder")
    .argument("<data>", "a UTF-8 text file or a folder of them");
  addFlags(command, deviceSchema).addHelpText("after", "\nExample:\n  muonkit eval run other.txt").action(run);
}

async function run(folder: string, data: string, flags: { json?: boolean }, command: Command): Promise<void> {
  const options = readFlags(command, deviceSchema);
  const model = loadModel(folder);
  const text = readText(data, { skipFolder: holdsRun, onNote: note });
  if (text.length < 2) throw new InputError(`${data} is too short: one byte leaves nothing to predict. Add more text.`);
  const { loss, tokens } = await evaluate(await openDevice(options, note), model, [text]);
  const [perplexity, bitsPerByte] = [Math.exp(loss), loss / Math.LN2];
  if (flags.json) writeJson({ loss, perplexity, bitsPerByte, tokens });
  else {
    const others = `${bitsPerByte.toFixed(3)} bits, perplexity ${perplexity.toFixed(2)}`;
    write(`Loss ${loss.toFixed(4)} nats a byte (${others}) over ${grouped(tokens)} bytes\n`);
  }
}
