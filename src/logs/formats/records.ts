// TensorFlow's record files: each record is its length, the length's checksum, its bytes and their checksum.
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { cutOffNote } from "../../data/table.js";
import { InputError } from "../../errors.js";

const [HEADER_BYTES, FOOTER_BYTES] = [12, 4];
/** Larger records hold graphs or media, and are passed over unread. */
const WINDOW_BYTES = 2 ** 25;
const READ_BYTES = 2 ** 20;

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});

/** CRC-32C, rotated and offset as the format asks. */
export function maskedChecksum(bytes: Uint8Array, start: number, end: number): number {
  let crc = -1;
  for (let index = start; index < end; index++) crc = (crc >>> 8) ^ CRC_TABLE[(crc ^ bytes[index]) & 0xff];
  crc = ~crc;
  return (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
}

export function recordWindow(): Buffer {
  return Buffer.allocUnsafeSlow(WINDOW_BYTES);
}

/** Calls `visit` with where in `window` each record lies. If it returns true, the record's checksum must hold. */
export function readRecords(
  path: string,
  window: Buffer,
  notes: string[],
  visit: (start: number, end: number) => boolean,
): void {
  const descriptor = openSync(path, "r");
  const { size } = fstatSync(descriptor);
  let [position, windowStart, windowEnd] = [0, 0, 0];
  const load = (length: number): number => {
    if (position + length > windowEnd) {
      windowStart = position;
      windowEnd = position + readSync(descriptor, window, 0, Math.max(length, READ_BYTES), position);
    }
    return position - windowStart;
  };
  const damaged = (cause?: unknown): InputError =>
    new InputError(
      `${path} is damaged at byte ${position}, or is not an event file. Restore it from a complete copy.`,
      { cause },
    );
  const holds = (start: number, end: number): boolean =>
    maskedChecksum(window, start, end) === window.readUInt32LE(end);

  try {
    while (position + HEADER_BYTES <= size) {
      const header = load(HEADER_BYTES);
      if (!holds(header, header + 8)) throw damaged();
      const length = window.readUInt32LE(header) + 2 ** 32 * window.readUInt32LE(header + 4);
      const total = HEADER_BYTES + length + FOOTER_BYTES;
      if (position + total > size) break;
      if (total <= WINDOW_BYTES) {
        const start = load(total) + HEADER_BYTES;
        try {
          if (visit(start, start + length) && !holds(start, start + length)) throw damaged();
        } catch (cause) {
          throw cause instanceof InputError ? cause : damaged(cause);
        }
      }
      position += total;
    }
    if (position < size) notes.push(cutOffNote(path));
  } finally {
    closeSync(descriptor);
  }
}
