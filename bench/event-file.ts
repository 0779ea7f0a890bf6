// Writes TensorBoard event records, for the benchmark and the tests.
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { maskedChecksum } from "../src/logs/formats/records.js";

export type Encoding = "simple" | "content" | "doubles" | "image";

export function eventRecord(
  time: number,
  step: number,
  tag?: string,
  value = 0,
  encoding: Encoding = "simple",
): Buffer {
  const writer = new BinaryWriter().tag(1, WireType.Bit64).double(time).tag(2, WireType.Varint).int64(step);
  const nested = (field: number): BinaryWriter => writer.tag(field, WireType.LengthDelimited);
  if (tag !== undefined) {
    nested(5).fork();
    nested(1).fork();
    nested(1).string(tag);
    if (encoding === "simple") writer.tag(2, WireType.Bit32).float(value);
    else if (encoding === "image") nested(4).bytes(new Uint8Array(value));
    else {
      nested(8)
        .fork()
        .tag(1, WireType.Varint)
        .uint32(encoding === "content" ? 1 : 2);
      nested(encoding === "content" ? 4 : 6).bytes(
        new Uint8Array((encoding === "content" ? Float32Array : Float64Array).from([value]).buffer),
      );
      writer.join();
    }
    writer.join().join();
  }
  const event = writer.finish();
  const record = Buffer.alloc(16 + event.length);
  record.writeUInt32LE(event.length);
  record.writeUInt32LE(maskedChecksum(record, 0, 8), 8);
  record.set(event, 12);
  record.writeUInt32LE(maskedChecksum(event, 0, event.length), 12 + event.length);
  return record;
}
