// Holds out part of a text for validation.

export const BYTE_VOCABULARY = 256;

const VALIDATION_SHARE = 0.1;
/** Enough for a steady loss, and little enough to validate often. */
const MAX_VALIDATION_TOKENS = 2 ** 15;
/** Spread through the text, so that a folder is not judged by its last file. */
const MAX_PASSAGES = 16;

/** Passages that share no token. No window crosses from one passage to another. */
export interface Split {
  train: Uint8Array[];
  validation: Uint8Array[];
}

export function shortestText(context: number): number {
  return Math.max(256, 2 * (context + 1));
}

export function splitText(tokens: Uint8Array, context: number): Split {
  const heldOut = Math.min(MAX_VALIDATION_TOKENS, tokens.length * VALIDATION_SHARE);
  const passages = Math.max(1, Math.min(MAX_PASSAGES, Math.floor(heldOut / Math.max(1024, 4 * context))));
  const split: Split = { train: [], validation: [] };
  for (let passage = 0; passage < passages; passage++) {
    const [start, end] = [passage, passage + 1].map((edge) => Math.floor((tokens.length * edge) / passages));
    const boundary = end - Math.floor(heldOut / passages);
    split.train.push(tokens.subarray(start, boundary));
    split.validation.push(tokens.subarray(boundary, end));
  }
  return split;
}
