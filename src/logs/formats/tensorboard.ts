// TensorBoard event files, streamed. The field numbers are those of TensorFlow's Event, Summary and TensorProto.
import { basename, dirname } from "node:path";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import type { Log, LogOptions } from "../log.js";
import { isAboutValidation } from "../names.js";
import { collectSeries } from "../series.js";
import { readRecords, recordWindow } from "./records.js";

const EVENT = { wallTime: 1, step: 2, summary: 5 };
const SUMMARY_VALUE = 1;
const VALUE = { tag: 1, simple: 2, tensor: 8 };
const TENSOR = { type: 1, content: 4, floats: 5, doubles: 6, ints: 7, longs: 10 };

/** For each of TensorFlow's types that is read: its size, and how to read one. */
const CONTENT: Record<number, [bytes: number, read: (from: Buffer, at: number) => number]> = {
  1: [4, (from, at) => from.readFloatLE(at)],
  2: [8, (from, at) => from.readDoubleLE(at)],
  3: [4, (from, at) => from.readInt32LE(at)],
  9: [8, (from, at) => Number(from.readBigInt64LE(at))],
};

let window: Buffer | undefined;

/** The files of one run, oldest first. */
export function readEventFiles(paths: string[], source: string, options: LogOptions, notes: string[]): Log {
  window ??= recordWindow();
  const bytes = window;
  const reader = new BinaryReader(bytes);
  const series = collectSeries(source, options, true);
  // Keras says that a metric is of validation only by its folder.
  const folder = basename(dirname(paths[0]));
  const prefix = /^(val|valid|validation|eval)$/i.test(folder) ? `${folder}/` : "";

  /** Calls `visit` at each field of the message that ends at `end`, and skips those that it leaves unread. */
  function eachField(end: number, visit: (field: number, type: WireType) => void): void {
    while (reader.pos < end) {
      const [field, type] = reader.tag();
      const start = reader.pos;
      visit(field, type);
      if (reader.pos === start) reader.skip(type);
    }
  }
  const nestedEnd = (): number => reader.uint32() + reader.pos;

  function readTensor(): number | undefined {
    let [type, value]: (number | undefined)[] = [];
    eachField(nestedEnd(), (field, wire) => {
      if (field === TENSOR.type) type = reader.uint32();
      if (field < TENSOR.content || field > TENSOR.longs) return;
      const end = wire === WireType.LengthDelimited ? nestedEnd() : undefined;
      const content = field === TENSOR.content ? CONTENT[type ?? 0] : undefined;
      if (content && end === reader.pos + content[0]) value = content[1](bytes, reader.pos);
      else if (field === TENSOR.floats) value = reader.float();
      else if (field === TENSOR.doubles) value = reader.double();
      else if (field === TENSOR.ints || field === TENSOR.longs) value = Number(reader.int64());
      // More than one number is no scalar.
      if (end !== undefined && !content && reader.pos !== end) value = undefined;
      reader.pos = end ?? reader.pos;
    });
    return value;
  }

  const names = new Map<string, string>();
  function readValue(step: number, time: number): boolean {
    let [name, value]: [string, number | undefined] = ["", undefined];
    eachField(nestedEnd(), (field) => {
      if (field === VALUE.tag) {
        const end = nestedEnd();
        const tag = bytes.toString("utf8", reader.pos, end);
        if (prefix && !names.has(tag)) names.set(tag, isAboutValidation(tag) ? tag : prefix + tag);
        name = names.get(tag) ?? tag;
        reader.pos = end;
      } else if (field === VALUE.simple) value = reader.float();
      else if (field === VALUE.tensor) value = readTensor();
    });
    if (value === undefined || !series.wants(name)) return false;
    series.add(name, step, value, time);
    return true;
  }

  const starts: number[] = [];
  for (const path of paths) {
    let first = true;
    readRecords(path, bytes, notes, (start, end) => {
      let [time, step, used] = [NaN, 0, false];
      reader.pos = start;
      eachField(end, (field) => {
        if (field === EVENT.wallTime) time = reader.double();
        else if (field === EVENT.step) step = Number(reader.int64());
        else if (field === EVENT.summary) {
          eachField(nestedEnd(), (inner) => {
            if (inner === SUMMARY_VALUE) used = readValue(step, time) || used;
          });
        }
      });
      if (first) starts.push(time);
      first = false;
      return used;
    });
  }
  return series.toLog(starts);
}
