// The safetensors format, for float32: the header's length, a JSON header, then the tensors' bytes.
import * as z from "zod";
import { mapNamed, type Named, type NdArray, sizeOf } from "../arrays.js";
import { InputError, parseJson } from "../errors.js";

const MAX_HEADER_BYTES = 2 ** 26;
const METADATA = "__metadata__";

export interface TensorFile {
  tensors: Named<NdArray>;
  metadata: Named<string>;
}

/** Random access to a file's bytes, so that a large one is never held twice. */
export interface ByteSource {
  size: number;
  /** In a buffer of their own. */
  read(offset: number, length: number): Uint8Array;
}

const count = z.int().nonnegative();
const headerSchema = z.object({ [METADATA]: z.record(z.string(), z.string()).optional() }).catchall(
  z.object({
    dtype: z.literal("F32", { error: "only float32 tensors are read" }),
    shape: z.array(count),
    data_offsets: z.tuple([count, count]),
  }),
);

/** The file in pieces, of which all but the first two are views of the tensors. */
export function encodeSafetensors({ tensors, metadata }: TensorFile): Uint8Array[] {
  let end = 0;
  const entries = mapNamed(tensors, ({ shape, data }) => {
    end += data.byteLength;
    return { dtype: "F32", shape, data_offsets: [end - data.byteLength, end] };
  });
  const json = new TextEncoder().encode(JSON.stringify({ [METADATA]: metadata, ...entries }));
  // Padded with spaces, so that the tensors are aligned for readers that map the file.
  const header = new Uint8Array(Math.ceil(json.length / 8) * 8).fill(0x20);
  header.set(json);
  const pieces = [BigUint64Array.of(BigInt(header.length)), header, ...Object.values(tensors).map(({ data }) => data)];
  return pieces.map((piece) => new Uint8Array(piece.buffer, piece.byteOffset, piece.byteLength));
}

/** Checks every size that the header claims against the file before reading any tensor. */
export function decodeSafetensors(source: ByteSource, label: string): TensorFile {
  const refuse = (cause: string): InputError => new InputError(`${label} ${cause}. Restore it from a complete copy.`);
  const headerLength = source.size < 8 ? Infinity : Number(new BigUint64Array(source.read(0, 8).buffer)[0]);
  if (headerLength > Math.min(source.size - 8, MAX_HEADER_BYTES))
    throw refuse("is truncated, or is not a safetensors file");
  const start = 8 + headerLength;
  const { [METADATA]: metadata = {}, ...entries } = parseJson(
    headerSchema,
    new TextDecoder().decode(source.read(8, headerLength)),
    `The header of ${label}`,
  );

  let end = 0;
  const inFileOrder = Object.entries(entries).sort(([, a], [, b]) => a.data_offsets[0] - b.data_offsets[0]);
  for (const [name, { shape, data_offsets: offsets }] of inFileOrder) {
    if (offsets[0] !== end || offsets[1] - end !== 4 * sizeOf(shape))
      throw refuse(`is damaged: "${name}" has the wrong size`);
    end = offsets[1];
  }
  if (start + end !== source.size) {
    throw refuse(
      `is ${start + end > source.size ? "truncated" : "damaged"}: it has ${source.size} bytes, not ${start + end}`,
    );
  }
  const tensors = mapNamed(entries, ({ shape, data_offsets: [from, to] }) => ({
    shape,
    data: new Float32Array(source.read(start + from, to - from).buffer),
  }));
  return { tensors, metadata };
}
