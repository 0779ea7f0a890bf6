import { symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { eventRecord } from "../bench/event-file.js";
import { InputError } from "../src/errors.js";
import { maskedChecksum } from "../src/logs/formats/records.js";
import { readRuns } from "../src/logs/read.js";
import { at, put } from "./command.js";

let count = 0;
const lines = (...rows) => `${rows.join("\n")}\n`;
const saved = (content, name = "log.csv") => put(`${count++}/${name}`, content);

async function read(path, options = {}) {
  const notes = [];
  const runs = await readRuns(path, options, notes);
  const rows = runs.map(({ points }) => points.map(({ step, loss, seconds }) => [step, loss, seconds]));
  return { runs, run: runs[0], rows, notes: notes.join("\n") };
}

async function expectRefused(path, phrase, options = {}) {
  const error = await read(path, options).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain(phrase);
}

const CLEAN = lines("step,val_loss,train_time", "0,4.125,0", "1000,2.5,10.5", "2000,1.375,1200.25");
const POINTS = [
  [0, 4.125, 0],
  [1000, 2.5, 10.5],
  [2000, 1.375, 1200.25],
];
const semicolons = CLEAN.replaceAll(",", ";").replaceAll(".", ",");

describe("a table gives the same points", () => {
  test.each(
    Object.entries({
      "as it is": CLEAN,
      "with semicolons and decimal commas": semicolons,
      "with dots between thousands": semicolons.replace(/^(\d)000/gm, "$1.000").replace("1200", "1.200"),
      "with commas between thousands": CLEAN.replace(/^(\d)000/gm, '"$1,000"').replace("1200.25", '"1,200.25"'),
      "with quoted decimal commas": CLEAN.replace(/(\d+)\.(\d+)/g, '"$1,$2"'),
      "with tabs": CLEAN.replaceAll(",", "\t"),
      "with a BOM and CRLF": `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`,
      "with other letter case and spaces": CLEAN.replace(
        "step,val_loss,train_time",
        "STEP, Validation Loss ,Training Time (s)",
      ),
      "with blank rows": CLEAN.replaceAll("\n", "\n\n,,\n"),
      "under a title": `Results, final run\nExported,2027\n\n${CLEAN}`,
      "under a padded title": `sep=;\nMy run;;\n${semicolons}`,
      "over a row of units": CLEAN.replace("\n", "\n-,nats,[s]\n"),
      "with one value to a row": lines(
        "step,name,value",
        ...POINTS.flatMap(([step, loss, time]) => [`${step},train_time,${time}`, `${step},val_loss,${loss}`]),
      ),
      "with no final newline": CLEAN.trim(),
      "with its header repeated": CLEAN.replace("2000", "step,val_loss,train_time\n2000"),
      "sorted with the newest first": lines("step,val_loss,train_time", ...CLEAN.trim().split("\n").slice(1).reverse()),
      "in milliseconds": lines("iter,valLoss,train_time_ms", "0,4.125,0", "1e3,2.5,10500", "2000.0,1.375,1200250"),
      "with NaN on rows without a validation": lines(
        "step,val_loss,train_time",
        "0,4.125,0",
        "500,nan,5",
        "1000,2.5,10.5",
        "1500,nan,20",
        "2000,1.375,1200.25",
        "2500,nan,1300",
      ),
      "by split": lines(
        "step,split,loss,train_time",
        ...POINTS.flatMap(([step, loss, time]) => [`${step},train,9,${time}`, `${step},val,${loss},${time}`]),
      ),
      "as JSON Lines": lines(
        ...POINTS.flatMap(([step, loss, time]) => [
          `{"step":${step},"train_time":${time},"norm":NaN}`,
          `{"step":${step},"val":{"loss":${loss}}}`,
        ]),
      ),
      "as a JSON list": JSON.stringify(
        POINTS.map(([step, val_loss, train_time]) => ({ step, val_loss, train_time })),
        null,
        1,
      ),
    }),
  )("%s", async (_, text) => {
    const { rows, run, notes } = await read(saved(text));
    expect([rows, run.status, run.clock, notes]).toEqual([[POINTS], "ok", "training", ""]);
  });
});

test.each([
  ["a missing cell", `${CLEAN}3000,1.2`],
  ["an open quote", `${CLEAN}3000,1.2,"13`],
  ["lost decimals", "step,val_loss\n0,4.125\n1000,2.500\n2000,1.375\n3000,1.2"],
  ["a shortened counter", "val_loss,step\n4,0\n3,1000\n2,2000\n1,30"],
  [
    "half a JSON line",
    `${lines(...POINTS.map(([step, loss]) => `{"step":${step},"val_loss":${loss}}`))}{"step":3000,"val_l`,
  ],
  [
    "half a text line",
    `${lines(...POINTS.map(([step]) => `step:${step}/9 val_loss:3.1 train_time:${step}ms`))}step:3000/9 val_loss:3.`,
  ],
])("a last line cut off with %s is left out and mentioned", async (_, text) => {
  const { run, notes } = await read(saved(text));
  expect([run.status, run.points.map(({ step }) => step)]).toEqual(["ok", [0, 1000, 2000]]);
  expect(notes).toContain("cut off");
});

test.each([
  ["step,val_loss,eval_loss\n1,2,3\n", 'several validation losses: "val_loss", "eval_loss"'],
  ["step,loss,test_loss\n1,2,3\n", 'no validation loss. It has "loss", "test_loss"'],
  ["x,val_loss\n1,2\n", "Name one with --step"],
  ["step,val_loss\n1,2\n2,oops\n", 'line 3: "oops" in column "val_loss" is not a number'],
  ['step,val_loss\n1,"2,125"\n', "decimal comma or a thousands separator"],
  ["step,val_loss\n1,2\n2,1,5\n3,1\n", "line 3: 3 cells under 2 names"],
  ["step,val_loss\n1,2\n,1\n", "line 3 has a loss but no usable"],
  [
    lines(
      "step,lr,val_loss",
      ...[1, 2, 3, 4].flatMap((step) => [`${step},0.1,${9 - step}`, `${step},0.2,${8 - step}`]),
    ),
    "--run",
  ],
  ['{"step":1,"val_loss":2}\noops\n{"step":2,"val_loss":1}\n', "line 2 is not JSON"],
  ["", "is empty"],
  [Buffer.from(CLEAN, "utf16le"), "UTF-8"],
])("what is ambiguous or broken is refused with its cause (%#)", (text, phrase) => expectRefused(saved(text), phrase));

describe("steps that fall back", () => {
  const log = (...rows) => read(saved(lines("step,val_loss,train_time", ...rows)));
  const FIRST = ["0,5,0", "100,4,10", "200,3,20", "300,2.5,30"];

  test("to the start begin a new run", async () => {
    const { rows } = await log(...FIRST, "0,6,0", "100,5,11");
    expect(rows.map(({ length }) => length)).toEqual([4, 2]);
    expect(rows[1]).toEqual([
      [0, 6, 0],
      [100, 5, 11],
    ]);
  });

  test.each([
    ["a restarted clock is continued", ["200,2.9,11", "300,2.4,22"], [21, 32]],
    ["a restored clock is kept", ["200,2.9,21", "300,2.4,32"], [21, 32]],
    ["a clock that ran on is kept", ["200,2.9,41", "300,2.4,52"], [41, 52]],
    ["a clock that restarts at the resumed step loses no time", ["200,2.9,0", "300,2.4,11"], [20, 31]],
  ])("part-way replace the earlier rows, and %s", async (_, later, [second, third]) => {
    const { rows, notes } = await log(...FIRST, ...later);
    expect(rows).toEqual([
      [
        [0, 5, 0],
        [100, 4, 10],
        [200, 2.9, second],
        [300, 2.4, third],
      ],
    ]);
    expect(notes).toContain("goes back to step 200");
  });

  test("continue the clock from the last training row kept, and undo a divergence that they replace", async () => {
    const { rows, run } = await log("0,5,0", "100,4,10", "150,,15", "160,,16", "200,nan,20", "160,,1", "200,3,5");
    expect([run.status, rows[0].at(-1)]).toEqual(["ok", [200, 3, 21]]);
  });

  test("leave a clock of dates as it is", async () => {
    const rows = [
      [0, 0],
      [100, 10],
      [200, 20],
      [300, 30],
      [200, 50],
      [300, 60],
    ].map(([step, time]) => `${1.7e9 + time},${step},${99 - time}`);
    expect(
      (await read(saved(lines("Wall time,Step,Value", ...rows)))).run.points.map(({ seconds }) => seconds),
    ).toEqual([0, 10, 50, 60]);
  });

  test("are not needed for a restarted clock to be continued", async () => {
    expect((await log(...FIRST, "400,2,10", "500,1,20")).rows[0].slice(-2)).toEqual([
      [400, 2, 40],
      [500, 1, 50],
    ]);
  });
});

test.each([
  ["a NaN loss", "step,val_loss\n0,4\n1,3\n2,NaN\n3,2\n", "diverged"],
  [
    "an infinite loss",
    '{"step":0,"val_loss":4}\n{"step":1,"val_loss":3}\n{"step":2,"val_loss":Infinity}\n',
    "diverged",
  ],
  ["empty losses on evaluation rows", "step,validation/loss,validation/num_examples\n0,4,9\n1,3,9\n2,,9\n", "diverged"],
  ["an empty loss where every row had one", "step,loss,val_loss\n0,4,4\n1,3,3\n2,,\n", "diverged"],
  ["a training loss that stays NaN", "step,loss,val_loss\n0,4,4\n1,3,3\n2,nan,\n", "diverged"],
  ["a training loss that recovers", "step,loss,val_loss\n0,nan,4\n1,3,3\n2,nan,\n3,2,\n", "ok"],
  ["sparse rows", "step,train_loss,val_acc,val_loss\n0,,0.1,4\n1,3,,\n1,,0.2,3\n2,2,,\n", "ok"],
  ["accuracy logged more often", "step,val_acc,val_loss\n0,0.1,4\n1,0.2,\n2,0.3,0\n3,0.4,\n", "ok"],
])("with %s, a run is told from a diverged one", async (_, text, status) => {
  const { run } = await read(saved(text));
  expect([run.status, run.points.length]).toEqual([status, 2]);
});

test("one NaN early in a run is no placeholder", async () => {
  expect((await read(saved("step,val_loss\n0,4\n1,nan\n2,3\n3,2\n"))).run.status).toBe("diverged");
});

test("a clock is labelled by its name, and a per-step time is no clock", async () => {
  const clockOf = async (names, ...rows) => {
    const { run } = await read(
      saved(lines(`step,val_loss,${names}`, ...rows.map((row, step) => `${step},${9 - step},${row}`))),
    );
    return [run.clock, run.points.at(-1).seconds];
  };
  expect(await clockOf("total_duration,accumulated_submission_time", "5,1", "9,2")).toEqual(["training", 2]);
  expect(await clockOf("_runtime", 5, 9)).toEqual(["wall", 9]);
  expect(await clockOf("timestamp", 1700000000000, 1700000004000)).toEqual(["wall", 4]);
  expect(await clockOf("time", "2027-01-02T10:00:00Z", "2027-01-02T10:01:00Z")).toEqual(["wall", 60]);
  expect(await clockOf("time", 0.21, 0.19, 0.2, 0.18, 0.22)).toEqual([null, null]);
});

test("a seed comes from a column, then a config, then a name", async () => {
  put("seeds/seed1/metrics.csv", "step,val_loss,seed\n1,2,11\n");
  put("seeds/seed1/config.json", '{"seed": 99}');
  put("seeds/seed2/metrics.csv", CLEAN);
  put("seeds/seed2/hparams.yaml", "model: !!python/object:a.B {}\ntrainer:\n  seed: 12\n");
  put("seeds/run_Seed-013.csv", CLEAN);
  put("seeds/seed1/params.yaml", "a: *missing");
  put("seeds/README.txt", "Three runs.");
  symlinkSync(at("seeds/seed2"), at("seeds/zlatest"), "junction");
  expect((await read(at("seeds"))).runs.map(({ seed }) => seed)).toEqual([13, 11, 12]);
  const { runs } = await read(saved(lines("seed,step,val_loss", "1,0,4", "2,0,5", "1,9,3", "2,9,2")));
  expect(runs.map(({ seed, points }) => [seed, points[1].loss])).toEqual([
    [1, 3],
    [2, 2],
  ]);
});

test("Weights & Biases: one run for each column, less its twins, chosen by pattern", async () => {
  const path = saved(
    lines(
      '"Step","a - b - val/loss","a - b - val/loss__MIN","muon - val/loss","bmuon - val/loss"',
      '"0","4","4","5","6"',
      '"1","3","3","","5"',
      '"2","","","2",""',
    ),
  );
  const { runs, rows, notes } = await read(path);
  expect(runs.map(({ label, status }) => `${label} ${status}`)).toEqual(["a - b ok", "muon ok", "bmuon ok"]);
  expect(rows[1]).toEqual([
    [0, 5, null],
    [2, 2, null],
  ]);
  expect(notes).toContain("may count calls to the logger");
  expect((await read(`${path}#muon*`)).rows).toEqual([rows[1]]);
});

test("TensorBoard's download is taken as a validation loss unless its name says otherwise", async () => {
  const text = lines("Wall time,Step,Value", "1700000000.5,0,4", "1700000010.5,5,3");
  expect(await read(saved(text))).toMatchObject({
    run: { clock: "wall" },
    rows: [
      [
        [0, 4, 0],
        [5, 3, 10],
      ],
    ],
  });
  await expectRefused(saved(text, "run-a-tag-train_loss.csv"), "not a validation loss");
});

test("MLflow's download and its file store give the same run", async () => {
  const row = (metric, step, value) => `mine,abc,${metric},${step},${1700000000000 + 1000 * step},${value}`;
  const download = saved(
    lines(
      "Run,Run ID,metric,step,timestamp,value",
      row("val/loss", 5, 3),
      row("lr", 0, 1),
      row("val/loss", 0, 4),
      row("val/loss", 5, 3),
    ),
  );
  put("mlruns/0/abc/metrics/val/loss", lines("1700000000000 4 0", "1700000005000 3 5"));
  put("mlruns/0/abc/params/seed", "7");
  for (const path of [download, at("mlruns")])
    expect((await read(path)).rows).toEqual([
      [
        [0, 4, 0],
        [5, 3, 5],
      ],
    ]);
  expect((await read(at("mlruns"))).run.seed).toBe(7);
});

test("where every step is 0 there is no data axis until rows are counted", async () => {
  const path = put("flat/metrics/val_loss", lines("1700000000000 4 0", "1700000001000 3 0", "1700000002000 2 0"));
  expect((await read(path)).run).toMatchObject({ stepUnit: null, points: { length: 3 } });
  expect((await read(path, { step: "row" })).rows).toEqual([
    [
      [1, 4, 0],
      [2, 3, 1],
      [3, 2, 2],
    ],
  ]);
});

test("Hugging Face: the last checkpoint's history, with its tokens and a bare NaN", async () => {
  const state = (...rows) =>
    `{\n"log_history": [${rows.map(([step, loss]) => `{"step": ${step}, "eval_loss": ${loss}, "eval_runtime": 2, "num_input_tokens_seen": ${64 * step}}`)}]}`;
  put("hf/checkpoint-9/trainer_state.json", state([9, 4]));
  put("hf/checkpoint-20/trainer_state.json", state([9, 4], [10, 3], [20, "NaN"]));
  const { runs } = await read(at("hf"));
  expect(runs).toMatchObject([
    { status: "diverged", divergedAtStep: 20, clock: null, dataUnit: "tokens", points: [{ data: 576 }, { data: 640 }] },
  ]);
});

test("nanoGPT has no clock; modded-nanogpt has one, under its source and past its warm-up reset", async () => {
  const nano = await read(
    saved(
      lines(
        "step 0: train loss 4.3, val loss 4.2",
        "iter 0: loss 4.3, time 900.1ms, mfu 1%",
        "step 250: train loss 2.0, val loss 2.1",
      ),
      "out.log",
    ),
  );
  expect(nano.rows).toEqual([
    [
      [0, 4.2, null],
      [250, 2.1, null],
    ],
  ]);
  const text = lines(
    "print(f'step:{step}/{n} val_loss:{loss:.4f}')",
    "step:0/125 val_loss:9.5 train_time:200ms",
    "step:9/125 train_loss:8 train_time:4000ms",
    "step:11/125 train_loss:7 train_time:100ms",
    "step:125/125 val_loss:5 train_time:16.5s",
  );
  expect((await read(saved(text, "a.txt"))).rows).toEqual([
    [
      [0, 9.5, 0.2],
      [125, 5, 16.5],
    ],
  ]);
});

describe("event files", () => {
  const START = 1.7e9;
  const events = (folder, start, ...records) =>
    put(`${folder}/events.out.tfevents.${start}.host`, Buffer.concat([eventRecord(start, 0), ...records]));

  test("are checksummed with CRC-32C", () => {
    // The standard check value E3069283, rotated right by 15 bits, plus the format's offset.
    expect(maskedChecksum(Buffer.from("123456789"), 0, 9)).toBe((0x2507c60d + 0xa282ead8) >>> 0);
  });

  test.each(["simple", "content", "doubles"])(
    "give %s scalars, among other axes and media, across a resume",
    async (encoding) => {
      const loss = (time, step, value) => eventRecord(START + time, step, "val/loss", value, encoding);
      const others = [
        eventRecord(START + 11, 5000, "train/loss", 1),
        eventRecord(START + 12, 0, "samples", 3e6, "image"),
      ];
      events(encoding, START, loss(10, 1, 4), ...others, loss(20, 2, 3), loss(30, 3, 2.5));
      events(encoding, START + 9000, loss(9025, 3, 2.25), loss(9035, 4, 2), loss(9045, 5, 1).subarray(0, 30));
      const { rows, run, notes } = await read(at(encoding));
      expect([rows, run.clock]).toEqual([
        [
          [
            [1, 4, 10],
            [2, 3, 20],
            [3, 2.25, 45],
            [4, 2, 55],
          ],
        ],
        "wall",
      ]);
      expect(notes).toContain("cut off");
    },
  );

  test("keep the tokens of each validation, however many are logged between", async () => {
    const records = Array.from({ length: 160_001 }, (_, step) => {
      const tokens = eventRecord(START + step, step, "tokens", 8 * step);
      return step % 40_000 === 0 ? Buffer.concat([tokens, eventRecord(START + step, step, "val_loss", 1)]) : tokens;
    });
    events("long", START, Buffer.concat(records));
    expect((await read(at("long"))).run.points.map(({ data }) => data)).toEqual([
      0, 320_000, 640_000, 960_000, 1_280_000,
    ]);
  });

  test("count once beside a table of the same run", async () => {
    events("twice", START, ...POINTS.map(([step, loss]) => eventRecord(START + step, step, "val_loss", loss)));
    put("twice/metrics.csv", CLEAN);
    expect((await read(at("twice"))).rows).toEqual([POINTS]);
  });

  test("count a run that blew up before its first validation, as tables do", async () => {
    events("blown/a", START, eventRecord(START, 1, "loss", 4), eventRecord(START, 2, "loss", NaN));
    put("blown/b.csv", "step,loss\n1,4\n2,nan\n");
    expect((await read(at("blown"))).runs).toMatchObject(Array(2).fill({ status: "diverged", points: [] }));
  });

  test("are refused if damaged", async () => {
    const record = eventRecord(START, 1, "val_loss", 4);
    await expectRefused(events("flipped", START, record.with(-6, 1)), "is damaged");
    await expectRefused(put("text/events.out.tfevents.1", "This is not an event file at all."), "is not an event file");
  });
});
