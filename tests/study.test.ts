import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { writeStripes } from "../bench/jobs.js";
import { at, expectRefusal, json, metrics, muonkit, put, read, SPEECHES, start } from "./command.js";
import { finishedRuns, lossesOf, putStudy, readJson, TEXT, untilFinished } from "./studies.js";

const example = (name) => fileURLToPath(new URL(`../examples/${name}.yaml`, import.meta.url));
const mean = (values) => values.reduce((total, value) => total + value) / values.length;
const SHORT = { develop: { grid: 1, extend: 0, audit: 0 }, strategies: ["adamw", "muon"], seeds: [2, 3] };

/** The trapezoid rule on a run's own log. */
function areaOf(folder) {
  const rows = metrics(folder);
  return mean(
    rows
      .slice(1)
      .map(
        (row, index) =>
          (((row.valLoss + rows[index].valLoss) / 2) * (row.step - rows[index].step) * (rows.length - 1)) /
          rows.at(-1).step,
      ),
  );
}

describe("a study", () => {
  let results = {};
  const runsOf = (stage, strategy) => results.runs.filter((run) => run.stage === stage && run.strategy === strategy);
  const copy = (name) => {
    cpSync(at("whole"), at(name), { recursive: true });
    return `study study.json --out ${name}`;
  };
  beforeAll(async () => {
    results = await json(`study ${putStudy("study.json")} --out whole`);
  });

  test("tunes each strategy and the narrow control equally, and confirms each on every seed", () => {
    for (const strategy of ["adamw", "muon", "bmuon", "narrow-muon"]) {
      expect(runsOf("develop", strategy).map(({ seed, steps }) => [seed, steps])).toEqual(Array(5).fill([1, 20]));
      expect(runsOf("confirm", strategy).map(({ seed }) => seed)).toEqual([101, 102, 103]);
    }
    expect(new Set(results.runs.map(({ id }) => id)).size).toBe(32);
    expect(readJson("whole/results.json")).toEqual({ format: "muonkit-results", version: 1, ...results });
  });

  test("confirms the candidate with the lowest AUC", () => {
    for (const { strategy, selected, regret } of results.workloads[0].strategies) {
      const areas = runsOf("develop", strategy).map(({ id }) => areaOf(`whole/${id}`));
      const best = runsOf("develop", strategy)[areas.indexOf(Math.min(...areas))];
      expect(selected.id).toBe(best.id);
      expect(regret[0]).toBeCloseTo(mean(areas) / Math.min(...areas) - 1, 10);
      for (const { id } of runsOf("confirm", strategy))
        expect(readJson("whole", id, "config.json").training.settings).toMatchObject(best.tuned);
    }
  });

  test("starts a seed's strategies from the same weights, one after another in rotating order", () => {
    const firsts = [101, 102, 103].map((seed) => {
      const runs = results.runs.filter((run) => run.seed === seed);
      const wide = runs.filter(({ strategy }) => strategy !== "narrow-muon");
      expect(new Set(wide.map(({ id }) => metrics(`whole/${id}`)[0].valLoss)).size).toBe(1);
      return runs[0].strategy;
    });
    expect(firsts).toEqual(["adamw", "muon", "bmuon"]);
    const written = (id, file) => statSync(at("whole", id, file)).mtimeMs;
    const timed = results.runs.filter(({ stage }) => stage === "confirm");
    const times = timed.flatMap(({ id }) => [written(id, "study-run.json"), written(id, "config.json")]);
    expect(times).toEqual(times.toSorted((a, b) => a - b));
    expect(Math.min(...timed.map(({ id }) => written(id, "test.json")))).toBeGreaterThanOrEqual(times.at(-1));
  });

  test("gives the gains that compare finds in its folders, and the test gains of its runs", async () => {
    const { comparisons } = await json("compare adamw=whole/confirm/text/adamw muon=whole/confirm/text/muon");
    const [own] = results.workloads[0].comparisons;
    expect([own.data, own.time]).toEqual([comparisons[0].data, comparisons[0].time]);
    const [adam, muon] = ["adamw", "muon"].map((name) => runsOf("confirm", name));
    expect(own.test.gain).toBeCloseTo(mean(adam.map((run, seed) => 1 - muon[seed].test.loss / run.test.loss)), 12);
    expect(adam[0].test.valLoss).toBeCloseTo(adam[0].valLoss, 5);
    expect(adam[0].test.loss).not.toBeCloseTo(adam[0].valLoss, 3);
  });

  test("sets BMuon against a control of its final size, and says which won", () => {
    const [[ours], [control]] = [runsOf("confirm", "bmuon"), runsOf("confirm", "narrow-muon")];
    expect(control.parameters).toBe(ours.parameters);
    expect(results.workloads[0].controls).toMatchObject([{ reference: "narrow-muon", alternative: "bmuon" }]);
    expect(read("whole/report.html").toString()).toMatch(
      /On text, (neither bmuon nor its control|bmuon beat its control|the control narrow-muon beat)/,
    );
  });

  test("warns that it tuned on short runs", () => {
    expect(read("whole/report.html").toString()).toContain("Settings were chosen on 50% of the steps");
  });

  test("repeats no run and no test when it is run again", async () => {
    const stamps = () => [finishedRuns("whole"), statSync(at("whole/confirm/text/muon/seed-101/test.json")).mtimeMs];
    const before = stamps();
    expect(await json("study study.json --out whole")).toEqual(results);
    expect(stamps()).toEqual(before);
  });

  test("carries on after kills in each stage, to the same losses", async () => {
    let before = {};
    for (const count of [4, 23]) {
      const { child, ended } = start("study study.json --out killed");
      await untilFinished("killed", count);
      child.kill("SIGKILL");
      await ended;
      before = { ...finishedRuns("killed"), ...before };
    }
    expect(existsSync(at("killed/results.json"))).toBe(false);
    expect(lossesOf(await json("study study.json --out killed --cores 1"))).toEqual(lossesOf(results));
    expect(finishedRuns("killed")).toMatchObject(before);
  });

  test("refuses a changed config or changed data, and follows data that only moved", async () => {
    copy("changed");
    const refused = (changes, what) => expectRefusal(`study ${putStudy("other.json", changes)} --out changed`, what);
    await refused({ seeds: [101, 102, 104] }, "differs in seeds");
    await refused({ strategies: ["muon", "adamw", "bmuon"] }, "differs in reference");
    await refused({ workloads: { text: { ...TEXT, steps: 41 } } }, "workloads.text.steps");
    const moved = { workloads: { text: { ...TEXT, data: "moved.txt" } } };
    put("moved.txt", `${SPEECHES.slice(0, 39_999)}!`);
    await refused(moved, "the data of text");
    put("moved.txt", read("text.txt"));
    expect(await json(`study ${putStudy("other.json", moved)} --out changed`)).toEqual(results);
  });

  test("chooses nothing again once it is frozen", async () => {
    const command = copy("thawed");
    rmSync(at("thawed/develop"), { recursive: true });
    expect(await json(command)).toEqual(results);
    expect(existsSync(at("thawed/develop"))).toBe(false);
    const freeze = readJson("thawed/freeze.json");
    freeze.selection[0].ranking.reverse();
    put("thawed/freeze.json", JSON.stringify(freeze));
    await expectRefusal(command, "freeze.json was changed");
    rmSync(at("thawed/freeze.json"));
    await expectRefusal(command, "nothing may be chosen");
  });

  test("never pairs times from two machines", async () => {
    const command = copy("moved");
    const path = "moved/confirm/text/muon/seed-102/study-run.json";
    const placement = readJson(path);
    put(path, JSON.stringify({ ...placement, machine: { ...placement.machine, name: "<b>other</b>" } }));
    const [[{ data, time }], [before]] = [await json(command), results].map(
      ({ workloads }) => workloads[0].comparisons,
    );
    expect(data).toEqual(before.data);
    expect(time).toMatchObject({ seeds: [101, 103], gains: [before.time.gains[0], before.time.gains[2]] });
    expect(read("moved/report.html").toString()).toContain("&lt;b&gt;other");
  });
});

