// What users stored must open in every later release. Never regenerate these fixtures.
import { cpSync, readFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { splitText } from "../src/data/split.js";
import { loadModel, warmupCosine } from "../src/index.js";
import { at, json, metrics, put, read } from "./command.js";

test("a run stopped in version 1 of the formats evaluates, is read as a log and resumes", async () => {
  cpSync(fileURLToPath(new URL("fixtures/stored-v1", import.meta.url)), at("v1"), { recursive: true });
  const { result, settings } = JSON.parse(read("v1", "config.json")).training;
  put("held-out.txt", splitText(readFileSync(at("v1", "text.txt")), settings.context).validation[0]);
  expect((await json("eval v1 held-out.txt")).loss).toBeCloseTo(result.valLoss, 4);
  expect((await json("inspect v1/metrics.jsonl")).runs[0].points.map(({ loss }) => loss)).toEqual(
    metrics("v1").map(({ valLoss }) => valLoss),
  );
  const resumed = await json("train v1/text.txt --out v1 --resume");
  expect(resumed).toMatchObject({
    status: "finished",
    resumedFromStep: result.step,
    hiddenWidths: result.hiddenWidths,
  });
  expect(resumed.valLoss).toBeLessThan(result.valLoss);
  const cosine = warmupCosine({ lr: settings.lr, steps: settings.steps, floor: settings.finalLr });
  for (const { step, lr } of metrics("v1").slice(1)) expect(lr).toBeCloseTo(cosine(step - 1), 12);
});

test("a version 2 run, its ONNX file and a version 1 study open whole", async () => {
  cpSync(fileURLToPath(new URL("fixtures/stored-v2", import.meta.url)), at("v2"), { recursive: true });
  expect((await json("eval v2/table v2/rows.csv")).loss).toBeCloseTo(JSON.parse(read("v2/eval.json")).loss, 5);
  const { config, params, preparation } = await loadModel(at("v2/table"));
  expect(await loadModel(at("v2/table.onnx"))).toEqual({ config, params, preparation });
  const { runs, freeze } = JSON.parse(read("v2/study/results.json"));
  expect(await json("study v2/study.yaml --out v2/study")).toMatchObject({ runs, freeze });
});

test("a version 1 study that was cut short goes on with the schedule that it began with", async () => {
  cpSync(fileURLToPath(new URL("fixtures/stored-v2", import.meta.url)), at("cut"), { recursive: true });
  const { runs } = JSON.parse(read("cut/study/results.json"));
  rmSync(at("cut/study/confirm/rows/bmuon"), { recursive: true });
  const again = await json("study cut/study.yaml --out cut/study");
  expect(again.runs.map(({ valLoss }) => valLoss)).toEqual(runs.map(({ valLoss }) => expect.closeTo(valLoss, 4)));
});

test("a version 2 study and its version 3 runs open whole", async () => {
  cpSync(fileURLToPath(new URL("fixtures/stored-v3", import.meta.url)), at("v3"), { recursive: true });
  const { runs, freeze } = JSON.parse(read("v3/study/results.json"));
  expect(await json("study v3/study.yaml --out v3/study")).toMatchObject({ runs, freeze });
});
