import { symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { evaluationWindows, trainingBatches } from "../src/data/batches.js";
import { shortestText, splitText } from "../src/data/split.js";
import { readText } from "../src/data/text.js";
import { at, put } from "./command.js";
import "./numbers.js";

const textOf = (...args) => Buffer.from(readText(...args)).toString();
/** Each token is its own position, so a batch shows where it came from. */
const positions = (length) => Int32Array.from({ length }, (_, index) => index);

test("training windows are runs of the text that never touch a validation token", () => {
  const extra = fc.oneof(fc.nat(40), fc.nat(40_000));
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 300 }), extra, fc.nat(), (context, more, seed) => {
      const tokens = positions(shortestText(context) + more);
      const { train, validation } = splitText(tokens, context);
      const heldOut = new Set(validation.flatMap((passage) => [...passage]));
      expect(heldOut.size).toBeGreaterThan(tokens.length / 11);
      const batchAt = trainingBatches(train, { batch: 8, context }, seed);
      for (let index = 0; index < (2 * tokens.length) / (8 * context); index++) {
        const { inputs, targets } = batchAt(index);
        const sound = inputs.data.every((x, i) => targets.data[i] === x + 1 && !heldOut.has(x) && !heldOut.has(x + 1));
        if (!sound) return false;
      }
      return true;
    }),
  );
});

test("the seed and the index alone decide a batch, and an epoch visits each stretch once, at every alignment", () => {
  const order = (seed) => trainingBatches([positions(1010)], { batch: 100, context: 10 }, seed);
  const starts = ({ inputs }) => [...inputs.data].filter((_, index) => index % 10 === 0);
  const batchAt = order(1);
  const epochs = [0, 1, 2].map((index) => starts(batchAt(index)));
  expect(new Set(epochs[0].map((start) => Math.floor(start / 10))).size).toBe(100);
  expect(new Set(epochs[0].map((start) => start % 10)).size).toBe(10);
  expect(epochs[1]).not.toEqual(epochs[0]);
  expect(starts(order(1)(2))).toEqual(epochs[2]);
  expect(starts(order(2)(2))).not.toEqual(epochs[2]);
});

test("evaluation predicts every token but the first exactly once", () => {
  fc.assert(
    fc.property(fc.integer({ min: 2, max: 200 }), fc.integer({ min: 1, max: 20 }), (length, context) => {
      const windows = [...evaluationWindows([positions(length)], { batch: 3, context })].flat();
      expect(windows.flatMap((window) => [...window.subarray(1)])).toEqual([...positions(length).subarray(1)]);
    }),
  );
});

test.each(["é one\n\ntwo\n", "\ufeffé one\n\ntwo\n", "é one\r\n\r\ntwo\r\n", "é one\r\rtwo\r"])(
  "%j reads as the clean text",
  (text) => {
    expect(textOf(put("saved.txt", text))).toBe("é one\n\ntwo\n");
  },
);

test("a folder is read in order of name, without hidden, binary or looping entries", () => {
  put("book/b.md", "\ufeffsecond\r\n");
  put("book/a.txt", "first");
  put("book/c/d.txt", "third");
  put("book/empty.txt", "");
  put("book/.git/config", "hidden");
  put("book/cover.png", Uint8Array.of(0x89, 0x50, 0, 1));
  symlinkSync(at("book"), at("book/c/loop"), "junction");
  const notes = [];
  expect(textOf(at("book"), { onNote: (note) => notes.push(note) })).toBe("first\nsecond\nthird");
  expect(notes).toEqual([expect.stringMatching(/Skipped 1 of 5 files.*cover\.png/)]);
});