describe("a study of BMuon alone, selected by loss", () => {
  const command = "study by-loss.json --out by-loss";
  let results = {};
  beforeAll(async () => {
    // Close rates, where the one that is ahead early is not the one that ends best.
    const strategies = { bmuon: { auxiliaryLr: 0.02, search: { lr: [0.02, 0.3] } } };
    const develop = { grid: 8, extend: 0, audit: 0, select: "loss" };
    putStudy("by-loss.json", { ...SHORT, workloads: { text: { ...TEXT, steps: 100 } }, strategies, develop });
    results = await json(command);
  });

  test("confirms the candidate whose saved model is best, and measures regret in that loss", () => {
    const agreesWithAuc = results.workloads[0].strategies.map(({ strategy, selected, regret }) => {
      const tried = results.runs.filter((run) => run.stage === "develop" && run.strategy === strategy);
      const bestBy = (figure) => tried.toSorted((a, b) => a[figure] - b[figure])[0];
      expect(selected.id).toBe(bestBy("valLoss").id);
      expect(regret[0]).toBeCloseTo(mean(tried.map(({ valLoss }) => valLoss)) / bestBy("valLoss").valLoss - 1, 10);
      return selected.id === bestBy("auc").id;
    });
    expect(agreesWithAuc).toContain(false);
    expect(read("by-loss/report.html").toString()).toContain("The lowest validation loss of the saved model won");
  });

  test("lists the gain against the control once", async () => {
    const { stdout } = await muonkit(command.split(" "));
    expect(stdout).toMatch(/text\W+bmuon\W+narrow-muon/);
    expect(stdout).not.toMatch(/text\W+narrow-muon\W+bmuon/);
  });
});

