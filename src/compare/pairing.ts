// Which runs are set against which.
import { groupBy } from "../arrays.js";
import { InputError } from "../errors.js";
import { listed } from "../words.js";
import type { Measured } from "./axes.js";

export interface Side {
  name: string;
  runs: Measured[];
}

export type Group = { reference: Measured[]; alternative: Measured[] };

/** One group for each seed, or one of all the runs. Diverged runs are left out, and so are their partners. */
export function matchRuns(reference: Side, alternative: Side, unpaired: boolean): { paired: boolean; groups: Group[] } {
  const sides = [reference, alternative];
  const paired = !unpaired && sides.every(({ runs }) => runs.some(({ seed }) => seed !== null));
  let groups: Group[] = [{ reference: reference.runs, alternative: alternative.runs }];
  if (paired) {
    const [ours, theirs] = sides.map(bySeed);
    const odd = [onlyIn(reference.name, ours, theirs), onlyIn(alternative.name, theirs, ours)].filter(Boolean);
    if (odd.length > 0) throw new InputError(`The seeds differ: ${odd.join("; ")}. Match them, or add --unpaired.`);
    groups = [...ours].map(([seed, runs]) => ({ reference: runs, alternative: theirs.get(seed) as Measured[] }));
  }
  const survivors = (runs: Measured[]): Measured[] => runs.filter(({ data }) => data);
  groups = groups.map((group) => ({
    reference: survivors(group.reference),
    alternative: survivors(group.alternative),
  }));
  return { paired, groups: groups.filter((group) => group.reference.length > 0 && group.alternative.length > 0) };
}

type BySeed = Map<Measured["seed"], Measured[]>;

function bySeed({ name, runs }: Side): BySeed {
  const groups = groupBy(runs, ({ seed }) => seed);
  for (const [seed, members] of groups) {
    const names = listed(members.map(({ run }) => run.name));
    if (seed === null)
      throw new InputError(`Some runs of ${name} have a seed, but not ${names}. Give each one, or add --unpaired.`);
    if (members.length > 1) {
      throw new InputError(
        `Runs of ${name} share seed ${seed}: ${names}. If they are tuning trials, add --select. If not, keep one.`,
      );
    }
  }
  return groups;
}

function onlyIn(name: string, own: BySeed, other: BySeed): string {
  const seeds = [...own.keys()].filter((seed) => !other.has(seed)).map(String);
  return seeds.length > 0 ? `only ${name} has seed ${listed(seeds, 20)}` : "";
}
