import { cpSync, existsSync, mkdirSync } from "node:fs";
import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { sum } from "../src/arrays.js";
import { InputError } from "../src/errors.js";
import { decodeSafetensors, encodeSafetensors } from "../src/store/safetensors.js";
import { at, contents, expectRefusal, json, muonkit, put, read, SPEECHES, TINY } from "./command.js";
import { randomArrays } from "./numbers.js";

beforeAll(async () => {
  put("empty.txt", "");
  put("short.txt", "Too little.");
  put("text.txt", SPEECHES.slice(0, 2000));
  put("wide.txt", Buffer.from(`\ufeff${SPEECHES.slice(0, 2000)}`, "utf16le"));
  put("latin.txt", Buffer.from("café ".repeat(400), "latin1"));
  put("typo.yaml", "stepz: 3");
  put("broken.json", '{"steps": 3');
  put("negative.yaml", "steps: -3");
  put("project/config.json", '{"mine": true}');
  mkdirSync(at("nothing"));
  await json(`train text.txt --out run ${TINY} --steps 5`);
});

test.each([
  ["absent.txt", "absent.txt does not exist"],
  ["empty.txt", "empty.txt is empty"],
  ["nothing", "nothing is empty"],
  ["short.txt", "short.txt is too short: it has 11 bytes"],
  ["text.txt --context 1500", "lower --context"],
  ["wide.txt", "Save the text as UTF-8"],
  ["latin.txt", "Save the text as UTF-8"],
  ["--image-size 513", "--image-size 513: must be"],
  ["--long-tail 0.5", "--long-tail 0.5: must be a number of at least 1"],
  ["--model vit", "--model vit cannot learn from text"],
  ["--model llama --kv-heads 3", "--heads 4 is not divisible by --kv-heads 3"],
  ["--tokenizer absent.json", "absent.json"],
  ["--init absent", "absent does not exist"],
  ["text.txt --init run --width 64", "--width 64 does not match the --init model, which has 16"],
  ["text.txt --init run --context 17", "more than the model's 16 positions"],
  ["text.txt --init run --tokenizer gpt2", "--tokenizer does not match"],
  ["--width 100 --heads 3", "--width 100 is not divisible by --heads 3"],
  ["--keep 0", "--keep 0: must be a number above 0 and at most 1"],
  ["--keep 25", "--keep 25: must be"],
  ["--keep 0,25", "--keep 0,25: must be"],
  ["--keep 0.001", "Use --keep 0.0079 or more"],
  ["--steps 1.5", "--steps 1.5: must be a whole number"],
  ["--lr fast", "--lr fast: must be a number"],
  ["--optimizer sgd", "must be one of bmuon, muon, adamw"],
  ["--width 16384 --layers 200", "GiB of memory"],
  ["--batch 60000 --context 8000", "GiB of memory"],
  ["--stepz 3", "unknown option '--stepz'"],
  ["--config absent.yaml", "absent.yaml"],
  ["--config empty.txt", "with settings by name"],
  ["--config typo.yaml", '"stepz", which is no setting'],
  ["--config broken.json", "broken.json is not YAML or JSON"],
  ["--config negative.yaml", "steps in negative.yaml: must be"],
])("train %s is refused, and leaves no folder", async (args, phrase) => {
  await expectRefusal(`train ${args} --out never`, phrase);
  expect(existsSync(at("never"))).toBe(false);
});

test.each([
  ["--out run", "run", "already holds a run"],
  ["--out project", "project", "already holds config.json"],
  ["--out project --resume", "project", "was not written by muonkit"],
  ["--out project/config.json", "project", "is a file"],
])("train %s overwrites nothing", async (args, folder, phrase) => {
  const before = contents(folder);
  await expectRefusal(`train text.txt ${args}`, phrase);
  expect(contents(folder)).toEqual(before);
});

const foreign = Buffer.concat(encodeSafetensors({ tensors: randomArrays({ weight: [2, 2] }, 1), metadata: {} }));
const replacing = (from, to) => (bytes) => Buffer.from(bytes.toString("latin1").replace(from, to), "latin1");

test.for([
  ["model.safetensors", "is truncated", (bytes) => bytes.subarray(0, -4)],
  ["model.safetensors", "is not a safetensors file", () => ""],
  ["model.safetensors", "is not a safetensors file", () => "<html>Not found</html>"],
  ["model.safetensors", '"tokens" is missing', () => foreign],
  ["model.safetensors", '"tokens" has the wrong size', replacing("[256,16]", "[9e9,99]")],
  ["model.safetensors", "has the wrong size", replacing("F32", "F16")],
  ["model.safetensors", "not finite", (bytes) => bytes.fill(0xff, bytes.length - 4)],
  ["config.json", "is not JSON", (bytes) => bytes.subarray(0, 50)],
  ["config.json", "was not written by muonkit", () => '{"name": "mine"}'],
  ["config.json", "mamba", () => '{"model_type": "mamba"}'],
  ["config.json", "must be one of gpt, llama, vit, mlp", replacing('"type": "gpt"', '"type": "rnn"')],
  ["config.json", "Upgrade muonkit", replacing('"version": 3', '"version": 4')],
  ["config.json", "has shape [256,16], not [256,32]", replacing('"width": 16', '"width": 32')],
])("a damaged %s is refused: %s", async ([file, phrase, damage]) => {
  cpSync(at("run"), at("damaged"), { recursive: true });
  put(`damaged/${file}`, damage(read("run", file)));
  await expectRefusal("eval damaged text.txt", file, phrase);
});

test("eval and generate name a missing model or text", async () => {
  await expectRefusal("generate absent", "absent does not exist");
  await expectRefusal("generate nothing", "config.json");
  await expectRefusal("eval run empty.txt", "empty.txt is empty");
  await expectRefusal("generate run --temperature -1", "--temperature -1");
});

test("a tensor file round-trips, and any change to its header is read or refused, never a crash", () => {
  const file = { tensors: randomArrays({ a: [2, 3], "b/é": [], c: [5] }, 2), metadata: { note: "x" } };
  const bytes = Buffer.concat(encodeSafetensors(file));
  const decode = (from) =>
    decodeSafetensors(
      { size: from.length, read: (offset, length) => new Uint8Array(from.subarray(offset, offset + length)) },
      "file",
    );
  expect(decode(bytes)).toEqual(file);
  fc.assert(
    fc.property(fc.nat(bytes.length - 49), fc.nat(255), (index, value) => {
      try {
        return sum(Object.values(decode(bytes.with(index, value)).tensors).map(({ data }) => data.length)) === 12;
      } catch (error) {
        return error instanceof InputError;
      }
    }),
    { numRuns: 2000 },
  );
});

test.each(["", "train ", "eval ", "generate ", "predict ", "prune ", "export ", "inspect ", "compare "])(
  "%s--help has an example",
  async (command) => {
    expect(await muonkit(`${command}--help`)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Example:\n  muonkit "),
    });
  },
);