test("records diverging candidates and goes on, even where all of a strategy's do", async () => {
  const strategies = { adamw: { search: { lr: [1e-3, 1e30] } }, muon: null, wild: { optimizer: "adamw", lr: 1e30 } };
  const config = putStudy("wild.json", { ...SHORT, strategies, develop: { grid: 3, extend: 0, audit: 1 } });
  const { runs, failures, workloads } = await json(`study ${config} --out wild`);
  expect(runs.find(({ id }) => id === "develop/text/adamw/03")).toMatchObject({ valLoss: null, status: "diverged" });
  expect(failures).toEqual(runs.filter(({ valLoss }) => valLoss === null).map(({ id }) => id));
  expect(workloads[0].strategies.map(({ selected }) => selected !== null)).toEqual([true, true, false]);
  expect(workloads[0].comparisons.map(({ alternative }) => alternative)).toEqual(["muon"]);
  expect(read("wild/report.html").toString()).toContain("Every candidate of wild diverged");
  expect(read("wild/report.html").toString()).not.toContain("Settings were chosen on");
});

test("tests images on their own split with tail and worst class, cuts the paper's BMuon, and pools", async () => {
  writeStripes(at("stripes"), { train: 600, t10k: 100 });
  const images = { data: "stripes", width: 16, heads: 2, layers: 1, batch: 16, steps: 20 };
  const workloads = { even: images, tail: { ...images, "Long-Tail": "10" } };
  const strategies = { adamw: {}, paper: { optimizer: "bmuon", retire: false } };
  const results = await json(
    `study ${putStudy("images.json", { ...SHORT, workloads, strategies })} --out stripes/study`,
  );
  const run = (id) => results.runs.find((each) => each.id === `confirm/${id}/seed-2`);
  const { loss, accuracy } = await json("eval stripes/study/confirm/tail/adamw/seed-2 stripes --threads 1");
  expect(run("tail/adamw").test).toMatchObject({ loss, accuracy, tailAccuracy: expect.any(Number) });
  expect(run("even/adamw").test.tailAccuracy).toBeUndefined();
  expect(run("even/paper").test.parameters).toBe(run("even/narrow-muon").parameters);
  expect(results.pooled[0].data.gain).toBeCloseTo(
    mean(results.workloads.map(({ comparisons }) => comparisons[0].data.gain)),
    12,
  );

  writeStripes(at("stripes"), { train: 600, t10k: 90 });
  await expectRefusal("study images.json --out stripes/study", "the data of even");
});

test("takes a test file for a table, and reads YAML as people save it", async () => {
  const rows = (from, count) =>
    ["x,y", ...Array.from({ length: count }, (_, i) => `${from + i},${Math.sin(from + i).toFixed(3)}`)].join("\n");
  put("conf/rows.csv", rows(0, 200));
  put("conf/later.csv", rows(200, 30));
  const workload =
    "  Rows:\r\n    DATA: rows.csv\r\n    test: later.csv\r\n    target: y\r    model: MLP\r\n    Steps: '10'\r\n";
  put(
    "conf/table.yml",
    `\ufeffWorkloads:\r\n${workload}\r\nstrategies:\r\n  AdamW:\r\n  variance_muon:\r\nseeds: [7]\r\ndevelop: {grid: 1, extend: 0, audit: 0}\r\n`,
  );
  const { runs } = await json("study conf/table.yml --out table");
  const { loss } = await json("eval table/confirm/Rows/variance_muon/seed-7 conf/later.csv --threads 1");
  expect(runs.at(-1).test.loss).toBe(loss);
});

test.each([
  [{ strategies: ["muon"] }, "two or more strategies"],
  [{ strategies: ["adamw", "lion"] }, "Strategy lion on text: give it an optimizer"],
  [{ strategies: { adamw: {}, muon: { batch: 8 } } }, 'has "batch", which is no setting'],
  [{ strategies: { adamw: {}, muon: { lr: 0.1, auxiliaryLr: 0.1 } } }, "nothing is left to tune"],
  [{ strategies: { adamw: {}, muon: { search: { lr: [0.1, 0.01] } } } }, "must be [low, high]"],
  [{ strategies: { adamw: { search: { auxiliaryLr: [0.1, 1] } }, muon: {} } }, "adamw has no auxiliaryLr"],
  [{ strategies: { bmuon: {}, "narrow-muon": { optimizer: "adamw" } } }, "the name of BMuon's control"],
  [{ workloads: { "../up": TEXT } }, "a name is a letter"],
  [{ workloads: { text: { ...TEXT, data: "absent.txt" } } }, "absent.txt does not exist"],
  [{ workloads: { text: { ...TEXT, test: "text.txt" } } }, "is among the training data"],
  [{ workloads: { text: { ...TEXT, longTail: 10 } } }, "longTail is not for gpt on text"],
  [{ workloads: { text: { ...TEXT, data: "short.txt", context: 200 } } }, "too short"],
  [{ seeds: [1, 2] }, "must leave out develop's seed"],
  [{ seeds: [2, 2] }, "has a seed twice"],
])("refuses %j and leaves no folder", async (changes, message) => {
  put("short.txt", SPEECHES.slice(0, 300));
  await expectRefusal(`study ${putStudy("bad.json", changes)} --out bad`, message);
  expect(existsSync(at("bad"))).toBe(false);
});

test("refuses a folder that holds other files", async () => {
  put("mine/notes.txt", "mine");
  await expectRefusal(`study ${putStudy("study.json")} --out mine`, "already holds files");
  expect(readdirSync(at("mine"))).toEqual(["notes.txt"]);
});

test("a dry run lists the runs that the study then does, and writes nothing", async () => {
  const { runs, estimatedSeconds } = await json("study study.json --out dry --dry-run");
  expect(runs.map(({ id }) => id)).toEqual(readJson("whole/results.json").runs.map(({ id }) => id));
  expect(estimatedSeconds).toBeGreaterThan(0);
  expect(existsSync(at("dry"))).toBe(false);
});

test.each([
  ["quick-study", 2 * 4 * (9 + 3)],
  ["two-hour-study", 3 * 6 * (23 + 5)],
  ["control-study-deep", 2 * (10 + 5)],
  ["paper-study", 4 * 4 * (23 + 5)],
])("the example %s can be sized with no downloads", async (name, runs) => {
  const { code, stdout, stderr } = await muonkit(["study", example(name), "--dry-run"]);
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(new RegExp(`^${runs} runs, in about \\d`));
});

test("the example control-study can be sized once its table is beside it", async () => {
  put("sized/diamonds.csv", ["carat,price", ...Array.from({ length: 200 }, (_, i) => `${i / 50},${i * i}`)].join("\n"));
  put("sized/study.yaml", readFileSync(example("control-study")));
  expect((await json("study sized/study.yaml --dry-run")).runs).toHaveLength(5 * 2 * (10 + 5));
});
